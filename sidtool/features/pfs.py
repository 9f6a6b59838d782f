"""Parameterised feature sets (Lerato §2.2.5): a cepstrum of a piecewise-warped log spectrum."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidtool.arrays import Array
from sidtool.errors import SettingError
from sidtool.features.base import Framewise, numbered
from sidtool.features.spectrum import band, cosine_transform, floored_log, power_spectrum
from sidtool.settings import setting


@dataclass(frozen=True, kw_only=True)
class Pfs(Framewise):
    name = "pfs"

    coefficients: int = setting(30, "Cepstral coefficients, without c0.", least=1, most=256)
    alpha: int = setting(4, "Regions of the spectrum (α).", least=1, most=64)
    beta: float = setting(1.6, "Width of each region over the one below (β).", least=0.1, most=10)
    points: int = setting(64, "Samples of the warped spectrum (R).", least=2, most=2048)
    lifter_ms: float = setting(8.0, "Quefrency at which smoothing cuts, in ms.", least=0.5)
    taps: int = setting(31, "Length of the smoothing filter; odd.", least=1, most=255)
    fft_size: int = setting(0, "FFT size; 0 is the least that holds a frame.", least=0, most=65536)
    low_hz: float = setting(0.0, "Lower edge of the analysed band.", least=0)
    high_hz: float = setting(0.0, "Upper edge of the band; 0 is half the rate.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        band(self.rate, self.low_hz, self.high_hz)
        if self.points <= self.coefficients:
            raise SettingError(f"`points` must exceed the {self.coefficients} `coefficients`")
        if self.taps % 2 == 0:
            raise SettingError(f"`taps` must be odd, not {self.taps}")
        if 0 < self.fft_size < self.framer.length or self.fft_size % 2:
            raise SettingError(f"`fft_size` must be even and hold {self.framer.length} samples")

    def static_columns(self) -> list[str]:
        return numbered("pfs", self.coefficients)

    def transform(self, frames: Array) -> Array:
        cepstra: Array = (
            floored_log(power_spectrum(self.windowed(frames), self._size)) @ self.matrix
        )
        return cepstra

    @cached_property
    def matrix(self) -> Array:
        """(bins, coefficients): log power to PFS, since eqs. 2.12 to 2.16 are all linear."""
        log_magnitude = 0.5
        warped = log_magnitude * self._smoothing() @ self._sampling()
        folded: Array = warped @ cosine_transform(self.points, self.coefficients)
        return folded.astype(np.float32)

    @cached_property
    def _size(self) -> int:
        return self.fft_size or self.framer.fft_size

    def _smoothing(self) -> Array:
        """(bins, bins): mirror padding, then a windowed-sinc low-pass (eqs. 2.12, 2.13)."""
        bins, half = self._size // 2 + 1, self.taps // 2
        cutoff = min(1.0, self.lifter_ms / 1000 * self.rate / (self._size / 2))
        response = np.sinc(cutoff * np.arange(-half, half + 1)) * np.hamming(self.taps)
        source = np.pad(np.arange(bins), half, mode="reflect")
        target = np.arange(bins)[:, None]
        matrix = np.zeros((bins, bins))
        np.add.at(
            matrix, (source[target + np.arange(self.taps)], target), response / response.sum()
        )
        return matrix

    def _sampling(self) -> Array:
        """(bins, points): R / α even steps across each region, interpolated (eqs. 2.14, 2.15)."""
        low, high = band(self.rate, self.low_hz, self.high_hz)
        edges = np.cumsum([0.0, *self.beta ** np.arange(self.alpha, dtype=float)])
        steps = np.arange(1, self.points + 1) * self.alpha / self.points
        hertz = low + (high - low) * np.interp(steps, np.arange(self.alpha + 1), edges / edges[-1])
        distance = np.arange(self._size // 2 + 1)[:, None] - hertz * self._size / self.rate
        weights: Array = np.maximum(0, 1 - np.abs(distance))
        return weights
