"""Whether one system is better than another on the same trials."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from sidtool.arrays import Array
from sidtool.evaluation.identification import percent, speaker_totals
from sidtool.evaluation.system import System
from sidtool.tables import positions


def mcnemar(n01: int, n10: int) -> float:
    """The exact two-sided p-value of the discordant counts (Lerato Eqs. 5.2 and 5.3)."""
    total, ways, tail = n01 + n10, 1, 0
    for m in range(min(n01, n10) + 1):
        tail += ways
        ways = ways * (total - m) // (m + 1)
    return min(1.0, 2 * tail / (1 << total))


def relative_error_reduction(baseline: float, proposed: float) -> float | None:
    """Lerato Eq. 5.1, in percent, from two error rates; None if the baseline has no errors."""
    return 100 * (baseline - proposed) / baseline if baseline else None


def paired(first: Array, later: Array) -> dict[str, Any]:
    """McNemar's test on two systems' hits. As in Lerato Table 5.8, a 1 in a count's name means
    wrong, and the first digit is the first system's."""
    n00, n01, n10, n11 = np.bincount(2 * ~first + ~later, minlength=4).tolist()
    return {
        "n00": n00,
        "n01": n01,
        "n10": n10,
        "n11": n11,
        "p_value": mcnemar(n01, n10),
        "rer": relative_error_reduction(n10 + n11, n01 + n11),
        "difference": percent(later) - percent(first),
    }


def bootstrap(first: Array, later: Array, speakers: Array, *, draws: int, seed: int) -> list[float]:
    """The 95 % percentile interval of the later rate minus the first, in points.

    Speakers are drawn with all their trials, which McNemar's test takes to be independent.
    """
    gained, tried = speaker_totals(later.astype(float) - first, speakers)
    rng = np.random.default_rng(seed)
    samples = (rng.integers(len(tried), size=len(tried)) for _ in range(draws))
    differences = [100 * gained[drawn].sum() / tried[drawn].sum() for drawn in samples]
    return [float(end) for end in np.percentile(differences, [2.5, 97.5])]


def error_correlation(first: System, later: System) -> dict[str, int | None]:
    """Lerato Table 5.4: of the trials whose speaker the first system puts second, in how many
    the later system prefers that speaker to the first's winner. None where it is not known."""
    if first.depth == 1:
        return {"runners_up": None, "promoted": None}
    second = first.outcomes["place"] == 1
    winners = positions(later.speakers["id"], first.speakers["id"])[first.outcomes["best"]]
    true, rival = later.outcomes["place"][second], later.places_of(winners)[second]
    unknown = later.depth is not None and (np.minimum(true, rival) >= later.depth).any()
    promoted = true < rival
    return {"runners_up": int(second.sum()), "promoted": None if unknown else int(promoted.sum())}


def mean_and_deviation(values: Sequence[float]) -> tuple[float, float | None]:
    """The mean of some runs and their sample standard deviation, which needs two."""
    return statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None
