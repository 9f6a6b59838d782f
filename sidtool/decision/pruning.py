"""Short lists for GMM scoring, from two cheap estimates of each speaker's score.

One estimate scores all of a trial's frames, but with a single full-covariance Gaussian in place of
the speaker's mixture. The other scores the mixture itself, but on a sample of the frames.
"""

from collections.abc import Sequence

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.scatter import Gaussians, scatter
from sidtool.models.base import Speech
from sidtool.models.gaussian import Mixture
from sidtool.models.likelihood import Likelihoods

MOST_DIMENSIONS = 40  # The single Gaussians use only the first ones, since they grow as the square.
SCREENED_SHARE, FEWEST_SCREENED = 0.3, 100  # The speakers who are scored on the sample.
TAIL = 0.1  # If a contender is in this last share of the screened speakers, more are screened.
FEWEST_FRAMES, FRAME_SHARE = 32, 0.15  # The size of the sample.
LANES = 8  # A matrix product takes so many frames at once, and as long over fewer.
MARGIN = 5.0  # A speaker who trails by this many standard errors is dropped.
MANY, LATER_MARGIN = 16, 4.0  # If more speakers remain, further samples narrow them down.
SPARE = 2  # Kept in any case, beyond those wanted.


class Pruner:
    """Gives each trial the speakers who may be among its `best` under `scorer`."""

    def __init__(self, scorer: Likelihoods, *, best: int = 2) -> None:
        self.scorer, self.best = scorer, best
        self.centre = scorer.centre[:MOST_DIMENSIONS]
        weights = np.empty((len(scorer.counts), (len(self.centre) + 1) ** 2))
        for block, rows, present in scorer.mixtures():
            weights[block] = Gaussians.of(_moments(rows, present)).weights
        self.gaussians = Gaussians(weights)

    def __call__(self, trials: Sequence[Speech]) -> list[Array]:
        lists = [np.arange(len(self.scorer.counts))] * len(trials)
        long = [i for i, trial in enumerate(trials) if sum(map(len, trial)) > FEWEST_FRAMES]
        if long and len(self.scorer.counts) > self.best + SPARE:
            frames = [np.concatenate(trials[i]) for i in long]
            scatters = scatter([[each[:, :MOST_DIMENSIONS] - self.centre] for each in frames])
            rough = self.gaussians.log_likelihoods(scatters)
            for i, each, row in zip(long, frames, rough, strict=True):
                lists[i] = self._short_list(each, row / len(each))
        return lists

    def _short_list(self, frames: Array, rough: Array) -> Array:
        """`rough` is each speaker's mean log likelihood under the single Gaussian."""
        count = max(FEWEST_FRAMES, LANES * round(FRAME_SHARE * len(frames) / LANES))
        sample = _sample(frames, count, 1 / 4)
        order = np.argsort(-rough)
        screened = max(FEWEST_SCREENED, int(SCREENED_SHARE * len(order)), 4 * self.best)
        sampled = np.empty(0)
        while True:
            more = self.scorer([[sample]], order[len(sampled) : screened])[0]
            sampled = np.concatenate([sampled, more])
            kept = _contenders(count * rough[order[:screened]], sampled, self.best, MARGIN)
            if screened >= len(order) or kept[-1] < (1 - TAIL) * screened:
                break
            screened += screened // 2
        speakers, sampled = order[kept], sampled[kept]
        for many, size, offset in ((MANY, count, 3 / 4), (4 * MANY, 2 * count, 0)):
            if len(speakers) <= many or len(frames) < 2 * size:
                break
            # As many frames again, half way between those that have been scored.
            again = self.scorer([[_sample(frames, size, offset)]], speakers)[0]
            kept = _contenders(sampled, again, self.best, LATER_MARGIN)
            speakers, sampled = speakers[kept], (sampled + again)[kept]
        return np.sort(speakers)


def _sample(frames: Array, count: int, offset: float) -> Array:
    """One frame from each of `count` equal parts of `frames`, `offset` of the way through it."""
    sample: Array = frames[((np.arange(count) + offset) * len(frames) / count).astype(np.intp)]
    return sample


def _contenders(first: Array, second: Array, best: int, margin: float) -> Array:
    """The positions at which the mean of two estimates is within `margin` of the `best`-th.

    If their errors are independent, their sum and their difference have the same standard error.
    So the spread of the difference measures it, whatever the features and the population are.
    """
    sums, differences = first + second, first - second
    differences -= differences.sum() / len(differences)
    error = np.sqrt(differences @ differences / (len(differences) - 1))
    ordered = np.sort(sums)
    return np.flatnonzero(sums >= min(ordered[-best] - margin * error, ordered[-best - SPARE]))


def _moments(rows: Mixture, present: Array) -> Array:
    """E[zzᵀ] for z = [x, 1] under each speaker's mixture, from `Likelihoods.mixtures`."""
    size = min(rows.means.shape[1], MOST_DIMENSIONS) + 1
    means, variances = np.ones((*present.shape, size)), np.zeros((*present.shape, size))
    weights = np.zeros((len(present), 1, present.shape[1]))
    means[present, :-1] = rows.means[:, :MOST_DIMENSIONS]
    variances[present, :-1] = rows.variances[:, :MOST_DIMENSIONS]
    weights[:, 0][present] = rows.weights
    moments: Array = (means.mT * weights) @ means
    moments[:, range(size), range(size)] += (weights @ variances)[:, 0]
    return moments
