"""A system's rankings for its trials, and each trial's outcome."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.ranking import Coverage, Ranking
from sidtool.errors import SidtoolError
from sidtool.models.base import ScoreType
from sidtool.tables import Table, concatenate, positions

NOWHERE = np.iinfo(np.int32).max
"""The place of a speaker who is not among a trial's candidates."""

Blocks = Callable[[], Iterator[tuple[range, Ranking]]]
"""Reads all the trials' rankings anew, some neighbouring trials at a time."""


@dataclass(frozen=True, kw_only=True)
class System:
    """Trials, enrolled speakers and rankings, with the caveats that their figures must carry."""

    name: str
    trials: Table  # id, speaker, gender, region, frames, and perhaps targets
    speakers: Table  # id, gender, region
    blocks: Blocks
    score_type: ScoreType = ScoreType.SUMMED
    coverage: Coverage = Coverage.ALL
    pooled: bool = False
    oracle: bool = False
    overlap: int = 0
    pruned: bool = False
    depth: int | None = None  # How many of a trial's first places can be trusted, if not all.

    @property
    def population(self) -> int:
        return len(self.speakers["id"])

    @property
    def searched(self) -> bool:
        """Whether the candidates come from a search, so that the first is an identification."""
        return self.coverage is not Coverage.TRIAL_LIST

    @cached_property
    def truth(self) -> Array:
        """The row of each trial's own speaker, or -1 for a stranger."""
        return positions(self.speakers["id"], self.trials["speaker"])

    @cached_property
    def outcomes(self) -> Table:
        """For each trial: its number of `candidates`, the `best` of them (or -1) and its
        `best_score`, and the true speaker's `place`, from 0, and `true_score`."""
        parts = []
        for trials, ranking in self.blocks():
            place, true_score = locate(ranking, self.truth[trials.start : trials.stop])
            best, best_score = ranking.at(0)
            parts.append(
                {
                    "candidates": ranking.counts,
                    "best": best,
                    "best_score": best_score,
                    "place": place,
                    "true_score": true_score,
                }
            )
        return concatenate(parts)

    @cached_property
    def target_scores(self) -> Array:
        """The scores of all the target pairs that have one."""
        if "targets" not in self.trials:
            found: Array = self.outcomes["true_score"][self.outcomes["place"] != NOWHERE]
            return found
        return np.concatenate(
            [
                ranking.scores[are_targets(self.trials, self.truth, trials, ranking)]
                for trials, ranking in self.blocks()
            ]
        )

    def hits(self, top: int = 1) -> Array:
        """Whether each trial's speaker is among its `top` best. Skipped trials and strangers'
        never are."""
        if not self.searched:
            raise SidtoolError(
                f"{self.name}: holds only listed pairs, which give no identification rate; "
                "score again without --trials"
            )
        self.require_depth(top)
        hits: Array = self.outcomes["place"] < top
        return hits

    def require_depth(self, places: int) -> None:
        """Raise unless each trial's best `places` are known: `top` or pruning may cut them."""
        if self.depth == 0:
            raise SidtoolError(
                f"{self.name}: holds a group detector's short lists, which name nobody; search "
                "them with `sidtool score --groups`"
            )
        if self.depth is not None and places > self.depth:
            raise SidtoolError(
                f"{self.name}: only each trial's best {self.depth} are known, not its best "
                f"{places}; score again with --top {places}"
            )

    def places_of(self, speakers: Array) -> Array:
        """Where each trial ranks one speaker, given by row."""
        return np.concatenate(
            [locate(ranking, speakers[t.start : t.stop])[0] for t, ranking in self.blocks()]
        )


def are_targets(trials: Table, truth: Array, some: range, ranking: Ranking) -> Array:
    """Whether each pair in the `ranking` of `some` of the `trials` is a target.

    A trial list's labels decide, where `trials` has them as `targets`: the rows of each trial's
    target speakers, as text. Otherwise a trial's one target is its own speaker's row, in `truth`.
    """
    if "targets" not in trials:
        same: Array = ranking.candidates == truth[ranking.owners + some.start]
        return same
    labelled = enumerate(trials["targets"][some.start : some.stop])
    targets = [owner << 32 | int(row) for owner, rows in labelled for row in rows.split()]
    return np.isin(ranking.owners.astype(np.int64) << 32 | ranking.candidates, targets)


def locate(ranking: Ranking, speakers: Array) -> tuple[Array, Array]:
    """The place and score of one speaker in each trial; `NOWHERE` and -inf if it has none."""
    found = np.flatnonzero(ranking.candidates == np.repeat(speakers, ranking.counts))
    trials = np.searchsorted(ranking.offsets, found, side="right") - 1
    places, scores = np.full(len(ranking), NOWHERE), np.full(len(ranking), -np.inf, np.float32)
    places[trials], scores[trials] = found - ranking.offsets[trials], ranking.scores[found]
    return places, scores
