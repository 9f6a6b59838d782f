"""Cheap i-vector-like embeddings, scored by two-covariance PLDA (Ioffe 2006).

A piece's supervector is reduced by PCA, whitened within speakers and set to length one. In the
basis where both covariances are diagonal, the log likelihood ratio is a sum over dimensions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.seeds import generator
from sidtool.models.background import pieces
from sidtool.models.base import Bank, Parameters, Speech
from sidtool.models.em import Em
from sidtool.models.subspace import (
    Enroller,
    Offsets,
    Subspace,
    by_speaker,
    principal_axes,
    unit,
)
from sidtool.settings import inherited, setting

RELEVANCE = 16.0
PIECES_PER_AXIS = 2
WITHIN_SHRINKAGE, BETWEEN_SHRINKAGE = 0.4, 0.2  # Towards a multiple of the identity.
MOST_PIECES = 8  # More of a speaker's pieces are not independent, and add no certainty.
LEAST_VARIANCE = 1e-4


@dataclass(frozen=True, kw_only=True)
class Plda(Subspace):
    name = "plda"

    mixtures: int = inherited(Em, "mixtures", 16)
    rank: int = setting(200, "Most dimensions of the subspace.", least=1, most=1000)

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        random = generator(seed, f"{self.name} {columns[-1]}")
        shared, offsets, owners = self.fit_offsets(population, random)
        vectors = offsets.means(RELEVANCE)
        mean = vectors.mean(axis=0)
        vectors -= mean
        rank = min(self.rank, max(1, len(owners) // PIECES_PER_AXIS))
        axes = unit(principal_axes(vectors, rank, random))
        reduced = vectors @ axes.T
        within = _scatter(reduced, owners)[1]
        within += WITHIN_SHRINKAGE * (np.diag(within).mean() * np.eye(len(axes)) - within)
        adaptation = (offsets.counts / (offsets.counts + RELEVANCE)).mean(axis=0)
        channels = self.channel_directions(shared) * adaptation[:, None]
        channels = channels.reshape(len(channels), -1) @ axes.T
        whitener = np.linalg.inv(np.linalg.cholesky(within + channels.T @ channels)).T
        centres, within = _scatter(unit(reduced @ whitener), owners)
        noise = np.diag(within).mean()
        between, rotation = np.linalg.eigh(centres.T @ centres / len(centres) / noise)
        between = np.maximum(between - len(centres) / len(owners), LEAST_VARIANCE)
        between += BETWEEN_SHRINKAGE * (between.mean() - between)
        return shared | {
            "mean": mean,
            "projection": (axes.T @ (whitener @ rotation).astype(np.float32)),
            "length": np.array([noise**-0.5], np.float32),
            "between": between.astype(np.float32),
        }

    def enroller(self, shared: Parameters) -> Enroller:
        measure = self.measurer(shared)

        def enroll(speech: Speech, earlier: Parameters | None) -> Parameters:
            vectors = np.concatenate([_vectors(shared, part) for part in measure(pieces(speech))])
            total, count = vectors.sum(axis=0, keepdims=True), np.array([len(vectors)])
            if earlier is not None:
                shrink, variance = _predictive(shared["between"], earlier["pieces"])
                total += earlier["linear"] * variance / shrink * earlier["pieces"]
                count += earlier["pieces"]
            shrink, variance = _predictive(shared["between"], count)
            centre = total / count * shrink
            constant = centre**2 / variance + np.log(variance / (1 + shared["between"]))
            return {
                "linear": (centre / variance).astype(np.float32),
                "constant": -0.5 * constant.sum(axis=1).astype(np.float32),
                "pieces": count,
            }

        return enroll

    def embed(self, shared: Parameters, offsets: Offsets) -> Array:
        """Each vector, then its quadratic term for a speaker of 1, 2, … `MOST_PIECES` pieces."""
        vectors, between = _vectors(shared, offsets), shared["between"]
        variance = _predictive(between, np.arange(1, MOST_PIECES + 1))[1]
        quadratic = 0.5 * vectors**2 @ (1 / (1 + between) - 1 / variance).T
        return np.hstack([vectors, quadratic], dtype=np.float32)

    def comparer(self, shared: Parameters, bank: Bank, speakers: Array) -> Callable[[Array], Array]:
        linear, constant, count = (bank.read(n, speakers) for n in ("linear", "constant", "pieces"))
        rank = linear.shape[1]
        quadratic = rank - 1 + count.clip(1, MOST_PIECES)
        return lambda embedded: embedded[:, :rank] @ linear.T + embedded[:, quadratic] + constant


def _vectors(shared: Parameters, offsets: Offsets) -> Array:
    """(pieces, rank), with unit variance within a speaker."""
    reduced = (offsets.means(RELEVANCE) - shared["mean"]) @ shared["projection"]
    vectors: Array = unit(reduced) * shared["length"]
    return vectors


def _predictive(between: Array, count: Array) -> tuple[Array, Array]:
    """Given `count` pieces: the trust in their mean, and the variance of the speaker's next."""
    trusted = count.clip(1, MOST_PIECES)[:, None]
    uncertainty = between / (trusted * between + 1)
    return trusted * uncertainty, 1 + uncertainty


def _scatter(vectors: Array, owners: Array) -> tuple[Array, Array]:
    """Each speaker's mean, and the covariance round those means."""
    centres = by_speaker(vectors, owners) / np.bincount(owners)[:, None]
    residuals = vectors - centres[owners]
    within = residuals.T @ residuals / max(1, len(vectors) - len(centres))
    return centres, within + LEAST_VARIANCE * np.eye(len(within))
