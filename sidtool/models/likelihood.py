"""Summed log likelihoods of trials under many speakers' mixtures at once (Lerato eq. 2.33)."""

from collections.abc import Callable, Sequence

import numpy as np

from sidtool.arrays import Array, blocks, offsets_of
from sidtool.models.base import Speech
from sidtool.models.gaussian import NO_DENSITY, Mixture, expand, normalise

FRAME_BLOCK = 1024
BLOCK_VALUES = 1 << 18
SPEAKER_BLOCK = 1024  # Speakers prepared at once.
HEADROOM = 80.0  # exp(80) times a thousand mixtures fits float32.
LEAST_SUM = 1e-30  # A sum of densities below this may have lost terms to underflow.


class Likelihoods:
    """A `Scorer` for speakers' mixtures.

    A speaker's log densities never exceed the highest peak of the mixture, so that constant takes
    the place of the usual per-frame maximum, and the log-sum-exp is one exp and one sum. The rare
    frames so far from a speaker that the sum underflows are done again in the usual way.
    """

    def __init__(self, counts: Array, read: Callable[[Array], Mixture]) -> None:
        """Speaker i has counts[i] mixtures; `read(speakers)` gives theirs, one after another."""
        first = read(np.arange(1))
        self.centre = (first.weights @ first.means).astype(np.float32)
        shape = (len(counts), counts.max(), 2 * len(self.centre) + 1)
        self.stack = np.zeros(shape, np.float32)
        self.shifts = np.empty(len(counts))
        for block in blocks(len(counts), SPEAKER_BLOCK):
            rows = read(np.arange(block.start, block.stop))
            rows = Mixture(rows.weights, rows.means - self.centre, rows.variances)
            shifts = np.maximum.reduceat(rows.peaks, offsets_of(counts[block])[:-1]) - HEADROOM
            stack = self.stack[block]
            stack[..., -1] = NO_DENSITY
            stack[np.arange(shape[1]) < counts[block, None]] = rows.projection
            stack[..., -1] -= shifts[:, None]
            self.shifts[block] = shifts

    def __call__(self, trials: Sequence[Speech], speakers: Array | None) -> Array:
        chosen = slice(None) if speakers is None else speakers
        stack = self.stack[chosen]
        lengths = [sum(map(len, trial)) for trial in trials]
        frames = np.concatenate([utterance for trial in trials for utterance in trial])
        owners = np.repeat(np.arange(len(trials)), lengths)
        scores = np.outer(lengths, self.shifts[chosen])
        for block in blocks(len(frames), FRAME_BLOCK):
            present, starts = np.unique(owners[block], return_index=True)
            expanded = np.ascontiguousarray(expand(frames[block] - self.centre).T)
            for some in blocks(len(stack), max(1, BLOCK_VALUES // stack.shape[1] // FRAME_BLOCK)):
                likelihoods = _frame_likelihoods(stack[some], expanded)
                sums = np.add.reduceat(likelihoods, starts, axis=1, dtype=np.float64)
                scores[present, some] += sums.T
        return scores

    def estimates(self, frames: Array, speakers: Array | None) -> Array:
        """(frames, speakers) of log likelihoods from the best mixture alone, at half the cost."""
        chosen = slice(None) if speakers is None else speakers
        stack = self.stack[chosen]
        expanded = np.ascontiguousarray(expand(frames - self.centre).T)
        best = np.empty((len(stack), len(frames)), np.float32)
        for some in blocks(len(stack), max(1, BLOCK_VALUES // stack.shape[1] // len(frames))):
            _densities(stack[some], expanded).max(axis=1, out=best[some])
        best += self.shifts[chosen, None].astype(np.float32)
        return best.T


def _densities(stack: Array, expanded: Array) -> Array:
    """(speakers, mixtures, frames), as one matrix product."""
    product: Array = stack.reshape(-1, len(expanded)) @ expanded
    return product.reshape(*stack.shape[:2], -1)


def _frame_likelihoods(stack: Array, expanded: Array) -> Array:
    """(speakers, frames) from shifted projections (speakers, mixtures, n) and (n, frames)."""
    densities = _densities(stack, expanded)
    with np.errstate(all="ignore"):
        np.exp(densities, out=densities)
        sums = np.ones(stack.shape[1], np.float32) @ densities
        likelihoods: Array = np.log(sums)
    if sums.min() < LEAST_SUM or sums.max() == np.inf:
        again = ((sums < LEAST_SUM) | (sums == np.inf)).any(axis=0)
        likelihoods[:, again] = normalise(stack @ expanded[:, again])
    return likelihoods
