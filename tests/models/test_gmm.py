from itertools import islice

import numpy as np
import pytest

from sidtool.corpus.seeds import generator
from sidtool.errors import SidtoolError
from sidtool.models.base import Bank
from sidtool.models.gaussian import Mixture, expand
from sidtool.models.gmm import Gmm
from tests.models.mixtures import draw, random_model, reference


@pytest.mark.parametrize(
    ("offset", "scale"), [(0, 1), (0, 30), (5000, 1)], ids=["plain", "outliers", "far"]
)
def test_likelihoods_equal_scikit_learns(offset, scale):
    random = np.random.default_rng(0)
    models = [random_model(random, mixtures, offset=offset) for mixtures in [32, 3, 1] * 4]
    trials = [
        [random.normal(offset, scale, (n, 30)).astype("f4") for n in lengths]
        for lengths in ([1], [700, 900], [50])
    ]
    expected = [
        [reference(m).score_samples(np.concatenate(t, dtype=float)).sum() for m in models]
        for t in trials
    ]
    scorer = Gmm().scorer({}, Bank.of(models))
    np.testing.assert_allclose(scorer(trials, None), expected, rtol=2e-6)
    np.testing.assert_allclose(
        scorer(trials, np.array([7, 2])), np.array(expected)[:, [7, 2]], rtol=2e-6
    )


def test_statistics_equal_scikit_learns_and_add():
    random = np.random.default_rng(1)
    model = random_model(random, 8, 5)
    frames = draw(random, model, 20_000)
    posteriors, mixture = reference(model).predict_proba(frames.astype(float)), Mixture(**model)
    found = mixture.statistics(expand(frames[:300])) + mixture.statistics(expand(frames[300:]))
    np.testing.assert_allclose(found.counts, posteriors.sum(0), rtol=1e-4)
    np.testing.assert_allclose(found.first, posteriors.T @ frames, atol=0.05)
    np.testing.assert_allclose(found.second, posteriors.T @ frames**2, rtol=1e-4)


@pytest.mark.parametrize("floor", [1e-3, 0.5])
def test_likelihood_never_falls(floor):
    random = np.random.default_rng(2)
    frames = draw(random, random_model(random, 8, 10, spread=2), 2000)
    history = [value for _, value in islice(Gmm(variance_floor=floor).steps(frames, random), 25)]
    assert np.diff(history).min() > -1e-4 and history[-1] > history[0] + 1


def test_em_recovers_a_known_mixture():
    random = np.random.default_rng(3)
    frames = np.concatenate([random.normal(97, 0.5, (3000, 2)), random.normal(103, 1, (1000, 2))])
    back_end = Gmm(mixtures=2, variance_floor=1e-3, tolerance=0)
    mixture = back_end.fit_mixture(frames.astype("f4"), random)
    order = np.argsort(mixture.means[:, 0])
    np.testing.assert_allclose(mixture.weights[order], [0.75, 0.25], atol=0.01)
    np.testing.assert_allclose(mixture.means[order], [[97, 97], [103, 103]], atol=0.1)
    np.testing.assert_allclose(mixture.variances[order], [[0.25, 0.25], [1, 1]], rtol=0.15)


def test_scant_or_constant_speech_makes_no_model_that_wins():
    random = np.random.default_rng(4)
    voices = [random_model(random, 8) for _ in range(3)]
    speech = [draw(random, voices[0], 2000), draw(random, voices[1], 2000)]
    speech += [draw(random, voices[2], 45), np.zeros((700, 30), "f4")]
    fit = Gmm().trainer({})
    bank = Bank.of([fit([frames], generator(0, "x")) for frames in speech])
    assert bank.counts.tolist() == [32, 32, 2, 32]
    scores = Gmm().scorer({}, bank)([[draw(random, voice, 100)] for voice in voices], None)
    assert np.isfinite(scores).all() and scores.argmax(axis=1).tolist() == [0, 1, 2]
    with pytest.raises(SidtoolError, match="19 frames, but one mixture needs 20"):
        fit([speech[0][:19]], random)
