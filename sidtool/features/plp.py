"""Perceptual linear prediction (Lerato §2.2.6), and the peak sums that §4.2.2 groups by."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from sidtool.arrays import Array
from sidtool.errors import SettingError
from sidtool.features.base import Framewise, numbered
from sidtool.features.f0 import local_maxima
from sidtool.features.lpc import cepstrum, levinson
from sidtool.features.spectrum import power_spectrum
from sidtool.settings import setting

EDGE_BARK = 1.0  # Bands this near an end of the spectrum are incomplete, and copy a neighbour.
PEAK_RANGES = {"peaks_a": (20, 55), "peaks_b": (55, 90)}  # Lags, both ends included.
LAST_PEAK_LAG = PEAK_RANGES["peaks_b"][1] + 1  # A peak needs its neighbour.


@dataclass(frozen=True, kw_only=True)
class Plp(Framewise):
    name = "plp"

    preemphasis: float = setting(0.0, "Pre-emphasis coefficient.", least=0, most=1)
    coefficients: int = setting(20, "Cepstral coefficients, without c0.", least=1, most=256)
    order: int = setting(20, "Order of the linear predictor.", least=1, most=256)
    bands: int = setting(129, "Samples of the auditory spectrum.", least=3, most=1025)
    plp_form: str = setting(
        "cepstra",
        "The all-pole model's cepstra or predictor, or the peak sums for `group`.",
        choices=("cepstra", "predictor", "peaks"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bands <= self._last_lag:
            raise SettingError(f"`bands` must exceed {self._last_lag}, the last lag that is used")
        if self.plp_form == "peaks" and self.cmn:
            raise SettingError("`cmn` would cancel the sums of `plp_form` peaks; leave it out")

    def static_columns(self) -> list[str]:
        if self.plp_form == "peaks":
            return list(PEAK_RANGES)
        if self.plp_form == "predictor":
            return numbered("plp_a", self.order)
        return numbered("plp", self.coefficients)

    def auditory_spectrum(self, frames: Array) -> Array:
        """Loudness (frames, bands), evenly spaced in Bark from 0 Hz to half the rate."""
        power = power_spectrum(self.windowed(frames), self.framer.fft_size)
        loudness: Array = np.cbrt(power @ _bank(self.rate, self.framer.fft_size, self.bands))
        return loudness

    def transform(self, frames: Array) -> Array:
        lags = self.auditory_spectrum(frames) @ _inverse_dft(self.bands, self._last_lag)
        if self.plp_form == "peaks":
            return peak_sums(lags / (lags[:, :1] + 1e-30))
        predictor = levinson(np.ascontiguousarray(lags.T, np.float64))
        if self.plp_form == "predictor":
            return predictor.T
        return cepstrum(predictor, self.coefficients).T

    @property
    def _last_lag(self) -> int:
        return LAST_PEAK_LAG if self.plp_form == "peaks" else self.order


def bark(hz: Array) -> Array:
    """6 asinh(ω / 1200π) (eq. 2.18)."""
    barks: Array = 6 * np.arcsinh(hz / 600)
    return barks


def masking_curve(barks: Array) -> Array:
    """The critical band Ψ (eq. 2.19)."""
    exponent = np.minimum(0, np.minimum(2.5 * (barks + 0.5), 0.5 - barks))
    return np.where((barks >= -1.3) & (barks <= 2.5), 10**exponent, 0)


def equal_loudness(hz: Array) -> Array:
    """The ear's sensitivity E at about 40 dB (eq. 2.21)."""
    square = (2 * np.pi * hz) ** 2
    weights: Array = (square + 56.8e6) * square**2 / ((square + 6.3e6) ** 2 * (square + 0.38e9))
    return weights


def peak_sums(lags: Array) -> Array:
    """(frames, 2) from (frames, lags): the sum of the positive peaks in each of `PEAK_RANGES`."""
    sums = [
        (np.maximum(lags[:, first : last + 1], 0) * local_maxima(lags, first, last)).sum(axis=1)
        for first, last in PEAK_RANGES.values()
    ]
    return np.stack(sums, axis=1)


@cache
def _bank(rate: int, fft_size: int, bands: int) -> Array:
    """(bins, bands): the convolution of eq. 2.20 and the equal-loudness weights in one matrix."""
    bins = bark(np.fft.rfftfreq(fft_size, 1 / rate))
    centres = np.clip(np.linspace(0, bins[-1], bands), EDGE_BARK, bins[-1] - EDGE_BARK)
    weights = masking_curve(centres - bins[:, None]) * equal_loudness(600 * np.sinh(centres / 6))
    bank: Array = weights.astype(np.float32)
    return bank


@cache
def _inverse_dft(bands: int, last_lag: int) -> Array:
    """(bands, last_lag + 1): from half of an even spectrum to the start of its autocorrelation."""
    return np.fft.irfft(np.eye(bands))[:, : last_lag + 1].astype(np.float32)
