"""The one Gaussian kernel: diagonal mixtures as a matrix product with [x, x², 1].

Arrays of densities have the frames along their last axis, so that sums over mixtures add whole
rows. float32 loses digits when means are far from zero: centre the frames first.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidtool.arrays import Array, blocks

NO_DENSITY = -1e30  # The log density of an absent mixture; finite, so that products stay so.
LEAST_LOG_POSTERIOR = -60.0  # Smaller posteriors are subnormal numbers in products, and slow.
BLOCK_VALUES = 1 << 16  # Densities computed at once: small enough to stay in cache.


def expand(frames: Array) -> Array:
    """float32 (frames, 2 dimensions + 1) of [x, x², 1]."""
    count, dimensions = frames.shape
    expanded = np.empty((count, 2 * dimensions + 1), np.float32)
    expanded[:, :dimensions] = frames
    expanded[:, dimensions:-1] = frames * frames
    expanded[:, -1] = 1
    return expanded


@dataclass(frozen=True)
class Statistics:
    """Sufficient statistics, which add: posterior-weighted sums of [x, x², 1] for each mixture."""

    sums: Array  # (mixtures, 2 dimensions + 1)
    log_likelihood: float

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.sums + other.sums, self.log_likelihood + other.log_likelihood)

    @property
    def counts(self) -> Array:
        return self.sums[:, -1]

    @property
    def first(self) -> Array:
        return self.sums[:, : self.sums.shape[1] // 2]

    @property
    def second(self) -> Array:
        return self.sums[:, self.sums.shape[1] // 2 : -1]


@dataclass(frozen=True)
class Mixture:
    """Weights (mixtures,), means and variances (mixtures, dimensions) (Lerato eqs. 2.28, 2.29)."""

    weights: Array
    means: Array
    variances: Array

    @cached_property
    def peaks(self) -> Array:
        """Each weighted component's log density at its own mean."""
        peaks: Array = np.log(self.weights) - 0.5 * np.log(2 * np.pi * self.variances).sum(axis=1)
        return peaks

    @cached_property
    def projection(self) -> Array:
        """float32 (mixtures, 2 dimensions + 1): times `expand(x).T`, the log weighted densities."""
        scaled = self.means / self.variances
        constant = self.peaks - 0.5 * (scaled * self.means).sum(axis=1)
        parts = [scaled, -0.5 / self.variances, constant[:, None]]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def posteriors(self, expanded: Array) -> tuple[Array, Array]:
        """Each mixture's posterior (mixtures, frames), and each frame's log likelihood."""
        densities = self.projection @ expanded.T
        return densities, normalise(densities)

    def statistics(self, expanded: Array) -> Statistics:
        """The E step, over any number of frames."""
        sums, log_likelihood = np.zeros(self.projection.shape), 0.0
        for block in blocks(len(expanded), max(256, BLOCK_VALUES // len(self.weights))):
            posteriors, likelihoods = self.posteriors(expanded[block])
            sums += posteriors @ expanded[block]
            log_likelihood += float(likelihoods.sum(dtype=np.float64))
        return Statistics(sums, log_likelihood)


def normalise(densities: Array) -> Array:
    """Turn log densities (…, mixtures, frames) into posteriors in place; give their log-sum-exp."""
    peak = densities.max(axis=-2, keepdims=True)
    densities -= peak
    densities.clip(LEAST_LOG_POSTERIOR, 0, out=densities)  # Three times as fast as `maximum`.
    np.exp(densities, out=densities)
    total = densities.sum(axis=-2, keepdims=True)
    densities *= 1 / total
    likelihoods: Array = (np.log(total) + peak)[..., 0, :]
    return likelihoods
