"""Inter-session variability modelling (Vogt and Sridharan 2008), scored by cosine.

A piece's supervector is its speaker's plus U x, where the few columns of U span what changes
between recordings. U x is estimated and taken off; what is left is compared.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import BYTE, Array, blocks
from sidtool.corpus.seeds import generator
from sidtool.models.algebra import TINY, principal_axes, speaker_sums, unit
from sidtool.models.base import Bank, Parameters, Speech, Trainer
from sidtool.models.supervectors import BaumWelch, Supervectors
from sidtool.models.ubm import pieces
from sidtool.models.vectors import PIECE_BLOCK, VectorBackEnd
from sidtool.settings import constant, setting

SPEAKERS_PER_AXIS = 3
SMALL_COHORT, FULL_COHORT = 15, 115  # Speakers; between them, normalisation is phased in.
FEWEST_RIVALS = 6


@dataclass(frozen=True, kw_only=True)
class Isv(Supervectors, VectorBackEnd):
    name = "isv"

    relevance: float = setting(24.0, "Frames that move a mean half way to a speaker's.", least=0.01)
    rank: int = setting(20, "Most dimensions of the subspace.", least=1, most=1000)
    cohort_rank: int = setting(100, "Most axes of the cohort's covariance.", least=1, option=False)
    piece_relevance: float = constant(6.0, "The relevance factor of a single piece.")
    session_scale: float = constant(0.5, "Scales U down, or U x would absorb the speaker too.")
    levelling: float = constant(0.0, "From 0 to 1: how far to even out the mixtures' lengths.")
    levelling_floor: float = constant(0.3, "Keeps levelling from inflating an unused mixture.")
    cohort_floor: float = constant(2.0, "Weight of the variance outside the cohort's axes.")
    rival_strength: float = constant(0.5, "The power of the rivals' spread that divides a score.")
    least_rival_spread: float = constant(0.1, "The rivals' spread counts as at least this.")
    score_scale: float = constant(25.0, "Gives non-target scores a deviation near one.")

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        random = generator(seed, f"{self.name} {columns[-1]}")
        shared, statistics, owners = self.fit_statistics(population, random)
        learned = self.session_directions(statistics, owners, random) * self.session_scale
        shared["sessions"] = np.concatenate([learned, self.channel_directions(shared)])
        shared["session_products"] = _products(shared["sessions"])
        for block in blocks(len(owners), PIECE_BLOCK):
            some = BaumWelch(statistics.counts[block], statistics.sums[block])
            statistics.sums[block] = _compensated(shared, some).sums
        return shared | self._fit_cohort(statistics, owners, random)

    def session_directions(
        self, statistics: BaumWelch, owners: Array, random: "np.random.Generator"
    ) -> Array:
        """U (rank, mixtures, dimensions): the principal axes within speakers, then a step of EM."""
        counts = statistics.counts
        speakers = _pooled(statistics, owners).adapted_means(1)
        within = BaumWelch(counts, statistics.sums - counts[:, :, None] * speakers[owners])
        even = within.sums / np.sqrt(counts + self.piece_relevance)[:, :, None]
        axes = principal_axes(even.reshape(len(even), -1), self.rank, random)
        shape = (len(axes), *speakers.shape[1:])
        directions = axes.reshape(shape) / np.sqrt(2 * counts.mean(axis=0) + 1)[:, None]
        factors, precisions = _posterior(directions, _products(directions), within)
        moments = np.linalg.inv(precisions) + factors[:, :, None] * factors[:, None]
        weighted = (counts + 1e-3).T @ moments.reshape(len(counts), -1)
        crossed = (factors.T @ within.sums.reshape(len(counts), -1)).reshape(shape)
        solved = np.linalg.solve(weighted.reshape(-1, *moments.shape[1:]), crossed.swapaxes(0, 1))
        return np.ascontiguousarray(solved.swapaxes(0, 1))

    def summarise(self, shared: Parameters, pieces: Sequence[Array]) -> Array:
        statistics = _compensated(shared, self.statistics(shared, pieces))
        vectors = self._supervectors(statistics, self.piece_relevance)
        gains = shared["cohort_spreads"][1] / self._spread(shared, vectors)
        if "rivals" in shared:
            others = self.score_scale * np.sort(vectors @ shared["rivals"].T, axis=1)[:, :-1]
            strength = self.rival_strength * (1 - float(shared["cohort_strength"][0]))
            gains /= np.maximum(others.std(axis=1), self.least_rival_spread) ** strength
        summaries: Array = (vectors - shared["cohort_mean"]) * gains[:, None]
        return summaries

    def models(self, shared: Parameters, means: Array, counts: Array) -> Array:
        directions = unit(means + shared["cohort_mean"])
        directions *= self._gains(shared, directions)[:, None]
        return directions

    def trainer(self, shared: Parameters) -> Trainer:
        def train(speech: Speech, _: object) -> Parameters:
            each = self.statistics(shared, pieces(speech, self.piece_frames))
            pooled = _pooled(_compensated(shared, each), np.zeros(len(each.counts)))
            vector = self._supervectors(pooled, self.relevance)
            direction = np.rint(vector * (BYTE / (np.abs(vector).max() + TINY)))
            gain = self._gains(shared, unit(direction)) / (np.linalg.norm(direction) + TINY)
            return {"direction": direction.astype(np.int8), "gain": gain.astype(np.float32)}

        return train

    def stored_models(self, bank: Bank, speakers: Array) -> Array:
        models: Array = bank.read("direction", speakers) * bank.read("gain", speakers)[:, None]
        return models

    def _supervectors(self, statistics: BaumWelch, relevance: float) -> Array:
        """(pieces, mixtures × dimensions), at length one."""
        means = statistics.adapted_means(relevance)
        if self.levelling:  # A few common sounds would otherwise decide the whole cosine.
            lengths = np.sqrt(np.einsum("ijk,ijk->ij", means, means))
            means /= ((lengths + self.levelling_floor) ** self.levelling)[:, :, None]
        return unit(means.reshape(len(means), -1))

    def _fit_cohort(
        self, statistics: BaumWelch, owners: Array, random: "np.random.Generator"
    ) -> Parameters:
        """The mean and covariance of all pieces, which stand for a cohort in s-norm.

        They give the mean and variance of any vector's scores against the cohort, without keeping
        anybody's vectors. A few speakers are no such cohort, since each would be normalised by
        himself. Their own vectors are stored instead, as rivals of which the best can be left out.
        """
        models = self._supervectors(_pooled(statistics, owners), self.relevance)
        vectors = self._supervectors(statistics, self.piece_relevance)
        mean = vectors.mean(axis=0)
        rank = min(self.cohort_rank, max(1, len(models) // SPEAKERS_PER_AXIS))
        strength = np.interp(len(models), [SMALL_COHORT, FULL_COHORT], [0, 1])
        cohort = {
            "cohort_mean": mean * np.float32(strength),
            "cohort_axes": principal_axes(vectors - mean, rank, random),
            "cohort_strength": np.array([strength]),
        }
        if FEWEST_RIVALS <= len(models) < FULL_COHORT:
            cohort["rivals"] = models
        typical = [self._spread(cohort, some).mean() for some in (models, vectors)]
        return cohort | {"cohort_spreads": np.array(typical, np.float32)}

    def _gains(self, shared: Parameters, directions: Array) -> Array:
        gains: Array = shared["cohort_spreads"][0] / self._spread(shared, directions)
        return self.score_scale * gains

    def _spread(self, cohort: Parameters, vectors: Array) -> Array:
        """The deviation of each unit vector's scores on the cohort, raised to its strength."""
        axes = cohort["cohort_axes"]
        variances = ((vectors @ axes.T) ** 2).sum(axis=1) + self.cohort_floor / axes.shape[1]
        spreads: Array = variances ** (float(cohort["cohort_strength"][0]) / 2)
        return spreads


def _pooled(statistics: BaumWelch, owners: Array) -> BaumWelch:
    return BaumWelch(speaker_sums(statistics.counts, owners), speaker_sums(statistics.sums, owners))


def _products(directions: Array) -> Array:
    """(mixtures, rank²): each mixture's Uᵀ U."""
    each = directions.transpose(1, 0, 2)
    products: Array = each @ each.transpose(0, 2, 1)
    return products.reshape(len(each), -1)


def _posterior(directions: Array, products: Array, statistics: BaumWelch) -> tuple[Array, Array]:
    """The mean (pieces, rank) and precision of each piece's x, whose prior is N(0, I)."""
    rank = len(directions)
    precisions = (statistics.counts @ products).reshape(-1, rank, rank) + np.eye(rank, dtype="f4")
    evidence = statistics.sums.reshape(len(precisions), -1) @ directions.reshape(rank, -1).T
    return np.linalg.solve(precisions, evidence[:, :, None])[:, :, 0], precisions


def _compensated(shared: Parameters, statistics: BaumWelch) -> BaumWelch:
    """The statistics less each piece's U x."""
    directions = shared["sessions"]
    factors = _posterior(directions, shared["session_products"], statistics)[0]
    shifts = (factors @ directions.reshape(len(directions), -1)).reshape(statistics.sums.shape)
    return BaumWelch(statistics.counts, statistics.sums - statistics.counts[:, :, None] * shifts)
