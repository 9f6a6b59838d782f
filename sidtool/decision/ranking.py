"""Each trial's candidates, best first: what scoring gives, and the one notion of a short list."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from sidtool.arrays import Array, offsets_of
from sidtool.models.base import Scorer, Speech


class Coverage(StrEnum):
    """Which speakers a trial has scores for."""

    ALL = "all"  # Every speaker, except any whom the back end rejected with -inf.
    TOP = "top"  # The best few of a search of everyone.
    SHORT_LIST = "short-list"  # Those that a group, a first stage or pruning let through.
    TRIAL_LIST = "trial-list"  # The pairs that a user listed: no search was made.

    @classmethod
    def of_search(cls, top: int | None, speakers: int) -> "Coverage":
        """Of a full search among `speakers` that keeps the `top` best, or all."""
        return cls.ALL if top is None or top >= speakers else cls.TOP


@dataclass(frozen=True)
class Ranking:
    """Trial i's candidates (rows of the speaker table) and scores start at `offsets[i]`."""

    offsets: Array
    candidates: Array
    scores: Array

    @classmethod
    def of(
        cls,
        scores: Sequence[Array] | Array,
        short_lists: Sequence[Array] | None = None,
        *,
        top: int | None = None,
    ) -> "Ranking":
        """Rank each trial's scores, for its short list or for everyone. Ties keep their order."""
        candidates: list[Array] = [np.empty(0, np.int32)]
        ranked: list[Array] = [np.empty(0, np.float32)]
        for trial, row in enumerate(scores):
            order = np.argsort(-row, kind="stable")[: np.count_nonzero(row != -np.inf)][:top]
            candidates.append(order if short_lists is None else short_lists[trial][order])
            ranked.append(row[order])
        return cls(
            offsets_of([len(row) for row in ranked[1:]]),
            np.concatenate(candidates, dtype=np.int32),
            np.concatenate(ranked, dtype=np.float32),
        )

    @classmethod
    def of_pairs(cls, count: int, trials: Array, candidates: Array, scores: Array) -> "Ranking":
        """Rank `count` trials, from each scored pair's trial and candidate, in any order."""
        order = np.lexsort((candidates, -scores, trials))
        offsets = offsets_of(np.bincount(trials, minlength=count))
        return cls(offsets, candidates[order], scores[order])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def counts(self) -> Array:
        """Each trial's number of candidates."""
        return np.diff(self.offsets)

    @property
    def owners(self) -> Array:
        """The trial of each candidate."""
        return np.repeat(np.arange(len(self)), self.counts)

    @property
    def places(self) -> Array:
        """The place of each candidate in its trial, from 0."""
        places: Array = np.arange(len(self.candidates)) - np.repeat(self.offsets[:-1], self.counts)
        return places

    def short_lists(self, top: int | None = None) -> list[Array]:
        """Each trial's candidates, or the `top` best of them."""
        return [
            self.candidates[self.offsets[i] : self.offsets[i + 1]][:top] for i in range(len(self))
        ]

    def at(self, place: int) -> tuple[Array, Array]:
        """Each trial's candidate at `place` and its score; -1 and -inf where there is none."""
        has = self.counts > place
        candidates, scores = np.full(len(self), -1), np.full(len(self), -np.inf)
        candidates[has] = self.candidates[self.offsets[:-1][has] + place]
        scores[has] = self.scores[self.offsets[:-1][has] + place]
        return candidates, scores

    def dense(self, speakers: int) -> Array:
        """(trials, speakers) of scores, with -inf where there is none."""
        matrix = np.full((len(self), speakers), -np.inf, np.float32)
        matrix[self.owners, self.candidates] = self.scores
        return matrix


def search(
    scorer: Scorer,
    trials: Sequence[Speech],
    short_lists: Sequence[Array] | None = None,
    *,
    top: int | None = None,
) -> Ranking:
    """Score and rank everyone, or each trial's short list. A trial with no speech gets nobody."""
    scores = [np.empty(0)] * len(trials)
    alike: dict[bytes | None, list[int]] = {}  # Trials with one short list are scored together.
    for i, trial in enumerate(trials):
        if trial and (short_lists is None or len(short_lists[i])):
            key = None if short_lists is None else short_lists[i].tobytes()
            alike.setdefault(key, []).append(i)
    for members in alike.values():
        speakers = None if short_lists is None else short_lists[members[0]]
        for i, row in zip(members, scorer([trials[i] for i in members], speakers), strict=True):
            scores[i] = row
    return Ranking.of(scores, short_lists, top=top)
