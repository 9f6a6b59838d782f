"""Spectra of frames, and the cosine transform that makes cepstra of them."""

import numpy as np

from sidtool.arrays import Array
from sidtool.errors import SettingError
from sidtool.features.framing import averager

FLOOR = 1e-8  # Of a frame's mean power: being relative, it does not make features depend on gain.


def magnitude_spectrum(frames: Array, fft_size: int) -> Array:
    """|DFT| / √fft_size of zero-padded frames: (frames, fft_size / 2 + 1)."""
    magnitude: Array = np.abs(_spectrum(frames, fft_size))
    return magnitude


def power_spectrum(frames: Array, fft_size: int) -> Array:
    """The square of `magnitude_spectrum`."""
    spectrum = _spectrum(frames, fft_size)
    parts = spectrum.reshape(-1).view(spectrum.real.dtype)
    parts *= parts
    power: Array = (parts[::2] + parts[1::2]).reshape(spectrum.shape)
    return power


def _spectrum(frames: Array, fft_size: int) -> Array:
    # NumPy's FFT is vectorised only on rows that need no padding, and float32 only with a norm.
    padded = np.zeros((len(frames), fft_size), frames.dtype)
    padded[:, : frames.shape[1]] = frames
    return np.fft.rfft(padded, norm="ortho")


def floored_log(power: Array) -> Array:
    """Natural log of each row over its mean, so that a frame's gain drops out."""
    relative: Array = power * (1 / (power @ averager(power.shape[1]) + 1e-30))[:, None]
    relative += FLOOR
    np.log(relative, out=relative)
    return relative


def cosine_transform(points: int, coefficients: int) -> Array:
    """(points, coefficients) of cos(πn(r + ½) / points) for n from 1 (Lerato eq. 2.16)."""
    n, r = np.arange(1, coefficients + 1), np.arange(points)[:, None]
    basis: Array = np.cos(np.pi * n * (r + 0.5) / points)
    return basis


def band(rate: int, low_hz: float, high_hz: float) -> tuple[float, float]:
    """The edges in Hz of the analysed band, where a `high_hz` of 0 means half the rate."""
    high = high_hz or rate / 2
    if not low_hz < high <= rate / 2:
        raise SettingError(
            f"`low_hz` {low_hz:g} and `high_hz` {high:g} must rise within 0 to {rate / 2:g} Hz"
        )
    return low_hz, high
