"""The network of sidtool.features.speech_network in PyTorch, and its training."""

import numpy as np
import torch
from torch import nn

from sidtool.arrays import Array
from sidtool.corpus.seeds import generator
from sidtool.features.speech_network import BANDS, DILATIONS, INPUTS, Weights, network_input

FIRST_WIDTH, WIDTH = 128, 64
BATCH_FRAMES = 6000
CROPS = (50, 100, 150, 150, 250, 250, 250)  # Frames. Short ones teach it the ends of files.
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.1
_COLOURS = np.cos(np.outer(np.arange(1, 7), np.linspace(0, np.pi, BANDS)))


class Layer(nn.Module):
    """A convolution over (scenes, frames, channels), with batch normalisation."""

    def __init__(self, inputs: int, outputs: int, taps: int, dilation: int = 1) -> None:
        super().__init__()
        shape = {"padding": (0, taps // 2 * dilation), "dilation": (1, dilation)}
        self.convolution = nn.Conv2d(inputs, outputs, (1, taps), bias=False, **shape)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.norm(self.convolution(rows))

    def folded(self) -> dict[str, torch.Tensor]:
        """Taps (taps, in, out) and a bias that do the normalisation too."""
        scale = self.norm.weight / torch.sqrt(self.norm.running_var + self.norm.eps)
        taps = self.convolution.weight[:, :, 0].permute(2, 1, 0) * scale
        return {"taps": taps, "bias": self.norm.bias - self.norm.running_mean * scale}


class Network(nn.ModuleDict):
    def __init__(self) -> None:
        layers = {"first": Layer(INPUTS, FIRST_WIDTH, 3), "narrow": Layer(FIRST_WIDTH, WIDTH, 1)}
        layers |= {f"residual{n}": Layer(WIDTH, WIDTH, 3, d) for n, d in enumerate(DILATIONS)}
        super().__init__(layers | {"last": Layer(WIDTH, 1, 1)})
        nn.init.constant_(self["last"].norm.weight, 3.0)  # Log odds are several units wide.

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Log odds (scenes, frames) for (scenes, frames, INPUTS)."""
        # As images one row high with the channels last, which is PyTorch's fastest form on a CPU.
        hidden = self["narrow"](self["first"](inputs[:, None].permute(0, 3, 1, 2)).relu())
        for number in range(len(DILATIONS)):
            hidden = hidden + self[f"residual{number}"](hidden).relu()
        return self["last"](hidden)[:, 0, 0].float()


def fit(powers: Array, labels: Array, steps: int, seed: int) -> Weights:
    """Weights for scenes' band powers (scenes, frames, BANDS) and labels (scenes, frames)."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    rng, network = generator(seed, "batches"), Network().to(memory_format=torch.channels_last)
    groups = [
        {"params": [p for p in network.parameters() if (p.ndim > 1) == taps], "weight_decay": decay}
        for taps, decay in ((True, WEIGHT_DECAY), (False, 0.0))
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    losses = []
    for step in range(1, steps + 1):
        inputs, targets = map(torch.from_numpy, _batch(powers, labels, rng))
        with torch.autocast("cpu", torch.bfloat16):
            odds = network(inputs)
        loss = nn.functional.binary_cross_entropy_with_logits(odds, targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 500 == 0:
            print(f"step {step}: loss {np.mean(losses[-500:]):.4f}", flush=True)
    return {
        f"{name}.{part}": values.detach().contiguous().numpy().astype(np.float16)
        for name, layer in network.items()
        for part, values in layer.folded().items()
    }


def _batch(powers: Array, labels: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Crops of random scenes, each coloured anew so that none is heard twice alike."""
    frames = rng.choice(CROPS)
    count = BATCH_FRAMES // frames
    scenes = rng.integers(len(powers), size=(count, 1))
    times = rng.integers(powers.shape[1] - frames, size=(count, 1)) + np.arange(frames)
    colours = rng.normal(size=(count, len(_COLOURS))) * [1.0, 0.6, 0.4, 0.3, 0.3, 0.3] @ _COLOURS
    crops = powers[scenes, times] * np.exp(colours, dtype=np.float32)[:, None]
    inputs = np.stack([network_input(crop) for crop in crops])
    return inputs, labels[scenes, times].astype(np.float32)
