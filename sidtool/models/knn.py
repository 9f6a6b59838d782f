"""k nearest neighbours, the classifier of Majda-Zdancewicz and Dobrowolski."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array, blocks, offsets_of
from sidtool.models.base import Bank, Parameters, Scorer, ScoreType, Speech
from sidtool.models.template import Template, add_by_trial, squared_distances, stacked, templates
from sidtool.settings import setting

BLOCK_DISTANCES = 1 << 21


@dataclass(frozen=True, kw_only=True)
class Knn(Template):
    name = "knn"
    score_type = ScoreType.RANK  # Votes depend on who else is searched.

    k: int = setting(4, "Nearest enrollment vectors that vote.", least=1)

    def scorer(self, shared: Parameters, bank: Bank) -> Scorer:
        """A speaker's votes from all of a trial's vectors, plus a fraction that breaks ties.

        The fraction is 1 / (2 + d), with d the mean distance to the speaker's nearest vector.
        """

        def score(trials: Sequence[Speech], speakers: Array | None) -> Array:
            enrolled, counts = templates(shared, bank, speakers)
            vectors, owners = stacked(trials, shared)
            votes, distances = np.zeros((2, len(trials), len(counts)))
            for block in blocks(len(vectors), max(1, BLOCK_DISTANCES // len(enrolled))):
                cast, nearest = vote(squared_distances(vectors[block], enrolled), counts, self.k)
                add_by_trial(votes, owners[block], cast)
                add_by_trial(distances, owners[block], nearest)
            scores: Array = votes + 1 / (2 + distances / np.bincount(owners)[:, None])
            return scores

        return score


def vote(squares: Array, counts: Array, k: int) -> tuple[Array, Array]:
    """Each speaker's share of the `k` nearest, and distance at the nearest: (vectors, speakers).

    `squares` (vectors, enrolled) are squared distances, with `counts` columns for each speaker.
    """
    k = min(k, squares.shape[1])
    voters = np.repeat(np.arange(len(counts)), counts)[np.argpartition(squares, k - 1)[:, :k]]
    votes = np.zeros((len(squares), len(counts)))
    np.add.at(votes, (np.arange(len(squares))[:, None], voters), 1)
    return votes, np.sqrt(np.minimum.reduceat(squares, offsets_of(counts)[:-1], axis=1))
