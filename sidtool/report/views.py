"""Systems that a report derives exactly from stored scores, without scoring again."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sidtool.arrays import Array, offsets_of
from sidtool.corpus.seeds import generator
from sidtool.decision.nbest import close_calls, reorder
from sidtool.decision.normalisation import Cohort
from sidtool.decision.ranking import Coverage, Ranking
from sidtool.errors import SidtoolError
from sidtool.evaluation.system import System
from sidtool.models.base import ScoreType
from sidtool.tables import rows_by, take, text

GENDERS = ("f", "m")


def pooled(system: System) -> System:
    """As `score --pool`: the likelihood of a speaker's utterances is the sum of each one's."""
    if system.score_type is not ScoreType.SUMMED or system.coverage is not Coverage.ALL:
        raise SidtoolError(
            f"{system.name}: only everyone's summed likelihoods can be pooled afterwards; "
            "score with --pool"
        )
    scores = _whole(system).dense(system.population).astype(np.float64)
    heard = system.outcomes["candidates"] > 0
    groups = rows_by(system.trials, "speaker")
    sums = [scores[rows[heard[rows]]] for rows in groups.values()]
    trials = take(system.trials, [rows[0] for rows in groups.values()]) | {
        "id": text(groups),
        "frames": np.array([system.trials["frames"][rows].sum() for rows in groups.values()]),
    }
    ranking = Ranking.of([part.sum(axis=0) if len(part) else np.empty(0) for part in sums])
    return _holding(replace(system, trials=trials, pooled=True), ranking)


def choose_speakers(
    system: System, *, region: str | None, count: int | None, balanced: bool, seed: int
) -> Array:
    """Flags for a region's speakers, or for at most `count` drawn from them or from everyone.

    A `balanced` draw has as many women as men.
    """
    ids = system.speakers["id"]
    order = generator(seed, "population").permutation(len(ids))
    if region is not None:
        order = order[system.speakers["region"][order] == region]
    if balanced:
        halves = [order[system.speakers["gender"][order] == gender] for gender in GENDERS]
        order = np.array([row for pair in zip(*halves, strict=False) for row in pair], int)
    if not len(order):
        raise SidtoolError(
            f"{system.name}: has no speakers{' of both genders' if balanced else ''}"
            f"{'' if region is None else f' in region {region}'}; choose others"
        )
    return np.isin(np.arange(len(ids)), order[:count])


def among(system: System, chosen: Array) -> System:
    """As if only the flagged speakers had been enrolled and tested, with the same models."""
    if system.score_type is ScoreType.RANK or system.coverage is not Coverage.ALL:
        raise SidtoolError(
            f"{system.name}: a smaller population follows only from everyone's scores, not from "
            "ranks or short lists"
        )
    return _only(system, chosen)


def within(system: System, groups: System, chosen: Array | None = None) -> System:
    """As `score --groups`: each trial keeps only the candidates that `groups` lists for it.

    `chosen` is as for `among`; the groups stay those of the whole population.
    """
    _require_alike(groups, system)
    if chosen is not None:
        system, groups = among(system, chosen), _only(groups, chosen)
    ranking = _whole(system)
    listed = _whole(groups).dense(system.population) > -np.inf
    return _holding(
        replace(_resting_on(system, groups), coverage=Coverage.SHORT_LIST),
        _filtered(ranking, listed[ranking.owners, ranking.candidates]),
    )


def rescored(first: System, second: System, *, nbest: int, delta: float) -> System:
    """As `rescore`, with the second stage's scores looked up in `second`."""
    _require_alike(first, second)
    first.require_depth(nbest)
    if first.score_type is ScoreType.RANK and delta != np.inf:
        raise SidtoolError(f"{first.name}: holds ranks, whose differences δ cannot measure")
    ranking, scores = _whole(first), _whole(second).dense(second.population)
    lists = close_calls(ranking, nbest=nbest, delta=delta)
    verdicts = Ranking.of([row[best] for row, best in zip(scores, lists, strict=True)], lists)
    return _holding(
        replace(_resting_on(first, second), score_type=ScoreType.RANK), reorder(ranking, verdicts)
    )


def standardised(system: System) -> System:
    """Each trial's scores at zero mean and unit variance, which takes out its duration."""

    def blocks() -> Iterator[tuple[range, Ranking]]:
        for trials, ranking in system.blocks():
            owners = ranking.owners
            cohort = Cohort.of(owners, ranking.scores, len(trials))
            scores = cohort.standardise(owners, ranking.scores)
            yield trials, replace(ranking, scores=scores.astype(np.float32))

    return replace(system, blocks=blocks, score_type=ScoreType.NORMALISED)


def in_memory(system: System) -> System:
    """The same system, which no longer reads its archive."""
    return _holding(system, _whole(system))


def require_same_trials(one: System, other: System) -> None:
    """Raise unless the two have the same trials by the same speakers."""
    if not all(np.array_equal(one.trials[key], other.trials[key]) for key in ("id", "speaker")):
        raise SidtoolError(
            f"{one.name} and {other.name} have different trials; use the same test utterances "
            "and --pool for both"
        )


def _require_alike(lister: System, scorer: System) -> None:
    require_same_trials(lister, scorer)
    if not np.array_equal(lister.speakers["id"], scorer.speakers["id"]):
        raise SidtoolError(f"{lister.name} and {scorer.name} have different speakers enrolled")
    if not lister.searched or scorer.coverage is not Coverage.ALL:
        raise SidtoolError(
            f"{scorer.name} must have everyone's scores, and {lister.name} come from a search; "
            "score again without --top, --groups, --trials or pruning"
        )


def _only(system: System, chosen: Array) -> System:
    ranking = _whole(system)
    tested = (system.truth >= 0) & chosen[system.truth]
    if not tested.any():
        raise SidtoolError(f"{system.name}: none of the chosen speakers has a trial")
    kept = _filtered(ranking, chosen[ranking.candidates] & np.repeat(tested, ranking.counts))
    renumbered = (np.cumsum(chosen) - 1)[kept.candidates]
    return _holding(
        replace(system, trials=take(system.trials, tested), speakers=take(system.speakers, chosen)),
        Ranking(offsets_of(kept.counts[tested]), renumbered, kept.scores),
    )


def _resting_on(system: System, other: System) -> System:
    return replace(
        system, oracle=system.oracle or other.oracle, overlap=max(system.overlap, other.overlap)
    )


def _whole(system: System) -> Ranking:
    parts = [ranking for _, ranking in system.blocks()]
    return Ranking(
        offsets_of(np.concatenate([part.counts for part in parts])),
        np.concatenate([part.candidates for part in parts]),
        np.concatenate([part.scores for part in parts]),
    )


def _holding(system: System, ranking: Ranking) -> System:
    return replace(system, blocks=lambda: iter([(range(len(ranking)), ranking)]))


def _filtered(ranking: Ranking, keep: Array) -> Ranking:
    offsets = offsets_of(keep)[ranking.offsets]
    return Ranking(offsets, ranking.candidates[keep], ranking.scores[keep])
