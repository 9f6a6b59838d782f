"""Choosing δ for the N-best stage on development trials."""

import numpy as np

from sidtool.arrays import Array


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
