"""Pruned search keeps the exact search's best speakers."""

import numpy as np
import pytest

from sidtool.decision.pruning import Pruner
from sidtool.decision.ranking import search
from sidtool.models.base import Bank
from sidtool.models.gmm import Gmm
from tests.models.mixtures import draw, random_model


@pytest.mark.parametrize("best", [2, 5])
def test_pruning_drops_most_speakers_and_keeps_the_best(best):
    random = np.random.default_rng(5)
    models = [random_model(random, 8, spread=0.6) for _ in range(200)]
    scorer = Gmm().scorer({}, Bank.of(models))
    trials = [[draw(random, models[i], n)] for i, n in enumerate([10, 60, 900, *[250] * 20])] + [[]]
    lists = Pruner(scorer, best=best)(trials)
    assert np.median([len(kept) for kept in lists]) < 100
    exact, pruned = search(scorer, trials, top=best), search(scorer, trials, lists, top=best)
    np.testing.assert_array_equal(pruned.candidates, exact.candidates)
    np.testing.assert_allclose(pruned.scores, exact.scores, rtol=1e-6)


def test_speakers_whom_no_single_gaussian_tells_apart_are_still_found(random):
    models = []
    for _ in range(300):  # Each has mean 0 and the identity as its covariance.
        axes = np.linalg.qr(random.normal(size=(8, 8)))[0] * np.sqrt(8 * 0.9)
        model = {"weights": np.full(16, 1 / 16), "means": np.vstack([axes, -axes])}
        models.append(model | {"variances": np.full((16, 8), 0.1)})
    scorer = Gmm().scorer({}, Bank.of(models))
    trials = [[draw(random, models[i], 100)] for i in range(0, 300, 10)]
    found = search(scorer, trials, Pruner(scorer)(trials), top=1)
    assert found.candidates.tolist() == list(range(0, 300, 10))


@pytest.mark.parametrize(("speakers", "dimensions"), [(1, 3), (5, 1), (30, 70)])
def test_any_shape_of_bank_is_pruned(random, speakers, dimensions):
    models = [random_model(random, 1 + i % 4, dimensions, offset=500) for i in range(speakers)]
    scorer = Gmm().scorer({}, Bank.of(models))
    trials = [[draw(random, model, 40), draw(random, model, 50)] for model in models]
    pruned = search(scorer, trials, Pruner(scorer)(trials), top=2)
    np.testing.assert_array_equal(pruned.candidates, search(scorer, trials, top=2).candidates)
