"""The numerical parts against known answers."""

import numpy as np
import pytest

from sidtool.decision.delta import best_delta
from sidtool.decision.fusion import learn_weighting
from sidtool.decision.threshold import threshold_at, threshold_curve
from sidtool.models.base import Bank
from sidtool.models.isv import Isv
from sidtool.models.map import Map
from sidtool.models.plda import Plda, _vectors
from sidtool.models.subspace import principal_axes

COLUMNS = [f"c{n}" for n in range(10)]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def population(random, speakers=12, utterances=4):
    centres = 0.5 * random.normal(size=(speakers, 1, 1, len(COLUMNS)))
    noise = random.normal(size=(speakers, utterances, 200, len(COLUMNS)))
    return [list(speech) for speech in (centres + noise).astype(np.float32)]


def trained(back_end, speakers):
    shared = back_end.fit_shared(speakers, columns=COLUMNS, seed=0, jobs=1)
    bank = Bank.of([back_end.trainer(shared)(speech, None) for speech in speakers])
    return shared, back_end.scorer(shared, bank)


def test_learned_weights_give_the_true_likelihood_ratio(random):
    shift = np.array([2.0, 1.0, 0.0])  # Between unit Gaussians, the ratio is linear.
    weighting = learn_weighting(
        random.normal(size=(8000, 3)) + shift, random.normal(size=(40000, 3))
    )
    assert weighting.weights == pytest.approx(shift, abs=0.1)
    assert weighting.offset == pytest.approx(-shift @ shift / 2, abs=0.15)


def test_weights_stay_finite_without_errors(random):
    weighting = learn_weighting(random.normal(size=(20, 2)) + 50, random.normal(size=(200, 2)))
    assert 0 < weighting(np.array([50, 50])) < 15 and -15 < weighting(np.zeros(2)) < 0


@pytest.mark.parametrize(("percent", "enrolled"), [(5, 50), (30, 50), (1, 50), (5, 1000), (5, 2)])
def test_one_curve_gives_the_rate_at_any_population(random, percent, enrolled):
    best = random.exponential(size=(20000, 50)).max(axis=1)
    curve = threshold_curve(best, candidates=50, strangers=10**6)
    threshold = threshold_at(curve, false_accept=percent, enrolled=enrolled)
    assert 100 * (1 - (1 - np.exp(-threshold)) ** enrolled) == pytest.approx(percent, rel=0.25)


def test_best_delta():
    margins = np.array([1.0, 2, 4, 6, 8, 20])
    assert best_delta(margins, np.array([1, -1, 1, 1, 0, -1])) == 13
    assert best_delta(margins, np.array([-1, 1, 0, 0, 0, 0])) == 0
    assert best_delta(margins, np.array([0, 0, 0, 0, 0, 1])) == np.inf


def test_principal_axes_match_the_svd(random):
    rows = (random.normal(size=(300, 80)) * 0.8 ** np.arange(80)).astype(np.float32)
    _, values, axes = np.linalg.svd(rows, full_matrices=False)
    expected = values[:5, None] * axes[:5] / np.sqrt(300)
    assert np.abs(principal_axes(rows, 5, random)) == pytest.approx(np.abs(expected), abs=1e-3)


def test_map_with_one_mixture_is_a_ratio_of_two_gaussians(random):
    speakers, back_end = population(random), Map(mixtures=1, delta_columns=0)
    shared, scorer = trained(back_end, speakers)
    own, test = (back_end.frames(shared, np.concatenate(speakers[i])) for i in (0, 1))
    mean = (own.sum(axis=0) + 16 * shared["means"]) / (len(own) + 16)
    ratios = ((test - shared["means"]) ** 2 - (test - mean) ** 2) / shared["variances"] / 2
    assert scorer([speakers[1]], None)[0, 0] == pytest.approx(ratios.sum(axis=1).mean(), abs=1e-4)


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
