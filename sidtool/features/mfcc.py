"""Mel-frequency cepstral coefficients (Lerato §2.2.3)."""

from dataclasses import dataclass

from sidtool.arrays import Array
from sidtool.errors import SettingError
from sidtool.features.base import Framewise, numbered
from sidtool.features.mel import mel_bank, mel_cepstra
from sidtool.features.spectrum import band, power_spectrum
from sidtool.settings import setting


@dataclass(frozen=True, kw_only=True)
class Mfcc(Framewise):
    name = "mfcc"

    coefficients: int = setting(30, "Cepstral coefficients, without c0.", least=1, most=256)
    filters: int = setting(40, "Mel filters.", least=2, most=512)
    low_hz: float = setting(0.0, "Lower edge of the analysed band.", least=0)
    high_hz: float = setting(0.0, "Upper edge of the band; 0 is half the rate.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.filters <= self.coefficients:
            raise SettingError(f"`filters` must exceed the {self.coefficients} `coefficients`")
        if not self._bank().any(axis=0).all():
            raise SettingError(
                f"`filters` {self.filters}: some fall between FFT bins; use fewer, or longer frames"
            )

    def static_columns(self) -> list[str]:
        return numbered("mfcc", self.coefficients)

    def transform(self, frames: Array) -> Array:
        power = power_spectrum(self.windowed(frames), self.framer.fft_size)
        return mel_cepstra(power, self._bank(), self.coefficients)

    def _bank(self) -> Array:
        edges = band(self.rate, self.low_hz, self.high_hz)
        return mel_bank(self.rate, self.framer.fft_size, self.filters, *edges)
