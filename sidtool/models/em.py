"""The one EM loop, for diagonal Gaussian mixtures."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sidtool.arrays import Array
from sidtool.errors import SidtoolError
from sidtool.models.gaussian import Mixture, Statistics, expand
from sidtool.settings import Settings, setting

LEAST_VARIANCE = 1e-6  # For a dimension that does not vary at all.
LEAST_COUNT = 1e-6  # Frames; a mixture that has lost them all becomes negligible, not NaN.


@dataclass(frozen=True, kw_only=True)
class Em(Settings):
    """The settings of EM, for the back ends that use it to inherit."""

    mixtures: int = setting(32, "Gaussians in a mixture.", least=1, most=2048)
    iterations: int = setting(50, "Most EM iterations.", least=1)
    tolerance: float = setting(0.1, "Stop EM when a frame's log likelihood gains less.", least=0)
    variance_floor: float = setting(
        0.5, "Least variance, as a share of the training data's.", least=1e-4, most=1
    )
    frames_per_mixture: int = setting(
        20, "Use fewer mixtures where there are fewer frames than this for each.", least=2
    )

    def fit_mixture(self, frames: Array, random: "np.random.Generator") -> Mixture:
        """The maximum-likelihood mixture for (frames, dimensions)."""
        previous = -np.inf
        for mixture, log_likelihood in islice(self.steps(frames, random), self.iterations):  # noqa: B007
            if log_likelihood - previous < self.tolerance:
                break
            previous = log_likelihood
        return mixture

    def steps(
        self, frames: Array, random: "np.random.Generator"
    ) -> Iterator[tuple[Mixture, float]]:
        """Each iteration's new mixture, and the mean log likelihood under the one before."""
        count = min(self.mixtures, len(frames) // self.frames_per_mixture)
        if not count:
            raise SidtoolError(
                f"{len(frames)} frames, but one mixture needs {self.frames_per_mixture}; "
                "give more speech"
            )
        centre = frames.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = frames - centre
        expanded = expand(centred)
        variance = np.einsum("nd,nd->d", centred, centred).astype(np.float64) / len(frames)
        floor = np.maximum(self.variance_floor * variance, LEAST_VARIANCE)
        means = centred[random.choice(len(frames), count, replace=False)]
        variances = np.tile(np.maximum(variance, floor), (count, 1))
        mixture = Mixture(np.full(count, 1 / count), means, variances)
        while True:
            statistics = mixture.statistics(expanded)
            mixture = maximise(statistics, floor)
            restored = Mixture(mixture.weights, mixture.means + centre, mixture.variances)
            yield restored, statistics.log_likelihood / len(frames)


def maximise(statistics: Statistics, floor: Array) -> Mixture:
    """The M step, with a least variance for each dimension."""
    counts = np.maximum(statistics.counts, LEAST_COUNT)
    means = statistics.first / counts[:, None]
    variances = np.maximum(statistics.second / counts[:, None] - means * means, floor)
    return Mixture(counts / counts.sum(), means, variances)
