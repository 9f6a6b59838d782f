"""GMM-UBM scores against their formula."""

import numpy as np
import pytest

from sidtool.models.map import Map
from tests.models.population import population, trained


def test_map_with_one_mixture_is_a_ratio_of_two_gaussians(random):
    speakers, back_end = population(random), Map(mixtures=1, delta_columns=0)
    shared, scorer = trained(back_end, speakers)
    own, test = (back_end.frames(shared, np.concatenate(speakers[i])) for i in (0, 1))
    mean = (own.sum(axis=0) + 16 * shared["means"]) / (len(own) + 16)
    ratios = ((test - shared["means"]) ** 2 - (test - mean) ** 2) / shared["variances"] / 2
    assert scorer([speakers[1]], None)[0, 0] == pytest.approx(ratios.sum(axis=1).mean(), abs=1e-4)
