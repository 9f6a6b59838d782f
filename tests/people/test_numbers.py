"""The numerical parts against known answers."""

import numpy as np
import pytest

from sidtool.decision.threshold import threshold_at, threshold_curve
from sidtool.models.isv import Isv
from sidtool.models.plda import Plda, _vectors
from sidtool.models.subspace import principal_axes
from tests.models.population import COLUMNS, population, trained


@pytest.mark.parametrize(("percent", "enrolled"), [(5, 50), (30, 50), (1, 50), (5, 1000), (5, 2)])
def test_one_curve_gives_the_rate_at_any_population(random, percent, enrolled):
    best = random.exponential(size=(20000, 50)).max(axis=1)
    curve = threshold_curve(best, candidates=50, strangers=10**6)
    threshold = threshold_at(curve, false_accept=percent, enrolled=enrolled)
    assert 100 * (1 - (1 - np.exp(-threshold)) ** enrolled) == pytest.approx(percent, rel=0.25)


def test_principal_axes_match_the_svd(random):
    rows = (random.normal(size=(300, 80)) * 0.8 ** np.arange(80)).astype(np.float32)
    _, values, axes = np.linalg.svd(rows, full_matrices=False)
    expected = values[:5, None] * axes[:5] / np.sqrt(300)
    assert np.abs(principal_axes(rows, 5, random)) == pytest.approx(np.abs(expected), abs=1e-3)


def test_plda_is_the_ratio_of_joint_densities(random):
    from scipy.stats import multivariate_normal

    speakers, back_end = population(random), Plda(mixtures=2, rank=6)
    shared, scorer = trained(back_end, speakers)
    [offsets] = back_end.measurer(shared)([*speakers[0], speakers[1][0]])

    def density(values, between):
        return multivariate_normal(cov=np.eye(len(values)) + between).logpdf(values)

    expected = sum(
        density(values, between) - density(values[:-1], between) - density(values[-1:], between)
        for values, between in zip(_vectors(shared, offsets).T, shared["between"], strict=True)
    )
    assert scorer([speakers[1][:1]], None)[0, 0] == pytest.approx(expected, abs=1e-2)


def test_isv_ignores_a_channel_that_enrollment_never_showed(random):
    speakers = population(random, utterances=5)
    channels = np.zeros((len(speakers), len(COLUMNS)), np.float32)
    channels[:, :3] = random.normal(size=(len(speakers), 3))
    trials = [[speech[4] + channel] for speech, channel in zip(speakers, channels, strict=True)]
    own = []
    for prior in (0, 1):
        back_end = Isv(mixtures=4, rank=1, delta_columns=0, channel_prior=prior)
        scorer = trained(back_end, [speech[:4] for speech in speakers])[1]
        own.append(np.diag(scorer(trials, None)).mean())
    assert own[1] > 1.1 * own[0]
