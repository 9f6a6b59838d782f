"""Closed-set identification: rates, their intervals, and where the errors go. All in percent."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.ranking import Coverage
from sidtool.evaluation.system import NOWHERE, System
from sidtool.models.base import ScoreType

Z_95 = 1.959964
CONFUSED_PAIRS = 10
UNLABELLED = "unlabelled"


def percent(flags: Array) -> float:
    """The share of true values."""
    return 100 * int(flags.sum()) / len(flags)


def speaker_totals(values: Array, speakers: Array) -> tuple[Array, Array]:
    """Each speaker's sum of the trials' `values`, and number of trials."""
    owners = np.unique(speakers, return_inverse=True)[1]
    return np.bincount(owners, values), np.bincount(owners)


def rate(hits: Array, speakers: Array) -> dict[str, Any]:
    """The counts, the rate and its 95 % Wilson interval, for trials by `speakers`.

    One speaker's trials tend to fail together, so the interval is that of fewer trials: their
    number over the design effect, the variance between speakers over the binomial variance.
    """
    trials, correct = len(hits), int(hits.sum())
    share, effective = correct / trials, float(trials)
    if 0 < correct < trials:
        right, tried = speaker_totals(hits, speakers)
        effective /= max(1.0, float(((right - share * tried) ** 2).sum()) / (correct * (1 - share)))
    pull = Z_95**2 / effective
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return {
        "trials": trials,
        "correct": correct,
        "accuracy": percent(hits),
        "interval": [
            100 * max(0, min(share, centre - half)),
            100 * min(1, max(share, centre + half)),
        ],
    }


def breakdown(system: System, label: str) -> dict[str, dict[str, Any]]:
    """The rate for each value of the trials' `label`: gender, region or speaker."""
    hits, values = system.hits(), system.trials[label]
    names, owners = np.unique(values, return_inverse=True)
    return {
        name or UNLABELLED: rate(hits[owners == i], system.trials["speaker"][owners == i])
        for i, name in enumerate(names)
    }


def cumulative_match(system: System, places: int) -> Array:
    """The top-N rate for N from 1 to `places`, or as far as is known (the CMC curve)."""
    places = min(places, system.population, system.depth or places)
    return np.array([percent(system.hits(top)) for top in range(1, places + 1)])


def has_population_curve(system: System) -> bool:
    """Whether removing speakers would keep the others' order. Votes and rescoring would not."""
    return system.coverage is Coverage.ALL and system.score_type is not ScoreType.RANK


def population_curve(system: System, sizes: Sequence[int]) -> list[float]:
    """The enrolled speakers' rate, averaged over every population of each size that holds them.

    A trial whose speaker has r rivals ahead, among N, is right in a population of n when none of
    them is drawn: with probability C(N - 1 - r, n - 1) / C(N - 1, n - 1).
    """
    places = system.outcomes["place"][system.truth >= 0]
    counts = np.bincount(places[places != NOWHERE], minlength=system.population)
    others = system.population - 1 - np.arange(system.population - 1)
    rates = []
    for size in sizes:
        survives = np.cumprod([1.0, *np.maximum(0, 1 - (size - 1) / others)])
        rates.append(100 * float(counts @ survives) / max(1, len(places)))
    return rates


def population_sizes(population: int) -> list[int]:
    """2, 5, 10, 20, 50 and so on, and then the whole population."""
    steps = [m * 10**e for e in range(len(str(population))) for m in (1, 2, 5)]
    return [size for size in steps if 1 < size < population] + [population]


def confusion(system: System) -> dict[str, Any]:
    """Trials by the true speaker's region and gender (rows) and the named speaker's (columns).

    As in the thesis's appendix Table 1, right answers lie on the diagonal with the confusions
    inside a group. The last column, one more than `labels`, is for trials that named nobody.
    """
    true, enrolled = (
        [
            " ".join(filter(None, pair)) or UNLABELLED
            for pair in zip(t["region"], t["gender"], strict=True)
        ]
        for t in (system.trials, system.speakers)
    )
    labels = sorted({*true, *enrolled})
    best = system.outcomes["best"]
    pairs = Counter(zip(true, (enrolled[row] if row >= 0 else None for row in best), strict=True))
    table: dict[str, Any] = {
        "labels": labels,
        "counts": [[pairs[row, column] for column in (*labels, None)] for row in labels],
    }
    for label in ("gender", "region"):
        known = system.trials[label] != ""
        same = (system.speakers[label][best] == system.trials[label]) & (best >= 0)
        table[f"same_{label}"] = percent(same[known]) if known.any() else None
    return table


def confused_pairs(system: System) -> list[dict[str, Any]]:
    """The speakers who were most often taken for one other."""
    best = system.outcomes["best"]
    wrong = ~system.hits() & (best >= 0)
    pairs = Counter(
        zip(system.trials["speaker"][wrong], system.speakers["id"][best[wrong]], strict=True)
    )
    tried = Counter(system.trials["speaker"])
    return [
        {"speaker": speaker, "named": named, "errors": errors, "trials": tried[speaker]}
        for (speaker, named), errors in pairs.most_common(CONFUSED_PAIRS)
    ]
