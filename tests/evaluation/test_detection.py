"""EER, minDCF, Cllr and the open-set rates, against scikit-learn and their definitions."""

import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn.metrics import log_loss, roc_curve

from sidtool.steps.evaluate import evaluate

NONE = -np.inf


@pytest.mark.parametrize("decimals", [0, 1, 5])  # Fewer make more ties.
@pytest.mark.parametrize("listed", [False, True])
def test_pair_metrics_match_scikit_learn(archive, noisy, monkeypatch, decimals, listed):
    monkeypatch.setattr("sidtool.archive.scores.BLOCK_SCORES", 100)
    scores, truth = noisy(decimals, speakers=30)
    scores = scores.round(decimals)
    if listed:
        scores[np.random.default_rng(0).random(scores.shape) < 0.5] = NONE
    coverage = "trial-list" if listed else "all"
    path = archive("a", scores, truth, score_type="calibrated", coverage=coverage)
    (system,) = evaluate(path, p_target=0.2)["systems"]

    same = (truth[:, None] == np.arange(30))[scores > NONE]
    values = scores[scores > NONE].astype(float)
    false, true, _ = roc_curve(same, values, drop_intermediate=False)
    eer = brentq(lambda x: 1 - x - np.interp(x, false, true), 0, 1)
    cllr = log_loss(same, 1 / (1 + np.exp(-values)), sample_weight=1 / np.bincount(same)[1 * same])
    assert system["eer"] == pytest.approx(100 * eer)
    assert system["min_dcf"] == pytest.approx((0.2 * (1 - true) + 0.8 * false).min() / 0.2)
    assert system["cllr"] == pytest.approx(cllr / np.log(2))
    assert (system["targets"], system["non_targets"]) == (same.sum(), (~same).sum())
    assert (system["accuracy"] is None) == listed


def test_a_skipped_trial_is_a_miss(archive):
    scores = [[50, -50], [-50, 50], [50, -50], [NONE, NONE]]
    (system,) = evaluate(archive("a", scores, [0, 1, 0, 1], score_type="calibrated"))["systems"]
    assert [system["eer"], system["min_dcf"], system["cllr"]] == pytest.approx([25, 0.25, 0.25])


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({}, "duration"),
        ({"score_type": "rank-only"}, "ranks"),
        ({"score_type": "calibrated", "top": 3}, "only some speakers"),
        ({"score_type": "calibrated", "coverage": "short-list"}, "only some speakers"),
    ],
)
def test_meaningless_metrics_are_refused(archive, noisy, cli, config, reason):
    path = archive("a", *noisy(0), **config)
    (system,) = evaluate(path)["systems"]
    assert system["eer"] is system["min_dcf"] is system["cllr"] is None
    assert reason in cli.error("evaluate", "--detection", path)


def test_cllr_needs_calibration(archive, noisy):
    (system,) = evaluate(archive("a", *noisy(0), score_type="normalised"))["systems"]
    assert 0 < system["eer"] < 50
    assert system["cllr"] is None


def test_a_trial_list_gives_no_identification_figures(archive, noisy, cli):
    path = archive("a", *noisy(0), score_type="normalised", coverage="trial-list")
    assert "Identification" not in cli("evaluate", path)
    assert "listed pairs" in cli.error("evaluate", "--top", 2, path)
    assert "normalise" in cli.error("evaluate", archive("b", *noisy(0), coverage="trial-list"))


def test_open_set_rates(archive, cli):
    enrolled = [[9, 0], [3.5, 0], [0, 8], [1.5, 0], [NONE, NONE]]
    strangers = [[4, 0], [0, 3], [2, 0], [1, 0]]
    scores, truth = enrolled + strangers, [0] * 5 + [2] * 4
    path = archive("a", scores, truth, score_type="normalised")
    points = evaluate(path, false_accept=[0, 30, 100], threshold=1.2)["systems"][0]["open_set"]
    keys = ("target", "threshold", "false_accept", "identified", "misidentified", "rejected")
    assert [[point[key] for key in keys] for point in points] == [
        [None, 1.2, 75, 60, 20, 20],
        [0, 4, 0, 20, 20, 60],
        [30, 3, 25, 40, 20, 40],
        [100, None, 100, 60, 20, 20],
    ]
    assert "strangers named" in cli("evaluate", path)
    assert "normalised" in cli.error("evaluate", "--threshold", 1, archive("b", scores, truth))
