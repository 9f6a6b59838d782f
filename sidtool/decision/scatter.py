"""Full-covariance Gaussians, scored from scatter matrices.

A likelihood depends on speech only through the sum of zzᵀ over its frames, for z = [x, 1]. Once
that is taken, the cost of scoring does not depend on the number of frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.models.base import Speech


@dataclass(frozen=True)
class Gaussians:
    """Full-covariance Gaussians. A log likelihood is a dot product with a scatter matrix."""

    weights: Array  # (gaussians, (dimensions + 1)²)

    @classmethod
    def of(cls, moments: Array) -> "Gaussians":
        """From each Gaussian's moments M = E[zzᵀ].

        zᵀM⁻¹z is 1 plus the squared Mahalanobis distance, and M has the covariance's determinant.
        """
        weights = np.linalg.inv(moments)
        dimensions = moments.shape[1] - 1
        weights[:, -1, -1] += np.linalg.slogdet(moments)[1] + dimensions * np.log(2 * np.pi) - 1
        return cls(-0.5 * weights.reshape(len(moments), -1))

    def log_likelihoods(self, scatters: Array) -> Array:
        """(trials, gaussians), summed over the frames of each `scatter`."""
        likelihoods: Array = scatters.reshape(len(scatters), -1) @ self.weights.T
        return likelihoods


def scatter(trials: Sequence[Speech]) -> Array:
    """float64 (trials, dimensions + 1, dimensions + 1): Σ zzᵀ, whose last value counts frames."""
    matrices = []
    for speech in trials:
        extended = np.ones((sum(map(len, speech)), speech[0].shape[1] + 1))
        np.concatenate(speech, out=extended[:, :-1])
        matrices.append(extended.T @ extended)
    return np.array(matrices)
