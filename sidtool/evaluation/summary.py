"""Every figure of a system or a comparison, as `evaluate --json` prints them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sidtool.decision.ranking import Coverage
from sidtool.errors import SidtoolError
from sidtool.evaluation import detection, identification, significance
from sidtool.evaluation.identification import percent, rate
from sidtool.evaluation.system import NOWHERE, System
from sidtool.models.base import ScoreType

Figures = dict[str, Any]
BREAKDOWNS = ("gender", "region", "speaker")
BOOTSTRAP_SPEAKERS = 5  # With fewer speakers, the bootstrap interval is far too narrow.


@dataclass(frozen=True, kw_only=True)
class Measures:
    """What to measure beyond the identification rate; `sidtool evaluate --help` explains each."""

    top: Sequence[int] = ()
    by: Sequence[str] = ()
    confusion: bool = False
    population: bool = False
    detection: bool | None = None  # None: wherever the scores allow it.
    p_target: float = 0.01
    false_accept: Sequence[float] = (1.0, 5.0, 10.0)
    threshold: float | None = None
    bootstrap: int = 2000
    seed: int = 0

    def __post_init__(self) -> None:
        for option, valid, wanted in (
            ("--top", all(n >= 1 for n in self.top), "at least 1"),
            ("--by", set(self.by) <= set(BREAKDOWNS), f"one of {', '.join(BREAKDOWNS)}"),
            ("--p-target", 0 < self.p_target < 1, "between 0 and 1"),
            ("--false-accept", all(0 <= x <= 100 for x in self.false_accept), "from 0 to 100"),
            ("--threshold", math.isfinite(self.threshold or 0), "a finite number"),
        ):
            if not valid:
                raise SidtoolError(f"{option} must be {wanted}")


def summarise(systems: Sequence[System], measures: Measures, *, runs: bool = False) -> Figures:
    """Each system's figures, and each later one against the first or, for `runs`, their mean."""
    first, *others = systems
    compared = [system for system in others if system.searched and first.searched and not runs]
    result: Figures = {
        "systems": [describe(system, measures) for system in systems],
        "comparisons": [compare(first, later, measures) for later in compared],
    }
    return result | {"runs": over_runs(systems)} if runs else result


def describe(system: System, measures: Measures) -> Figures:
    """One system's figures. What its scores cannot give is None, or an error if asked for."""
    known = system.truth >= 0
    figures: Figures = {
        "name": system.name,
        "trials": len(known),
        "correct": None,
        "accuracy": None,
        "interval": None,
        "speakers": system.population,
        "pooled": system.pooled,
        "oracle": system.oracle,
        "overlap": system.overlap,
        "score_type": system.score_type.value,
        "coverage": system.coverage.value,
        "pruned": system.pruned,
        "skipped": int((system.trials["frames"] == 0).sum()),
        "not_enrolled": int((~known).sum()),
    }
    if system.searched or measures.top or measures.by or measures.confusion:
        figures |= _identification(system, measures)
    if measures.population:
        if not identification.has_population_curve(system):
            raise SidtoolError(
                f"{system.name}: the rate in a smaller population follows only from everyone's "
                "scores, not from ranks or short lists; leave out --population"
            )
        sizes = identification.population_sizes(system.population)
        rates = identification.population_curve(system, sizes)
        figures["population"] = [
            {"speakers": size, "accuracy": value} for size, value in zip(sizes, rates, strict=True)
        ]
    return figures | _detection(system, measures) | _open_set(system, measures)


def compare(first: System, later: System, measures: Measures) -> Figures:
    """`later` against `first`, which has the same trials."""
    hits = first.hits(), later.hits()
    interval = None
    if measures.bootstrap and len(set(first.trials["speaker"])) >= BOOTSTRAP_SPEAKERS:
        interval = significance.bootstrap(
            *hits, first.trials["speaker"], draws=measures.bootstrap, seed=measures.seed
        )
    return {
        "baseline": first.name,
        "system": later.name,
        "oracle": later.oracle,
        "overlap": later.overlap,
        **significance.paired(*hits),
        "difference_interval": interval,
        **significance.error_correlation(first, later),
    }


def over_runs(systems: Sequence[System]) -> Figures:
    """The mean and sample deviation of the identification rate over repeats of one experiment."""
    if len({system.pooled for system in systems}) > 1:
        raise SidtoolError("some runs are pooled and others single; evaluate each kind apart")
    mean, deviation = significance.mean_and_deviation(
        [percent(system.hits()) for system in systems]
    )
    return {"count": len(systems), "mean": mean, "deviation": deviation}


def _identification(system: System, measures: Measures) -> Figures:
    hits, known, speakers = system.hits(), system.truth >= 0, system.trials["speaker"]
    figures = rate(hits, speakers)
    figures["enrolled_accuracy"] = percent(hits[known]) if known.any() else None
    figures["top"] = [{"n": n, **rate(system.hits(n), speakers)} for n in measures.top]
    if system.coverage is Coverage.SHORT_LIST and system.depth is None:
        figures["searched"] = 100 * float(system.outcomes["candidates"].mean()) / system.population
        figures["listed"] = percent(system.outcomes["place"] != NOWHERE)
    if measures.by:
        figures["by"] = {label: identification.breakdown(system, label) for label in measures.by}
    if measures.confusion:
        figures["confusion"] = identification.confusion(system)
        figures["confused_pairs"] = identification.confused_pairs(system)
    return figures


def _detection(system: System, measures: Measures) -> Figures:
    reason = "not asked for" if measures.detection is False else detection.why_no_detection(system)
    if reason and (measures.detection or (measures.detection is None and not system.searched)):
        raise SidtoolError(f"{system.name}: no EER, minDCF or Cllr: {reason}")
    if reason:
        return {"eer": None, "min_dcf": None, "cllr": None, "no_detection": reason}
    curve = detection.det_curve(system)
    calibrated = system.score_type is ScoreType.CALIBRATED
    return {
        "eer": curve.equal_error_rate(),
        "min_dcf": curve.min_dcf(measures.p_target),
        "cllr": detection.cllr(system) if calibrated else None,
        "p_target": measures.p_target,
        "targets": curve.targets,
        "non_targets": curve.non_targets,
    }


def _open_set(system: System, measures: Measures) -> Figures:
    if not detection.has_open_set(system):
        if measures.threshold is not None:
            raise SidtoolError(
                f"{system.name}: --threshold needs normalised or calibrated scores from a search, "
                "with trials by both enrolled speakers and strangers"
            )
        return {}
    points = [
        {"target": target, **detection.open_set(system, detection.threshold_for(system, target))}
        for target in measures.false_accept
    ]
    if measures.threshold is not None:
        points.insert(0, {"target": None, **detection.open_set(system, measures.threshold)})
    return {"open_set": points}
