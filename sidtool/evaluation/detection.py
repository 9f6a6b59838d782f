"""Metrics that put one threshold on all trials: verification, and open-set identification."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.ranking import Coverage
from sidtool.evaluation.identification import percent
from sidtool.evaluation.system import System
from sidtool.models.base import ScoreType

COMPARABLE = (ScoreType.NORMALISED, ScoreType.CALIBRATED)


@dataclass(frozen=True)
class DetCurve:
    """The corners of the exact ROC, as shares, from accepting every pair to accepting none."""

    misses: Array
    false_accepts: Array
    targets: int
    non_targets: int

    def equal_error_rate(self) -> float:
        """Where the curve crosses the diagonal, in percent."""
        return 100 * float(np.interp(0, self.misses - self.false_accepts, self.misses))

    def min_dcf(self, p_target: float) -> float:
        """The least detection cost at unit costs, over that of always giving one answer."""
        cost = p_target * self.misses + (1 - p_target) * self.false_accepts
        return float(cost.min()) / min(p_target, 1 - p_target)


def why_no_detection(system: System) -> str | None:
    """Why the system's (trial, speaker) pairs cannot be measured against one threshold."""
    if system.score_type is ScoreType.SUMMED:
        return "summed likelihoods mostly measure duration; run `sidtool normalise` first"
    if system.score_type not in COMPARABLE:
        return "ranks cannot be compared between trials"
    if system.coverage in (Coverage.TOP, Coverage.SHORT_LIST):
        return "only some speakers have scores; score everyone, or a trial list"
    if not all(_pair_counts(system)):
        return "both same-speaker and different-speaker pairs are needed"
    return None


def det_curve(system: System) -> DetCurve:
    """Misses against false accepts over all pairs. One without a score is always rejected.

    The curve turns only at the target scores, so the others are counted between those, a block
    at a time, and never held together.
    """
    targets, non_targets = _pair_counts(system)
    scores = system.target_scores
    thresholds, ties = np.unique(scores, return_counts=True)
    accepted = np.zeros((len(thresholds), 2), np.int64)  # At each threshold, and just above it.
    for _, ranking in system.blocks():
        ordered = np.sort(ranking.scores)
        accepted[:, 0] += len(ordered) - np.searchsorted(ordered, thresholds, side="left")
        accepted[:, 1] += len(ordered) - np.searchsorted(ordered, thresholds, side="right")
    above = len(scores) - np.cumsum(ties)
    found = np.column_stack([above + ties, above])
    scored_others = system.outcomes["candidates"].sum() - len(scores)
    misses = targets - np.array([targets, len(scores), *found.ravel(), 0])
    false_accepts = np.array([non_targets, scored_others, *(accepted - found).ravel(), 0])
    return DetCurve(misses / targets, false_accepts / non_targets, targets, non_targets)


def cllr(system: System) -> float:
    """The cost of natural-log likelihood ratios, in bits (Brümmer and du Preez, 2006).

    A pair without a score gives no evidence, which costs one bit.
    """
    targets, non_targets = _pair_counts(system)
    scores = system.target_scores
    unscored = non_targets - (int(system.outcomes["candidates"].sum()) - len(scores))
    others = sum(_bits(ranking.scores) for _, ranking in system.blocks()) - _bits(scores)
    true = _bits(-scores) + targets - len(scores)
    return (true / targets + (others + unscored) / non_targets) / 2


def has_open_set(system: System) -> bool:
    """Whether there are both strangers and enrolled speakers, and scores to tell them apart."""
    mixed = (system.truth < 0).any() and (system.truth >= 0).any()
    return bool(mixed) and system.searched and system.score_type in COMPARABLE


def open_set(system: System, threshold: float) -> dict[str, Any]:
    """What follows from naming the best candidate only when its score is above `threshold`."""
    named, known = system.outcomes["best_score"] > threshold, system.truth >= 0
    return {
        "threshold": threshold if math.isfinite(threshold) else None,
        "false_accept": percent(named[~known]),
        "identified": percent((named & system.hits())[known]),
        "misidentified": percent((named & ~system.hits())[known]),
        "rejected": percent(~named[known]),
    }


def threshold_for(system: System, false_accept: float) -> float:
    """The lowest threshold that names at most that percentage of these strangers' trials."""
    scores = np.sort(system.outcomes["best_score"][system.truth < 0])[::-1]
    allowed = math.floor(round(false_accept * len(scores) / 100, 9))
    return float(scores[allowed]) if allowed < len(scores) else -math.inf


def _pair_counts(system: System) -> tuple[int, int]:
    """The numbers of same-speaker and different-speaker pairs."""
    if system.searched:
        targets = int((system.truth >= 0).sum())
        return targets, len(system.truth) * system.population - targets
    targets = len(system.target_scores)
    return targets, int(system.outcomes["candidates"].sum()) - targets


def _bits(scores: Array) -> float:
    """The sum of log2(1 + exp(score))."""
    return float(np.logaddexp(0, scores, dtype=np.float64).sum()) / math.log(2)
