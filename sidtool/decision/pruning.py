"""Short lists by hierarchical search: score everyone on a few frames and drop the hopeless."""

from collections.abc import Callable, Sequence

import numpy as np

from sidtool.arrays import Array
from sidtool.models.base import Speech

Estimator = Callable[[Array, Array | None], Array]
"""Gives rough log likelihoods (frames, speakers) of frames, for a short list or for everyone."""

ROUNDS = ((24, 3.2), (80, 2.4), (480, 3.0))
"""Frames to sample, and how many standard errors behind a speaker must be to drop out."""
LEADERS = 16  # The speakers on whom the standard error is measured.
SPARE = 2  # Kept in any case, beyond those wanted.


def prune(
    estimate: Estimator, trials: Sequence[Speech], speakers: int, *, best: int = 2
) -> list[Array]:
    """For each trial, the speakers who may be among its `best`.

    The margin comes from each trial's own sampling error, so it suits any features and population.
    """
    frames = [np.concatenate(trial) if trial else np.empty((0, 0)) for trial in trials]
    lists: list[Array] = [np.arange(speakers)] * len(trials)
    for number, (count, margin) in enumerate(ROUNDS):
        samples = {
            i: vectors[(2 * np.arange(count) + 1) * len(vectors) // (2 * count)]
            for i, vectors in enumerate(frames)
            if len(vectors) > count and len(lists[i]) > best + SPARE
        }
        if not samples:
            break
        if number == 0:  # Every trial has the same speakers: one matrix product.
            together = estimate(np.concatenate(list(samples.values())), None)
            estimates = np.split(together, len(samples))
        else:
            estimates = [estimate(sample, lists[i]) for i, sample in samples.items()]
        for i, rough in zip(samples, estimates, strict=True):
            lists[i] = lists[i][_contenders(rough, best, margin)]
    return lists


def _contenders(rough: Array, best: int, margin: float) -> Array:
    """Mask of the speakers within `margin` standard errors of the `best`-th."""
    totals = np.ones(len(rough), np.float32) @ rough
    order = np.argsort(-totals)
    leaders = rough[:, order[:LEADERS]]
    leaders = leaders - leaders.mean(axis=1, keepdims=True)  # Less what each frame gives everyone.
    error = np.sqrt(2 * len(rough) * leaders.var(axis=0).mean())  # Of a difference of two totals.
    bar = min(totals[order[best - 1]] - margin * error, totals[order[best + SPARE - 1]])
    mask: Array = totals >= bar
    return mask
