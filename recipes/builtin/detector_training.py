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
LEARNING_RATE, REFINING_RATE, WEIGHT_DECAY, MOMENTUM = 5e-3, 5e-4, 0.1, 0.95
HARD_SHARE = 0.12  # Of a batch: scenes without speech, drawn by how much they fooled the network.
_COLOURS = np.cos(np.outer(np.arange(1, 7), np.linspace(0, np.pi, BANDS)))


class Layer(nn.Module):
    """A convolution of (scenes, frames, bands, channels), with batch normalisation."""

    def __init__(
        self, inputs: int, outputs: int, frames: int = 1, dilation: int = 1, bands: int = 1
    ) -> None:
        super().__init__()
        size = frames * bands * inputs
        self.taps = nn.Parameter(torch.randn(outputs, size) / size**0.5)  # Muon takes matrices.
        self.norm = nn.BatchNorm1d(outputs)
        self.shape, self.dilation = (outputs, frames, bands, inputs), dilation

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        # PyTorch's own dilated convolution is two to three times slower than these on a CPU.
        found = self._over_patches(image) if self.shape[2] > 1 else self._over_time(image)
        return self.norm(found.flatten(0, 2)).view(found.shape)

    def _over_patches(self, image: torch.Tensor) -> torch.Tensor:
        phases = image.unflatten(1, (-1, self.dilation)).transpose(1, 2).flatten(0, 1)
        taps = self.taps.view(self.shape).permute(0, 3, 1, 2)
        found = nn.functional.conv2d(phases.permute(0, 3, 1, 2), taps, stride=(1, 2), padding=1)
        found = found.permute(0, 2, 3, 1).unflatten(0, (-1, self.dilation))
        return found.transpose(1, 2).flatten(1, 2)

    def _over_time(self, image: torch.Tensor) -> torch.Tensor:
        if self.shape[1] == 3:
            reach, frames = self.dilation, image.shape[1]
            padded = nn.functional.pad(image, (0, 0, 0, 0, reach, reach))
            image = torch.cat([padded[:, :frames], image, padded[:, 2 * reach :]], dim=3)
        return image @ self.taps.T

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
        image = inputs[:, :, :BANDS, None]
        for number in range(len(PATCH_DILATIONS)):
            image = self[f"patch{number}"](image).relu()
        hidden = self["narrow"](torch.cat([image.flatten(2), inputs], dim=2)[:, :, None])
        for number in range(len(DILATIONS)):
            hidden = hidden + self[f"residual{number}"](hidden).relu()
        return self["last"](hidden)[:, :, 0, 0]


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum. PyTorch's needs bfloat16, which most CPUs lack."""

    def __init__(self, matrices: list[nn.Parameter]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:
        rate = self.param_groups[0]["lr"]
        for matrix in self.param_groups[0]["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            change = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
            change /= change.norm() + 1e-7
            for _ in range(5):  # Newton-Schulz steps, which bring each singular value near 1.
                gram = change @ change.T
                change = 3.4445 * change + (2.0315 * gram @ gram - 4.775 * gram) @ change
            size = 0.2 * max(matrix.shape) ** 0.5  # That of AdamW's steps.
            matrix -= rate * (size * change + WEIGHT_DECAY * matrix)


def fit(
    powers: Array, labels: Array, steps: int, seed: int, start: Weights | None = None
) -> Weights:
    """Weights for scenes' band powers (scenes, frames, BANDS) and labels (scenes, frames).

    From `start`, the result of an earlier fit, it goes on in smaller steps.
    """
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # The gradients of easy frames are tiny, and would be slow.
    rng, network = generator(seed, "batches"), Network()
    if start:
        network.resume(start)
    rate = REFINING_RATE if start else LEARNING_RATE
    taps = [values for name, values in network.named_parameters() if name.endswith("taps")]
    rest = [values for name, values in network.named_parameters() if not name.endswith("taps")]
    optimisers = (Muon(taps), torch.optim.AdamW(rest, weight_decay=0, fused=True))
    speechless = ~labels.any(axis=1)
    losses, hardness = [], np.full(len(powers), 0.01)
    for step in range(1, steps + 1):
        frames = rng.choice(CROPS)
        scenes = _drawn(hardness * speechless, BATCH_FRAMES // frames, rng)
        inputs, targets = map(torch.from_numpy, _crops(powers, labels, scenes, frames, rng))
        each = nn.functional.binary_cross_entropy_with_logits(
            network(inputs), targets, reduction="none"
        ).mean(dim=1)
        hardness[scenes] = (hardness[scenes] + each.detach().numpy().clip(1e-3, 1)) / 2
        loss = each.mean()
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


def _drawn(hardness: Array, count: int, rng: np.random.Generator) -> Array:
    """The numbers of `count` scenes, of which HARD_SHARE are drawn by their hardness."""
    chances = (1 - HARD_SHARE) / len(hardness) + HARD_SHARE * hardness / hardness.sum()
    return rng.choice(len(hardness), count, p=chances)


def _crops(
    powers: Array, labels: Array, scenes: Array, frames: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A crop of each scene, coloured anew and some at another pace, so that no two are alike."""
    count, last, scenes = len(scenes), powers.shape[1] - 2, scenes[:, None]
    paces = np.where(rng.random((count, 1)) < 0.3, rng.uniform(*PACES, (count, 1)), 1)
    times = np.floor(rng.random((count, 1)) * (last - paces * frames)) + paces * np.arange(frames)
    before, onward = times.astype(int), (times % 1).astype(np.float32)[:, :, None]
    crops = powers[scenes, before] * (1 - onward) + powers[scenes, before + 1] * onward
    colours = rng.normal(size=(count, len(_COLOURS))) * [1.0, 0.6, 0.4, 0.3, 0.3, 0.3] @ _COLOURS
    crops *= np.exp(colours, dtype=np.float32)[:, None]
    inputs = np.stack([network_input(crop) for crop in crops])
    return inputs, labels[scenes, np.rint(times).astype(int)].astype(np.float32)
