"""Inter-session variability modelling (Vogt and Sridharan 2008), scored by cosine.

A piece's offsets from the background model are its speaker's plus U x, where the few columns of U
span what changes between recordings. U x is estimated and taken off; what is left is compared.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array, blocks
from sidtool.corpus.seeds import generator
from sidtool.models.background import pieces
from sidtool.models.base import Bank, Parameters, Speech
from sidtool.models.subspace import (
    PIECE_BLOCK,
    TINY,
    Enroller,
    Offsets,
    Subspace,
    by_speaker,
    principal_axes,
    unit,
)
from sidtool.settings import setting

PIECE_RELEVANCE = 6.0
SESSION_SCALE = 0.5  # Of the learned U: a piece's offsets hold its speaker's too, who must stay.
COHORT_RANK = 100
SPEAKERS_PER_AXIS = 3
COHORT_FLOOR = 2.0  # The weight of the variance that lies outside the cohort's axes.
SMALL_COHORT, FULL_COHORT = 15, 115  # Speakers; between them, normalisation is phased in.
FEWEST_RIVALS = 6
RIVAL_STRENGTH = 0.5  # The power of their spread that divides a score; a full one is too noisy.
LEAST_RIVAL_SPREAD = 0.1
SCORE_SCALE = 25.0  # Gives impostors' scores a standard deviation near one.
BYTE = 127


@dataclass(frozen=True, kw_only=True)
class Isv(Subspace):
    name = "isv"

    relevance: float = setting(24.0, "Frames that move a mean half way to a speaker's.", least=0.01)
    rank: int = setting(20, "Most dimensions of the subspace.", least=1, most=1000)

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        random = generator(seed, f"{self.name} {columns[-1]}")
        shared, offsets, owners = self.fit_offsets(population, random)
        learned = SESSION_SCALE * _session_directions(offsets, owners, self.rank, random)
        shared["sessions"] = np.concatenate([learned, self.channel_directions(shared)])
        shared["session_products"] = _products(shared["sessions"])
        for block in blocks(len(owners), PIECE_BLOCK):
            some = Offsets(offsets.counts[block], offsets.sums[block])
            offsets.sums[block] = _compensated(shared, some).sums
        return shared | self._fit_cohort(offsets, owners, random)

    def _fit_cohort(
        self, offsets: Offsets, owners: Array, random: "np.random.Generator"
    ) -> Parameters:
        """The mean and covariance of all pieces, which stand for a cohort in s-norm.

        They give the mean and variance of any vector's scores against the cohort, without keeping
        anybody's vectors. A few speakers are no such cohort, since each would be normalised by
        himself. Their own vectors are stored instead, as rivals of which the best can be left out.
        """
        speakers = Offsets(by_speaker(offsets.counts, owners), by_speaker(offsets.sums, owners))
        models, vectors = unit(speakers.means(self.relevance)), unit(offsets.means(PIECE_RELEVANCE))
        mean = vectors.mean(axis=0)
        rank = min(COHORT_RANK, max(1, len(models) // SPEAKERS_PER_AXIS))
        axes = principal_axes(vectors - mean, rank, random)
        strength = np.interp(len(models), [SMALL_COHORT, FULL_COHORT], [0, 1])
        cohort = {
            "cohort_mean": mean * np.float32(strength),
            "cohort_axes": axes,
            "cohort_strength": np.array([strength]),
        }
        if FEWEST_RIVALS <= len(models) < FULL_COHORT:
            cohort["rivals"] = models
        typical = [_spread(cohort, some).mean() for some in (models, vectors)]
        return cohort | {"cohort_spreads": np.array(typical, np.float32)}

    def enroller(self, shared: Parameters) -> Enroller:
        measure = self.measurer(shared)

        def enroll(speech: Speech, earlier: Parameters | None) -> Parameters:
            parts = [_compensated(shared, part) for part in measure(pieces(speech))]
            counts = np.sum([part.counts.sum(axis=0) for part in parts], axis=0)
            sums = np.sum([part.sums.sum(axis=0) for part in parts], axis=0)
            if earlier is not None:
                means = (earlier["direction"] * earlier["step"]).reshape(sums.shape)
                sums += means * (earlier["counts"].T + self.relevance)
                counts += earlier["counts"][0]
            means = Offsets(counts[None], sums[None]).means(self.relevance)
            step = np.abs(means).max(axis=1) / BYTE + np.float32(TINY)
            direction = np.rint(means / step)
            gain = SCORE_SCALE * shared["cohort_spreads"][0] / _spread(shared, unit(direction))
            gain /= np.linalg.norm(direction) + TINY
            return {
                "direction": direction.astype(np.int8),
                "gain": gain.astype(np.float32),
                "step": step,
                "counts": counts[None],
            }

        return enroll

    def embed(self, shared: Parameters, offsets: Offsets) -> Array:
        vectors = unit(_compensated(shared, offsets).means(PIECE_RELEVANCE))
        gains = shared["cohort_spreads"][1] / _spread(shared, vectors)
        if "rivals" in shared:
            others = SCORE_SCALE * np.sort(vectors @ shared["rivals"].T, axis=1)[:, :-1]
            strength = RIVAL_STRENGTH * (1 - float(shared["cohort_strength"][0]))
            gains /= np.maximum(others.std(axis=1), LEAST_RIVAL_SPREAD) ** strength
        embedded: Array = (vectors - shared["cohort_mean"]) * gains[:, None]
        return embedded

    def comparer(self, shared: Parameters, bank: Bank, speakers: Array) -> Callable[[Array], Array]:
        models = bank.read("direction", speakers) * bank.read("gain", speakers)[:, None]
        return lambda embedded: embedded @ models.T


def _spread(cohort: Parameters, vectors: Array) -> Array:
    """The standard deviation of each unit vector's scores on the cohort, raised to its strength."""
    axes = cohort["cohort_axes"]
    variances = ((vectors @ axes.T) ** 2).sum(axis=1) + COHORT_FLOOR / axes.shape[1]
    spreads: Array = variances ** (float(cohort["cohort_strength"][0]) / 2)
    return spreads


def _products(directions: Array) -> Array:
    """(mixtures, rank²): each mixture's Uᵀ U."""
    each = directions.transpose(1, 0, 2)
    products: Array = each @ each.transpose(0, 2, 1)
    return products.reshape(len(each), -1)


def _posterior(directions: Array, products: Array, offsets: Offsets) -> tuple[Array, Array]:
    """The mean (pieces, rank) and precision of each piece's x, whose prior is N(0, I)."""
    rank = len(directions)
    precisions = (offsets.counts @ products).reshape(-1, rank, rank) + np.eye(rank, dtype="f4")
    evidence = offsets.sums.reshape(len(precisions), -1) @ directions.reshape(rank, -1).T
    return np.linalg.solve(precisions, evidence[:, :, None])[:, :, 0], precisions


def _compensated(shared: Parameters, offsets: Offsets) -> Offsets:
    """The offsets less each piece's U x."""
    directions = shared["sessions"]
    factors = _posterior(directions, shared["session_products"], offsets)[0]
    shifts = (factors @ directions.reshape(len(directions), -1)).reshape(offsets.sums.shape)
    return Offsets(offsets.counts, offsets.sums - offsets.counts[:, :, None] * shifts)


def _session_directions(
    offsets: Offsets, owners: Array, rank: int, random: "np.random.Generator"
) -> Array:
    """U (rank, mixtures, dimensions): the principal axes within speakers, then a step of EM."""
    counts = offsets.counts
    speakers = by_speaker(offsets.sums, owners) / (by_speaker(counts, owners) + 1)[:, :, None]
    within = Offsets(counts, offsets.sums - counts[:, :, None] * speakers[owners])
    even = within.sums / np.sqrt(counts + PIECE_RELEVANCE)[:, :, None]
    axes = principal_axes(even.reshape(len(even), -1), rank, random)
    shape = (len(axes), *speakers.shape[1:])
    directions = axes.reshape(shape) / np.sqrt(2 * counts.mean(axis=0) + 1)[:, None]
    factors, precisions = _posterior(directions, _products(directions), within)
    moments = np.linalg.inv(precisions) + factors[:, :, None] * factors[:, None]
    weighted = ((counts + 1e-3).T @ moments.reshape(len(counts), -1)).reshape(
        -1, *moments.shape[1:]
    )
    crossed = (factors.T @ within.sums.reshape(len(counts), -1)).reshape(shape)
    solved = np.linalg.solve(weighted, crossed.transpose(1, 0, 2))
    return np.ascontiguousarray(solved.transpose(1, 0, 2))
