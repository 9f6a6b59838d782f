"""Choosing δ for the N-best stage on development trials."""

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.ranking import Ranking


def second_opinions(first: Ranking, second: Ranking, truth: Array, *, nbest: int) -> Array:
    """(2, trials): the first stage's margin, and the gain if the second reorders its N best."""
    found = np.zeros((2, len(first)))
    lists = zip(first.short_lists(nbest), second.short_lists(), first.offsets, strict=False)
    for trial, (best, order, start) in enumerate(lists):
        if len(best) > 1 and len(opinion := order[np.isin(order, best)]):
            gain = int(opinion[0] == truth[trial]) - int(best[0] == truth[trial])
            found[:, trial] = first.scores[start] - first.scores[start + 1], gain
    return found


def best_delta(margins: Array, gains: Array) -> float:
    """The δ with the highest total gain over the trials whose margin is below it.

    A trial's gain is 1 if the second stage corrects it, -1 if it spoils it, otherwise 0. Of equal
    choices the smallest wins, placed half way to the next trial that would change; 0 means that
    the second stage never helps, and infinity that it always should run.
    """
    changed = gains != 0
    levels, level_of = np.unique(margins[changed], return_inverse=True)
    totals = np.concatenate([[0], np.cumsum(np.bincount(level_of, gains[changed]))])
    taken = int(totals.argmax())
    if not taken:
        return 0.0
    return float(np.append(levels, np.inf)[taken - 1 : taken + 1].mean())
