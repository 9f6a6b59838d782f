"""The network of sidtool.features.speech_network in PyTorch, and its training."""

import numpy as np
import torch
from torch import nn

from sidtool.arrays import Array
from sidtool.corpus.seeds import generator
from sidtool.features.speech_network import (
    BANDS,
    DILATIONS,
    INPUTS,
    PATCH_BANDS,
    PATCH_DILATIONS,
    Weights,
    network_input,
)

PATCH_WIDTHS, WIDTH = (16, 16), 64
BATCH_FRAMES = 4500
CROPS = (50, 100, 150, 150, 150, 200, 200)  # Frames. Short ones teach it the ends of files.
PACES = (0.6, 1.4)  # Talk is both slower and faster than reading aloud.
LEARNING_RATE, REFINING_RATE, WEIGHT_DECAY = 5e-3, 5e-4, 0.1
_COLOURS = np.cos(np.outer(np.arange(1, 7), np.linspace(0, np.pi, BANDS)))


class Layer(nn.Module):
    """A convolution of (scenes, channels, frames, bands), with batch normalisation."""

    def __init__(
        self, inputs: int, outputs: int, frames: int = 1, dilation: int = 1, bands: int = 1
    ) -> None:
        super().__init__()
        size = frames * bands * inputs
        self.taps = nn.Parameter(torch.randn(outputs, size) / size**0.5)  # Muon takes matrices.
        self.norm = nn.BatchNorm2d(outputs)
        self.shape = (outputs, frames, bands, inputs)
        self.geometry = {
            "stride": (1, 2 if bands > 1 else 1),
            "padding": (frames // 2 * dilation, int(bands > 1)),
            "dilation": (dilation, 1),
        }

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        taps = self.taps.view(self.shape).permute(0, 3, 1, 2)
        return self.norm(nn.functional.conv2d(image, taps, **self.geometry))

    def folded(self) -> dict[str, torch.Tensor]:
        """Taps (frames, bands × in, out) and a bias that do the normalisation too."""
        scale = self.norm.weight / torch.sqrt(self.norm.running_var + self.norm.eps)
        taps = (self.taps.T * scale).reshape(self.shape[1], -1, len(scale))
        return {"taps": taps, "bias": self.norm.bias - self.norm.running_mean * scale}


class Output(nn.Linear):
    def folded(self) -> dict[str, torch.Tensor]:
        return {"taps": self.weight.T[None], "bias": self.bias}


class Network(nn.ModuleDict):
    def __init__(self) -> None:
        super().__init__()
        channels, bands = 1, BANDS
        for number, (width, dilation) in enumerate(zip(PATCH_WIDTHS, PATCH_DILATIONS, strict=True)):
            self[f"patch{number}"] = Layer(channels, width, 3, dilation, PATCH_BANDS)
            channels, bands = width, bands // 2
        self["narrow"] = Layer(channels * bands + INPUTS, WIDTH)
        for number, dilation in enumerate(DILATIONS):
            self[f"residual{number}"] = Layer(WIDTH, WIDTH, 3, dilation)
        self["last"] = Output(WIDTH, 1)

    @torch.no_grad()
    def resume(self, weights: Weights) -> None:
        """Take up folded weights. The normalisation is in them, so it no longer adapts."""
        self.eval()
        for name, layer in self.items():
            taps, bias = (torch.from_numpy(weights[f"{name}.{part}"]) for part in ("taps", "bias"))
            own = (layer.weight, layer.bias) if name == "last" else (layer.taps, layer.norm.bias)
            own[0].copy_(taps.flatten(0, 1).T)
            own[1].copy_(bias)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Log odds (scenes, frames) for (scenes, frames, INPUTS)."""
        # Channels stay last in memory, which is PyTorch's fastest form on a CPU.
        image = inputs[:, :, :BANDS, None].contiguous().permute(0, 3, 1, 2)
        for number in range(len(PATCH_DILATIONS)):
            image = self[f"patch{number}"](image).relu_()
        rows = torch.cat([image.permute(0, 2, 3, 1).flatten(2), inputs.to(image.dtype)], dim=2)
        hidden = self["narrow"](rows[:, :, None].permute(0, 3, 1, 2))
        for number in range(len(DILATIONS)):
            hidden = hidden + self[f"residual{number}"](hidden).relu_()
        return self["last"](hidden.permute(0, 2, 3, 1))[:, :, 0, 0].float()


def fit(powers: Array, labels: Array, steps: int, seed: int, start: Weights | None = None) -> Weights:
    """Weights for scenes' band powers (scenes, frames, BANDS) and labels (scenes, frames).

    From `start`, the result of an earlier fit, it goes on in smaller steps.
    """
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    rng, network = generator(seed, "batches"), Network()
    if start:
        network.resume(start)
    rate = REFINING_RATE if start else LEARNING_RATE
    taps = [values for name, values in network.named_parameters() if name.endswith("taps")]
    rest = [values for name, values in network.named_parameters() if not name.endswith("taps")]
    optimisers = (
        torch.optim.Muon(taps, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, weight_decay=0, fused=True),
    )
    losses = []
    for step in range(1, steps + 1):
        inputs, targets = map(torch.from_numpy, _batch(powers, labels, rng))
        with torch.autocast("cpu", torch.bfloat16):
            odds = network(inputs)
        loss = nn.functional.binary_cross_entropy_with_logits(odds, targets)
        network.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(step / 100, 1 - step / steps)
            optimiser.step()
        losses.append(loss.item())
        if step % 500 == 0:
            print(f"step {step}: loss {np.mean(losses[-500:]):.4f}", flush=True)
    return {
        f"{name}.{part}": values.detach().contiguous().numpy().astype(np.float16)
        for name, layer in network.items()
        for part, values in layer.folded().items()
    }


def _batch(powers: Array, labels: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Crops of random scenes, coloured anew and some at another pace, so that no two are alike."""
    frames = rng.choice(CROPS)
    count, last = BATCH_FRAMES // frames, powers.shape[1] - 2
    scenes = rng.integers(len(powers), size=(count, 1))
    paces = np.where(rng.random((count, 1)) < 0.3, rng.uniform(*PACES, (count, 1)), 1)
    times = np.floor(rng.random((count, 1)) * (last - paces * frames)) + paces * np.arange(frames)
    before, onward = times.astype(int), (times % 1).astype(np.float32)[:, :, None]
    crops = powers[scenes, before] * (1 - onward) + powers[scenes, before + 1] * onward
    colours = rng.normal(size=(count, len(_COLOURS))) * [1.0, 0.6, 0.4, 0.3, 0.3, 0.3] @ _COLOURS
    crops *= np.exp(colours, dtype=np.float32)[:, None]
    inputs = np.stack([network_input(crop) for crop in crops])
    return inputs, labels[scenes, np.rint(times).astype(int)].astype(np.float32)
