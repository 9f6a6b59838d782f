"""The detectors and their figures, on arrays small enough to check by eye."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from sidtool.decision.clusters import Clusters
from sidtool.decision.detectors import Dialect, MeanPitch, PlpPeaks
from sidtool.decision.groups import NO_GROUP, DetectorInput, Groups, likeliest
from sidtool.decision.scatter import Gaussians, scatter
from sidtool.errors import SidtoolError
from sidtool.evaluation.groups import summarise
from sidtool.tables import text


def fit(detector, speakers, labels=None):
    labels = text(labels or [""] * len(speakers))
    return detector.fit(DetectorInput(speakers, labels, speakers, labels), seed=0, jobs=1)


def speech(*utterances):
    return [np.array(one, np.float32).reshape(len(one), -1) for one in utterances]


def lists(groups, trials):
    return [best.tolist() for best in groups.short_lists(groups.detect(trials)).short_lists()]


def cloud(centre, seed, frames=200):
    return [np.random.default_rng(seed).normal(centre, 1, (frames, 3)).astype(np.float32)]


def test_gender_is_the_mean_of_all_voiced_frames_against_160_hz():
    pooled = speech([100], [170, 190, 200])  # The mean of the two means would be 143.
    groups = fit(MeanPitch(), [speech([159.9]), speech([160]), pooled])
    assert [groups.names[i] for i in groups.members] == ["m", "f", "f"]
    assert lists(groups, [speech([90]), speech([250])]) == [[0], [1, 2]]


def test_plp_rules():
    speakers = [speech([[ratio, 1]]) for ratio in (2, 8, 4, 6)]
    trials = [speech([[5.1, 1]]), speech([[4.9, 1]]), speech([[1, 2]])]
    assert lists(fit(PlpPeaks(), speakers), trials) == [[1, 3], [0, 2], [0, 2]]
    literal = fit(PlpPeaks(rule="literal"), speakers)
    assert literal.sizes.tolist() == [4, 0]
    assert lists(literal, trials) == [[0, 1, 2, 3], [0, 1, 2, 3], []]


def test_dialect_enrolls_by_label_and_detects_by_speech():
    speakers = [cloud(0, 0), cloud(9, 1), cloud(0, 2), cloud(9, 3), cloud(0, 4, frames=20)]
    groups = fit(Dialect(mixtures=2), speakers, ["north", "south", "north", "south", "south"])
    assert lists(groups, [cloud(9, 5), cloud(0, 6)]) == [[1, 3, 4], [0, 2]]


def test_dialect_needs_speech_of_every_region():
    speakers = [cloud(0, 0), cloud(9, 1)]
    given = DetectorInput(speakers, text(["north", "south"]), speakers[:1], text(["north"]))
    with pytest.raises(SidtoolError, match="region south has no training speech"):
        Dialect().fit(given, seed=0, jobs=1)


def test_search_takes_the_likeliest_groups_that_fit():
    members = np.array([0, 0, 0, 1, 2, 2])
    affinity = np.array([[1, 2, 3], [3, 2, 1]])
    trials = [speech([0])] * 2
    for budget, expected in [
        (1, [[4, 5], [0, 1, 2]]),
        (4, [[4, 5, 3], [0, 1, 2, 3]]),
        (6, [[4, 5, 3, 0, 1, 2], [0, 1, 2, 3, 4, 5]]),
    ]:
        assert lists(Groups("abc", members, lambda _: affinity, budget), trials) == expected


def test_a_trial_without_speech_searches_everyone():
    groups = fit(MeanPitch(), [speech([100]), speech([200])])
    assert lists(groups, [[], speech([100])]) == [[0, 1], [0]]
    assert likeliest(groups.detect([[], speech([100])])).tolist() == [NO_GROUP, 1]


def test_scatter_gives_the_exact_gaussian_likelihood():
    rng = np.random.default_rng(0)
    enrolled, trial = rng.normal(5, 1, (2, 50, 3)) @ rng.normal(size=(3, 3))
    gaussian = multivariate_normal(enrolled.mean(axis=0), np.cov(enrolled.T, bias=True))
    found = Gaussians.of(scatter([[enrolled]]) / 50).log_likelihoods(scatter([np.split(trial, 2)]))
    assert found.item() == pytest.approx(gaussian.logpdf(trial).sum())


def test_clusters_keep_the_speaker_within_the_share():
    centres = np.random.default_rng(0).normal(0, 4, (60, 3))
    groups = fit(Clusters(clusters=20), [cloud(centre, i) for i, centre in enumerate(centres)])
    found = lists(groups, [cloud(centre, 100 + i, 50) for i, centre in enumerate(centres)])
    assert 1 < len(groups.names) <= 20
    assert groups.sizes.min() > 0
    assert all(i in best and len(best) <= 18 for i, best in enumerate(found))


def test_clusters_of_few_speakers_with_singular_speech():
    speakers = [speech([[1, 2, 7]]), speech([[3, 1, 7]]), speech([[3, 1, 7]])]
    assert lists(fit(Clusters(), speakers), speakers[:2]) == [[0, 1, 2], [1, 2, 0]]


def test_figures():
    singles = {
        "id": text("123456"),
        "speaker": text("aabbcc"),
        "region": text("xxxxyy"),
        "gender": text("ffmmmm"),
        "group": text("fffmff"),  # Always right, wavering, and always wrong.
        "enrolled": np.array([1, 1, 1, 1, 0, 0], bool),
        "found": np.array([1, 1, 0, 1, 0, 0], bool),
        "searched": np.ones(6),
    }
    summary = summarise(Groups("fm", np.array([0, 1])), singles, singles, "gender")
    assert summary.pop("groups") == {"f": 1, "m": 1}
    regions = summary.pop("by_region")
    assert summary == pytest.approx(
        {
            "searched": 50,
            "speakers": 3,
            "trials": 4,
            "accuracy": 75,
            "utterances": 6,
            "label_accuracy": 50,
            "all_correct": 100 / 3,
            "all_correct_speakers": 1,
            "consistency": 200 / 3,
            "always_found": 50,
        }
    )
    assert (regions["x"]["all_correct"], regions["y"]["accuracy"]) == (50, None)
