"""What the back ends that compare vectors by distance share: a standardised space."""

from abc import ABC
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.models.base import BackEnd, Bank, Parameters, Speech, Trainer

CONSTANT = 1e-6  # A deviation this small beside the mean is only rounding.


@dataclass(frozen=True)
class Moments:
    """Each speaker's number of vectors (speakers,), mean and variance (speakers, dimensions).

    The variance is the sample variance, or 0 for a speaker with one vector.
    """

    counts: Array
    means: Array
    variances: Array

    @classmethod
    def of(cls, population: Sequence[Speech]) -> "Moments":
        """Holds one speaker's vectors in memory at a time."""
        rows = []
        for speech in population:
            vectors = np.concatenate(speech, dtype=np.float64)
            variance = vectors.var(axis=0, ddof=min(1, len(vectors) - 1))
            rows.append((len(vectors), vectors.mean(axis=0), variance))
        return cls(*map(np.array, zip(*rows, strict=True)))

    def standardisation(self) -> Parameters:
        """The `centre` and the `scale`, one over the deviation, of all the vectors together.

        A dimension that never varies tells nobody apart, and has scale 0.
        """
        total = self.counts.sum()
        centre = self.counts @ self.means / total
        scatter = (self.counts - 1) @ self.variances + self.counts @ (self.means - centre) ** 2
        deviation = np.sqrt(scatter / total)
        varies = deviation > CONSTANT * np.abs(centre)
        return {"centre": centre, "scale": varies / np.where(varies, deviation, 1)}


def standardise(vectors: Array, shared: Parameters) -> Array:
    """float64 `vectors`, in standard deviations from the enrollment data's mean."""
    standard: Array = (vectors - shared["centre"]) * shared["scale"]
    return standard


def squared_distances(first: Array, second: Array) -> Array:
    """(len(first), len(second)) between the rows of two matrices."""
    squares: Array = first @ (-2 * second.T)
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.maximum(squares, 0, out=squares)


@dataclass(frozen=True, kw_only=True)
class Template(BackEnd, ABC):
    """A speaker's model is his or her enrollment vectors as they are, whoever else is enrolled."""

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        return Moments.of(population).standardisation()

    def trainer(self, shared: Parameters) -> Trainer:
        return lambda speech, _: {"vectors": np.concatenate(speech)}


def templates(shared: Parameters, bank: Bank, speakers: Array | None) -> tuple[Array, Array]:
    """The standardised vectors of `speakers`, or of all, and how many each of them has."""
    counts = bank.counts if speakers is None else bank.counts[speakers]
    return standardise(bank.read("vectors", speakers), shared), counts


def stacked(trials: Sequence[Speech], shared: Parameters) -> tuple[Array, Array]:
    """All the trials' standardised vectors, and the trial of each."""
    vectors = np.concatenate([utterance for trial in trials for utterance in trial])
    owners = np.repeat(np.arange(len(trials)), [sum(map(len, trial)) for trial in trials])
    return standardise(vectors, shared), owners


def add_by_trial(totals: Array, owners: Array, scores: Array) -> None:
    """Add each row of `scores` to the row of `totals` that the sorted `owners` name."""
    trials, starts = np.unique(owners, return_index=True)
    totals[trials] += np.add.reduceat(scores, starts)
