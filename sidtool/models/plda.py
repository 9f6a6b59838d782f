"""PLDA on embeddings: the features' own, or cheap i-vector-like ones made from their frames.

An embedding is reduced by PCA, whitened within speakers and set to length one (Garcia-Romero and
Espy-Wilson 2011), and then scored by `two_covariance`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.seeds import generator
from sidtool.models import two_covariance
from sidtool.models.algebra import principal_axes, unit, whitener
from sidtool.models.base import Bank, Parameters, Speech, Trainer
from sidtool.models.em import Em
from sidtool.models.supervectors import Supervectors
from sidtool.models.ubm import sample_speakers
from sidtool.models.vectors import VectorBackEnd, piece_means, plain_vectors
from sidtool.settings import inherited, setting

PIECES_PER_AXIS = 2
WITHIN_SHRINKAGE, BETWEEN_SHRINKAGE = 0.4, 0.2  # Towards a multiple of the identity.
FEWEST_FRAMES = 5  # A typical utterance with fewer vectors holds embeddings, not frames.


@dataclass(frozen=True, kw_only=True)
class Plda(Supervectors, VectorBackEnd):
    """The settings of the UBM apply only to features that have a vector for each frame."""

    name = "plda"

    mixtures: int = inherited(Em, "mixtures", 16)
    rank: int = setting(200, "Most dimensions of the subspace.", least=1, most=1000)
    piece_relevance: float = setting(16.0, "A piece's relevance factor.", least=0, option=False)
    most_pieces: int = setting(
        8, "More of a speaker's pieces add no certainty.", least=1, option=False
    )

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        random = generator(seed, f"{self.name} {columns[-1]}")
        lengths = [len(one) for i in sample_speakers(population, random) for one in population[i]]
        shared: Parameters = {}
        if np.median(lengths) < FEWEST_FRAMES:
            vectors, owners = plain_vectors(population)
            channels, rank = vectors[:0], vectors.shape[1]
        else:
            shared, statistics, owners = self.fit_statistics(population, random)
            vectors = statistics.adapted_means(self.piece_relevance).reshape(len(owners), -1)
            adaptation = statistics.counts / (statistics.counts + self.piece_relevance)
            channels = self.channel_directions(shared) * adaptation.mean(axis=0)[:, None]
            channels, rank = channels.reshape(len(channels), -1), len(owners) // PIECES_PER_AXIS
        mean = vectors.mean(axis=0)
        vectors -= mean
        axes = unit(principal_axes(vectors, min(self.rank, max(1, rank)), random))
        reduced, channels = vectors @ axes.T, channels @ axes.T
        within = two_covariance.within_covariance(reduced, owners, WITHIN_SHRINKAGE)
        whitening = whitener(within + channels.T @ channels).astype(np.float32)
        shared |= {"mean": mean, "projection": axes.T @ whitening}
        return shared | two_covariance.fit(
            unit(reduced @ whitening),
            owners,
            within_shrinkage=WITHIN_SHRINKAGE,
            between_shrinkage=BETWEEN_SHRINKAGE,
        )

    def embeddings(self, shared: Parameters, pieces: Sequence[Array]) -> Array:
        """(pieces, rank) at length one: the vectors that PLDA itself sees."""
        if "whiteners" in shared:
            means = self.statistics(shared, pieces).adapted_means(self.piece_relevance)
        else:
            means = piece_means(pieces)
        return unit((means.reshape(len(pieces), -1) - shared["mean"]) @ shared["projection"])

    def summarise(self, shared: Parameters, pieces: Sequence[Array]) -> Array:
        return two_covariance.summaries(shared, self.embeddings(shared, pieces), self.most_pieces)

    def models(self, shared: Parameters, means: Array, counts: Array) -> Array:
        counts = self._trusted(counts)
        terms = two_covariance.speaker_terms(shared, means, counts)
        return two_covariance.models(*terms, counts, self.most_pieces)

    def trainer(self, shared: Parameters) -> Trainer:
        def train(speech: Speech, _: object) -> Parameters:
            means, counts = self.mean_summaries(shared, [speech])
            linear, constant = two_covariance.speaker_terms(shared, means, self._trusted(counts))
            return {"linear": linear, "constant": constant, "pieces": counts}

        return train

    def stored_models(self, bank: Bank, speakers: Array) -> Array:
        linear, constant, counts = (
            bank.read(name, speakers) for name in ("linear", "constant", "pieces")
        )
        return two_covariance.models(linear, constant, self._trusted(counts), self.most_pieces)

    def _trusted(self, counts: Array) -> Array:
        trusted: Array = np.rint(counts).clip(1, self.most_pieces)
        return trusted
