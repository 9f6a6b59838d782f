"""The score above which a name is given, for a false-accept rate and a head count."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from sidtool.arrays import Array
from sidtool.errors import SettingError

FALSE_ACCEPT = 5.0
LOG_HAZARDS = np.linspace(-25, 3, 281)
"""Where a threshold curve is sampled. If a stranger is mistaken for each of n enrolled speakers
with hazard h, the chance of being named is 1 - exp(-n h); so one curve serves any n."""


@dataclass(frozen=True)
class Strictness:
    """The percentage of strangers that may be accepted, unless a `threshold` is given outright."""

    false_accept: float = FALSE_ACCEPT
    threshold: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.false_accept, Real) or not 0 < self.false_accept < 100:
            raise SettingError(
                f"`false_accept` is in percent, above 0 and below 100, not {self.false_accept!r}"
            )
        if self.threshold is not None and not (
            isinstance(self.threshold, Real) and math.isfinite(self.threshold)
        ):
            raise SettingError(f"`threshold` must be a finite number, not {self.threshold!r}")

    def given(self, false_accept: float | None, threshold: float | None) -> "Strictness":
        """With whichever of the two a user chose."""
        if false_accept is not None and threshold is not None:
            raise SettingError("`threshold` replaces `false_accept`; give only one of them")
        if threshold is not None:
            return Strictness(self.false_accept, _plain(threshold))
        return self if false_accept is None else Strictness(_plain(false_accept))

    def level(self, for_rate: Callable[[float], float]) -> float:
        """The threshold, given the function that finds one for a false-accept rate."""
        return for_rate(self.false_accept) if self.threshold is None else self.threshold


def _plain(number: float) -> float:
    """NumPy's numbers fit neither JSON nor `__bool__`. Anything else is left for the checks."""
    return float(number) if isinstance(number, Real) else number


def threshold_at(curve: Array, *, false_accept: float, enrolled: int) -> float:
    """The threshold that names `false_accept` percent of strangers' trials."""
    hazard = -np.log1p(-false_accept / 100) / enrolled
    return float(np.interp(np.log(hazard), LOG_HAZARDS, curve))
