"""The N-best stage (Lerato §4.3): a second system reorders the first's close calls."""

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.ranking import Ranking


def close_calls(first: Ranking, *, nbest: int, delta: float) -> list[Array]:
    """Each trial's N best, where the best leads the second by less than δ; otherwise nobody."""
    contested = first.counts > 1
    margin = first.at(0)[1][contested] - first.at(1)[1][contested]
    contested[contested] = margin < delta
    lists = first.short_lists(nbest)
    return [best if close else best[:0] for best, close in zip(lists, contested, strict=True)]


def reorder(first: Ranking, second: Ranking) -> Ranking:
    """`first` with the candidates that `second` ranked moved to the front, in its order.

    Two systems' scores are not on one scale, so each new score is just minus the rank.
    """
    candidates = first.candidates.copy()
    for start, old, new in zip(
        first.offsets, first.short_lists(), second.short_lists(), strict=False
    ):
        if len(new):
            candidates[start : start + len(old)] = np.concatenate([new, old[~np.isin(old, new)]])
    return Ranking(first.offsets, candidates, (-first.places).astype(np.float32))
