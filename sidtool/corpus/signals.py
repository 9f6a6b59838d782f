"""Filtering, mixing and resampling mono float32 samples of any length, a block at a time.

A function takes samples (n,), in memory or spooled. A short result is an array, so
`result[:]` is always one.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from sidtool.arrays import Array, Rows, blocks
from sidtool.corpus.spool import spooled

BLOCK = 1 << 19  # Samples.


def convolved(samples: Rows, taps: Array, *, delay: int = 0) -> Rows:
    """`samples` through an FIR filter, by overlap-save; advanced by `delay` to stay aligned."""
    size = max(1 << 12, 2 << len(taps).bit_length())
    spectrum = np.fft.rfft(taps, size).astype(np.complex64)

    def filtered() -> Iterator[Array]:
        for span in blocks(len(samples), size - len(taps) + 1):
            before = min(span.start, len(taps) - 1 - delay)
            piece = samples[span.start - before : span.stop + delay]
            result = np.fft.irfft(np.fft.rfft(piece, size, norm="ortho") * spectrum, norm="ortho")
            yield result[before + delay :][: span.stop - span.start].astype(np.float32)

    return spooled(filtered())


def white_noise(length: int, rng: "np.random.Generator") -> Rows:
    """Gaussian noise of unit variance."""
    return spooled(rng.standard_normal(s.stop - s.start, np.float32) for s in blocks(length, BLOCK))


def mixed(speech: Rows, noise: Rows, snr: float) -> Rows:
    """`speech` plus as many samples of `noise`, whose mean power is `snr` dB below the speech's."""
    gain = math.sqrt(energy(speech) / (energy(noise) or 1.0)) * 10 ** (-snr / 20)
    return spooled(speech[span] + gain * noise[span] for span in blocks(len(speech), BLOCK))


def energy(samples: Rows) -> float:
    """The sum of squares."""
    spans = blocks(len(samples), BLOCK)
    return sum(float(np.square(samples[span], dtype=np.float64).sum()) for span in spans)


def resampled(samples: Rows, rate: int, new_rate: int) -> Rows:
    """`samples` at `new_rate` Hz."""
    if rate == new_rate:
        return samples
    spans = blocks(len(samples), BLOCK)
    pieces = (np.ascontiguousarray(samples[span]) for span in spans)
    return spooled(resampled_blocks(pieces, rate, new_rate))


def resampled_blocks(samples: Iterable[Array], rate: int, new_rate: int) -> Iterator[Array]:
    """Blocks (frames,) or (frames, channels) at `rate` Hz, as blocks at `new_rate`."""
    if rate == new_rate:
        yield from samples
        return
    import soxr

    for shape, run in groupby(samples, lambda block: block.shape[1:]):
        resampler = soxr.ResampleStream(rate, new_rate, shape[0] if shape else 1, dtype="float32")
        yield from map(resampler.resample_chunk, run)
        yield resampler.resample_chunk(np.empty((0, *shape), np.float32), last=True)
