"""Learned fusion weights against known answers."""

import numpy as np
import pytest

from sidtool.decision.fusion import learn_weighting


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
