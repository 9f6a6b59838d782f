"""The one framer, with pre-emphasis and the window."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from sidtool.arrays import Array, Rows, blocks

BLOCK_SAMPLES = 1 << 17  # Of frames side by side: small enough to stay in cache.
LEAST_AC_SHARE = 0.1  # Of a frame's power, for its variance to be computed in one pass.


@dataclass(frozen=True)
class Framer:
    """Cuts frames of `length` samples every `shift` samples, with no padding at the ends."""

    length: int
    shift: int

    @classmethod
    def timed(cls, rate: int, frame_ms: float, shift_ms: float) -> "Framer":
        return cls(round(rate * frame_ms / 1000), round(rate * shift_ms / 1000))

    @property
    def fft_size(self) -> int:
        """The smallest power of two that holds a frame."""
        return 1 << (self.length - 1).bit_length()

    def count(self, samples: Rows) -> int:
        return max(0, 1 + (len(samples) - self.length) // self.shift)

    def blocks(self, samples: Rows, keep: Array | None = None, times: int = 1) -> Iterator[Array]:
        """float32 blocks (frames, length), each frame less its mean. `keep` masks the frames.

        The blocks are `times` the usual size.
        """
        for block, view in self._views(samples, times):
            frames = view.copy() if keep is None else view[keep[block]]
            if len(frames):
                yield _centred(frames)

    def variances(self, samples: Rows) -> Array:
        """Each frame's variance, mostly without the cost of copying the frames."""
        variances = np.empty(self.count(samples), np.float32)
        for block, view in self._views(samples):
            powers = np.vecdot(view, view)
            energies = powers - self.length * np.vecdot(view, averager(self.length)) ** 2
            # Where a DC offset holds most of the power, that difference has lost its digits.
            if (inexact := energies < LEAST_AC_SHARE * powers).any():
                frames = _centred(view[inexact])
                energies[inexact] = np.vecdot(frames, frames)
            variances[block] = energies / self.length
        return variances

    def _views(self, samples: Rows, times: int = 1) -> Iterator[tuple[slice, Array]]:
        """Runs of frames, as overlapping views of the samples."""
        for block in blocks(self.count(samples), max(1, times * BLOCK_SAMPLES // self.length)):
            span = samples[block.start * self.shift : (block.stop - 1) * self.shift + self.length]
            span = np.ascontiguousarray(span, dtype=np.float32)
            shape = (block.stop - block.start, self.length)
            yield block, np.ndarray(shape, np.float32, span, strides=(4 * self.shift, 4))


def _centred(frames: Array) -> Array:
    """`frames` with each one's mean removed, in place."""
    frames -= (frames @ averager(frames.shape[1]))[:, None]
    return frames


def emphasise(frames: Array, coefficient: float) -> Array:
    """y[n] = x[n] - coefficient x[n-1] in each frame, whose first sample precedes itself."""
    flat: Array = frames.reshape(-1)
    result: Array = np.empty_like(flat)
    np.multiply(flat[:-1], -coefficient, out=result[1:])
    result[1:] += flat[1:]
    result = result.reshape(frames.shape)
    result[:, 0] = (1 - coefficient) * frames[:, 0]
    return result


@cache
def hamming(length: int) -> Array:
    """0.54 - 0.46 cos(2πn / (length - 1)) (Lerato eq. 2.1, with its sign corrected)."""
    return np.hamming(length).astype(np.float32)


@cache
def averager(length: int) -> Array:
    """A product with this is a mean, and quicker than NumPy's."""
    return np.full(length, 1 / length, np.float32)
