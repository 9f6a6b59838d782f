"""Linear predictive cepstral coefficients (Lerato §2.2.4)."""

from dataclasses import dataclass

from sidtool.arrays import Array
from sidtool.errors import SettingError
from sidtool.features.base import Framewise, numbered
from sidtool.features.lpc import autocorrelation, cepstrum, levinson
from sidtool.settings import setting


@dataclass(frozen=True, kw_only=True)
class Lpcc(Framewise):
    name = "lpcc"

    coefficients: int = setting(30, "Cepstral coefficients, without c0.", least=1, most=256)
    order: int = setting(30, "Order of the linear predictor.", least=1, most=256)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order >= self.framer.length:
            raise SettingError(f"`order` must be below a frame's {self.framer.length} samples")

    def static_columns(self) -> list[str]:
        return numbered("lpcc", self.coefficients)

    def transform(self, frames: Array) -> Array:
        predictor = levinson(autocorrelation(self.windowed(frames), self.order))
        return cepstrum(predictor, self.coefficients).T
