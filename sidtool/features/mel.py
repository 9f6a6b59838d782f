"""The mel filter bank, and cepstra through it."""

from functools import cache

import numpy as np

from sidtool.arrays import Array
from sidtool.features.spectrum import cosine_transform, floored_log


@cache
def mel_bank(
    rate: int, fft_size: int, filters: int, low_hz: float, high_hz: float, *, kaldi: bool = False
) -> Array:
    """(bins, filters) of triangles whose corners are evenly spaced in mels (Lerato eq. 2.2).

    Their sides are straight in hertz; with `kaldi`, in mels.
    """
    corners = np.linspace(np.log1p(low_hz / 700), np.log1p(high_hz / 700), filters + 2)
    bins = np.fft.rfftfreq(fft_size, 1 / rate)[:, None]
    if kaldi:
        bins = np.log1p(bins / 700)
    else:
        corners = 700 * np.expm1(corners)
    rising = (bins - corners[:-2]) / (corners[1:-1] - corners[:-2])
    falling = (corners[2:] - bins) / (corners[2:] - corners[1:-1])
    bank: Array = np.maximum(0, np.minimum(rising, falling))
    return bank.astype(np.float32)


def mel_cepstra(power: Array, bank: Array, coefficients: int) -> Array:
    """c_1 … c_coefficients for each row of a power spectrum (frames, bins)."""
    cepstra: Array = floored_log(power @ bank) @ _orthonormal(bank.shape[1], coefficients)
    return cepstra


@cache
def _orthonormal(filters: int, coefficients: int) -> Array:
    basis: Array = np.sqrt(2 / filters) * cosine_transform(filters, coefficients)
    return basis.astype(np.float32)
