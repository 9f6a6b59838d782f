"""The cosine between embeddings: the usual back end for one vector an utterance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.models.algebra import TINY, scatter, unit, whitener
from sidtool.models.base import Bank, Parameters, Speech, Trainer
from sidtool.models.vectors import VectorBackEnd, piece_means, plain_vectors
from sidtool.settings import setting

SPEAKERS_TO_CENTRE = 10  # With this many, half of their mean is taken for everybody's.


@dataclass(frozen=True, kw_only=True)
class Cosine(VectorBackEnd):
    """A speaker is the direction of the mean of his or her vectors, each at length one."""

    name = "cosine"

    centring: float = setting(
        1.0, "Share of the population's mean to subtract; 0 is a plain cosine.", least=0, most=1
    )
    whitening: float = setting(
        0.0,
        "How far to shrink the directions in which one speaker's vectors vary.",
        least=0,
        most=100,
    )

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        vectors, owners = plain_vectors(population)
        means, within = scatter(unit(vectors), owners)
        trust = len(means) / (len(means) + SPEAKERS_TO_CENTRE)
        shared = {"mean": (self.centring * trust * means.mean(axis=0)).astype(np.float32)}
        if self.whitening:
            within *= self.whitening / (np.diag(within).mean() + TINY)
            shared["projection"] = whitener(np.eye(len(within)) + within).astype(np.float32)
        return shared

    def summarise(self, shared: Parameters, pieces: Sequence[Array]) -> Array:
        centred = unit(piece_means(pieces)) - shared["mean"]
        return unit(centred @ shared["projection"] if "projection" in shared else centred)

    def models(self, shared: Parameters, means: Array, counts: Array) -> Array:
        return unit(means)

    def trainer(self, shared: Parameters) -> Trainer:
        return lambda speech, _: {"direction": unit(self.mean_summaries(shared, [speech])[0])}

    def stored_models(self, bank: Bank, speakers: Array) -> Array:
        return bank.read("direction", speakers)
