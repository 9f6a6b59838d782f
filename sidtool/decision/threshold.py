"""The score above which a name is given, from the scores that strangers got."""

import numpy as np

from sidtool.arrays import Array
from sidtool.errors import SettingError

LOG_HAZARDS = np.linspace(-25, 3, 281)
"""Where a threshold curve is sampled. If each of n enrolled speakers takes a stranger for himself
with hazard h, the stranger is named with probability 1 - exp(-n h); so one curve serves any n."""

TAIL = 0.2  # The highest scores, whose fall is taken to be exponential.
CAUTION = 20.0  # Deviations added, over the pairs of voices heard: a few may hold no close pair.
MOST_CAUTION = 0.6


def threshold_curve(best: Array, *, candidates: float, strangers: int) -> Array:
    """The threshold at each of `LOG_HAZARDS`.

    `best` holds each stranger trial's best score among that many `candidates`; the trials came
    from that many different `strangers`.
    """
    named = -np.expm1(-candidates * np.exp(LOG_HAZARDS))
    knee = np.quantile(best, 1 - TAIL)
    decay = (best[best >= knee] - knee).mean()
    curve = np.where(
        named < TAIL, knee + decay * np.log(TAIL / named), np.quantile(best, 1 - named)
    )
    pairs = strangers * (strangers - 1) / 2
    cautious: Array = curve + best.std() * min(CAUTION / pairs, MOST_CAUTION)
    return cautious


def threshold_at(curve: Array, *, false_accept: float, enrolled: int) -> float:
    """The threshold that names `false_accept` percent of strangers' trials."""
    check_false_accept(false_accept)
    hazard = -np.log1p(-false_accept / 100) / enrolled
    return float(np.interp(np.log(hazard), LOG_HAZARDS, curve))


def check_false_accept(percent: float) -> None:
    """Raise unless `percent` can be a false-accept rate."""
    if not 0 < percent < 100:
        raise SettingError(f"`false_accept` is in percent, above 0 and below 100, not {percent:g}")
