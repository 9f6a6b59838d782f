"""Groups found in the data, of which a trial searches all that are plausible.

A group is one Gaussian with a full covariance.
"""

from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.seeds import generator
from sidtool.decision.groups import Detector, DetectorInput, Groups
from sidtool.decision.scatter import Gaussians, scatter
from sidtool.models.em import LEAST_VARIANCE
from sidtool.settings import setting

MOST_ITERATIONS = 20


@dataclass(frozen=True, kw_only=True)
class Clusters(Detector):
    name = "clusters"

    clusters: int = setting(128, "Most groups to make.", least=1)
    share: float = setting(0.3, "Share of the speakers that a trial may search.", least=0, most=1)
    least_speakers: int = setting(10, "Speakers that it may search, whatever the share.", least=1)

    def fit(self, enrollment: DetectorInput, *, seed: int, jobs: int | None) -> Groups:
        speakers = _regularised(scatter(enrollment.speakers))
        members, centres = k_means(speakers, self.clusters, generator(seed, self.name))
        gaussians = Gaussians.of(centres)
        return Groups(
            [f"c{number:0{len(str(len(centres)))}}" for number in range(1, len(centres) + 1)],
            members,
            lambda trials: gaussians.log_likelihoods(scatter(trials)),
            budget=max(self.least_speakers, int(self.share * len(members))),
        )


def k_means(moments: Array, count: int, random: "np.random.Generator") -> tuple[Array, Array]:
    """Each speaker's group and each group's moments; the distance is Kullback-Leibler's."""
    centres = moments[random.permutation(len(moments))[:count]]
    members = np.empty(0, int)
    for _ in range(MOST_ITERATIONS):
        nearest = Gaussians.of(centres).log_likelihoods(moments).argmax(axis=1)
        if np.array_equal(nearest, members):
            break
        used, members = np.unique(nearest, return_inverse=True)
        centres = np.array([moments[members == group].mean(axis=0) for group in range(len(used))])
    return members, centres


def _regularised(scatters: Array) -> Array:
    """Each speaker's moments, smoothed with the population's so that they can be inverted."""
    size = scatters.shape[1]
    everyone = scatters.sum(axis=0) / scatters[:, -1, -1].sum()
    scatters += size * everyone
    scatters /= scatters[:, -1:, -1:].copy()
    dimensions = np.arange(size - 1)
    scatters[:, dimensions, dimensions] += LEAST_VARIANCE
    return scatters
