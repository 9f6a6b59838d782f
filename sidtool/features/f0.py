"""The fundamental frequency of blocks of frames, from the cepstrum or the autocorrelation."""

import math

import numpy as np

from sidtool.arrays import Array
from sidtool.errors import SettingError
from sidtool.features.spectrum import floored_log


def period_range(rate: float, min_f0: float, max_f0: float) -> tuple[int, int]:
    """The shortest and the longest period, in whole samples, that span an F0 range in Hz."""
    if not 0 < min_f0 < max_f0 <= rate / 4:
        raise SettingError(
            f"`min_f0` {min_f0:g} and `max_f0` {max_f0:g} must rise within 0 to {rate / 4:g} Hz"
        )
    return math.floor(rate / max_f0), math.ceil(rate / min_f0)


def real_cepstrum(power: Array) -> Array:
    """The inverse DFT of ln |DFT|, from power spectra; both are (frames, fft_size / 2 + 1).

    Column n is the quefrency of n samples, and none depends on the gain.
    """
    return 0.5 * _inverse_dft(floored_log(power))[:, : power.shape[1]]


def normalised_autocorrelation(power: Array, longest: int) -> Array:
    """r[k] / r[0] for k = 0 … longest + 1, from power spectra: (frames, longest + 2).

    The FFT must exceed the frame by `longest` + 1 samples, or the lags wrap round.
    """
    lags = _inverse_dft(power)[:, : longest + 2]
    normalised: Array = lags / (lags[:, :1] + 1e-30)
    return normalised


def local_maxima(sequences: Array, first: int, last: int) -> Array:
    """Mask (frames, last - first + 1) of the peaks in columns `first` … `last`, both included."""
    inner = sequences[:, first : last + 1]
    peaks: Array = inner > sequences[:, first - 1 : last]
    peaks &= inner >= sequences[:, first + 1 : last + 2]
    return peaks


def highest_peak(sequences: Array, first: int, last: int) -> tuple[Array, Array]:
    """Each row's highest local maximum in columns `first` … `last`: its position and its height.

    Both come from the parabola through the peak and its neighbours, so the position is fractional,
    and F0 is the rate divided by it. A row with no peak there has position `first` and height 0.
    """
    peaks = local_maxima(sequences, first, last)
    best = np.where(peaks, sequences[:, first : last + 1], -np.inf).argmax(axis=1)
    rows = np.arange(len(sequences))
    found = peaks[rows, best]
    before, at, after = (sequences[rows, first + best + step] for step in (-1, 0, 1))
    offset = np.divide(
        after - before, 2 * ((at - before) + (at - after)), out=np.zeros_like(at), where=found
    )
    return first + best + offset, np.where(found, at + (after - before) * offset / 4, 0)


def _inverse_dft(spectra: Array) -> Array:
    # Given real values, NumPy takes a path that is eight times slower.
    return np.fft.irfft(spectra.astype(np.result_type(spectra, np.complex64)))
