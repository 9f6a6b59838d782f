"""The voice print's Chebyshev II low-pass, designed and applied with NumPy alone."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from sidtool.arrays import Array, Rows

PASS_HZ, PASS_DB = 4600.0, 3.0  # The loss at each edge, from Majda-Zdancewicz and Dobrowolski.
STOP_HZ, STOP_DB = 5000.0, 6.0
MEMORY_SECONDS = 0.008  # By then the impulse response is below float32's precision.
FFT_PER_MEMORY = 8
KEPT_SAMPLES = 1 << 20  # A signal up to this long is filtered once, not each time it is read.


def low_passed(samples: Rows, rate: int) -> Rows:
    """`samples` through the filter, or as they are if its stop band lies beyond half the rate."""
    if rate <= 2 * STOP_HZ:
        return samples
    filtered = _Filtered(samples, rate)
    return filtered[:] if 0 < len(samples) <= KEPT_SAMPLES else filtered


@cache
def response(rate: int, fft_size: int) -> Array:
    """Complex response (fft_size / 2 + 1,) of the lowest order that meets both edges.

    The analogue prototype goes through the bilinear transform, and meets the pass edge exactly.
    """
    pass_edge, stop_edge = (math.tan(math.pi * hz / rate) for hz in (PASS_HZ, STOP_HZ))
    pass_ripple, stop_ripple = (math.sqrt(10 ** (db / 10) - 1) for db in (PASS_DB, STOP_DB))
    steepness = math.acosh(stop_ripple / pass_ripple)
    order = math.ceil(steepness / math.acosh(stop_edge / pass_edge))
    edge = pass_edge * math.cosh(steepness / order)
    angles = np.pi * np.arange(1 - order, order, 2) / (2 * order)
    # Poles and zeros are those of a type I filter inverted, so these are their reciprocals.
    poles = -np.sinh(math.asinh(stop_ripple) / order + 1j * angles)
    zeros = 1j * np.sin(angles)
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(fft_size))[:, None] / edge
    gain: Array = np.prod((1 - s * zeros) / (1 - s * poles), axis=1)
    return gain.astype(np.complex64)


@dataclass(frozen=True)
class _Filtered:
    """Filters each slice when it is asked for, by overlap-save, so length costs no memory."""

    samples: Rows
    rate: int

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, rows: slice, /) -> Array:
        start, stop, _ = rows.indices(len(self))
        memory = 1 << math.ceil(math.log2(MEMORY_SECONDS * self.rate))
        size = FFT_PER_MEMORY * memory
        hop, known = size - memory, min(start, memory)
        padded = np.empty(size + (stop - start) // hop * hop, np.float32)
        padded[memory - known : memory + stop - start] = self.samples[start - known : stop]
        # Held, not zero, before the first sample: a constant offset must not sound as a click.
        padded[: memory - known] = padded[memory - known]
        padded[memory + stop - start :] = 0
        spans = np.lib.stride_tricks.sliding_window_view(padded, size)[::hop]
        spectra = np.fft.rfft(spans, norm="ortho") * response(self.rate, size)
        filtered: Array = np.fft.irfft(spectra, norm="ortho")[:, memory:]
        return filtered.reshape(-1)[: stop - start]
