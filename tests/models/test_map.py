"""GMM-UBM scores against their formula."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from sidtool.models.map import Map
from tests.models.population import population, trained


def test_map_with_one_mixture_is_a_ratio_of_two_gaussians(random):
    speakers, back_end = population(random), Map(mixtures=1, delta_columns=0)
    shared, scorer = trained(back_end, speakers)
    own, test = (back_end.frames(shared, np.concatenate(speakers[i])) for i in (0, 1))
    mean = (own.sum(axis=0) + 16 * shared["means"]) / (len(own) + 16)
    ratios = ((test - shared["means"]) ** 2 - (test - mean) ** 2) / shared["variances"] / 2
    assert scorer([speakers[1]], None)[0, 0] == pytest.approx(ratios.sum(axis=1).mean(), abs=1e-4)


@pytest.mark.parametrize("top", [1, 3, 8, 99])
def test_scores_are_ratios_over_each_frames_top_ubm_components(random, monkeypatch, top):
    monkeypatch.setattr("sidtool.models.map.BLOCK_VALUES", 4000)  # Several blocks of speakers.
    speakers, back_end = population(random), Map(mixtures=8, top_mixtures=top)
    shared, scorer = trained(back_end, speakers)
    trials, listed = [speakers[0], [30 * speakers[1][0][:1]], speakers[2][:1]], np.array([7, 0, 2])

    def ratio(trial, speaker):
        frames = np.concatenate([back_end.frames(shared, utterance) for utterance in trial])
        ubm, own = (
            np.log(shared["weights"])
            + norm.logpdf(frames[:, None], means, shared["variances"] ** 0.5).sum(axis=2)
            for means in (shared["means"], back_end.trainer(shared)(speaker, None)["means"])
        )
        best = np.argsort(-ubm)[:, :top]
        ubm, own = (logsumexp(np.take_along_axis(each, best, 1), axis=1) for each in (ubm, own))
        return (own - ubm).mean()

    expected = np.array([[ratio(trial, speakers[i]) for i in listed] for trial in trials])
    assert scorer(trials, listed) == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert scorer(trials, None)[:, listed] == pytest.approx(expected, rel=1e-4, abs=1e-4)
