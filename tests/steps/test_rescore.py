"""`rescore`: the N-best stage, and choosing its δ."""

import json

import numpy as np
import pytest

from sidtool.archive.delta_tuning import auto_delta
from sidtool.errors import SidtoolError
from sidtool.features.lpcc import Lpcc
from sidtool.models.gmm import Gmm
from sidtool.steps.extract import extract
from sidtool.steps.score import score
from sidtool.steps.train import train
from tests.fixtures.chain import ranking


@pytest.mark.parametrize(("nbest", "delta"), [(2, 0), (3, "inf"), (5, "median")])
def test_rescoring_follows_the_rule_from_models_and_from_features(cli, exp, tmp_path, nbest, delta):
    first, second = ranking(exp / "pfs_scores.h5"), ranking(exp / "lpcc_scores.h5").dense(12)
    expected, margins = [], first.at(0)[1] - first.at(1)[1]
    delta = np.median(margins) if delta == "median" else float(delta)
    for trial, best in enumerate(first.short_lists()):
        close = margins[trial] < delta
        head = sorted(best[:nbest], key=lambda s: -second[trial, s]) if close else best[:nbest]
        expected.append([*head, *best[nbest:]])
    assert (np.array(expected) != first.short_lists()).any() == (delta != 0)
    for stage in ([exp / "lpcc_models.h5"], ["--enroll-subset", exp / "enroll", exp / "lpcc.h5"]):
        options = ["--nbest", nbest, "--delta", delta]
        cli(
            "rescore", *options, exp / "pfs_scores.h5", *stage, exp / "lpcc.h5", tmp_path / "out.h5"
        )
        np.testing.assert_array_equal(ranking(tmp_path / "out.h5").short_lists(), expected)


def test_rescoring_refuses_other_audio_under_the_same_ids(cli, exp, tmp_path):
    cli("simulate", exp / "test", tmp_path / "other")
    cli("extract", "--feat", "lpcc", tmp_path / "other", tmp_path / "other.h5")
    inputs = exp / "pfs_scores.h5", exp / "lpcc_models.h5", tmp_path / "other.h5"
    assert "other audio" in cli.error("rescore", *inputs, tmp_path / "out.h5")


def test_delta_auto_is_recorded_and_used(cli, exp, tmp_path):
    inputs = exp / "pfs_scores.h5", exp / "lpcc_models.h5", exp / "lpcc.h5"
    cli("rescore", "--delta", "auto", *inputs, tmp_path / "auto.h5")
    delta = json.loads(cli("info", "--json", tmp_path / "auto.h5"))["config"]["delta"]
    cli("rescore", "--delta", delta, *inputs, tmp_path / "given.h5")
    auto, given = ranking(tmp_path / "auto.h5"), ranking(tmp_path / "given.h5")
    np.testing.assert_array_equal(auto.candidates, given.candidates)
    assert "'soon' is not a valid float" in cli.error("rescore", "--delta", "soon", *inputs, "x")


@pytest.mark.parametrize(
    ("search", "nbest", "known"),
    [("--top 1", 2, 1), ("--top 3", 4, 3), ("--prune", 3, 2), ("--prune --top 3", 4, 3)],
)
def test_rescore_needs_all_of_the_n_best(cli, exp, tmp_path, monkeypatch, search, nbest, known):
    monkeypatch.chdir(exp)
    first, output = tmp_path / "first.h5", tmp_path / "rescored.h5"
    cli("score", *search.split(), "--subset", "test", "pfs_models.h5", "pfs.h5", first)
    files = (first, "lpcc_models.h5", "lpcc.h5", output)
    message = cli.error("rescore", "--nbest", nbest, *files)
    assert f"best {known} are known" in message and f"--top {nbest}" in message
    assert not output.exists()
    cli("rescore", "--nbest", known, *files)


def test_delta_opens_only_for_a_second_stage_that_helps(work, tmp_path):
    extract(work / "enroll", tmp_path / "lpcc.h5", Lpcc(), jobs=1)
    assert auto_delta(work / "gmm.h5", work / "gmm_models.h5", jobs=1) == 0
    train(work / "enroll.h5", tmp_path / "m.h5", Gmm(mixtures=1), columns=["mel9"], jobs=1)
    score(tmp_path / "m.h5", work / "test.h5", tmp_path / "weak.h5", jobs=1)
    assert auto_delta(tmp_path / "weak.h5", tmp_path / "lpcc.h5", nbest=4, jobs=1) > 0


def test_delta_is_never_tuned_on_test_audio(voices, work, tmp_path):
    subset = voices.folder(tmp_path / "subset", range(3), [0, 1])
    test = voices.folder(tmp_path / "test", range(3), [2])
    features, models, scores = work / "enroll.h5", tmp_path / "m.h5", tmp_path / "s.h5"
    train(features, models, Gmm(mixtures=1), subset=subset, jobs=1)
    score(models, features, scores, subset=test, jobs=1)
    voices.folder(subset, range(3), [2])
    with pytest.raises(SidtoolError, match="have changed"):
        auto_delta(scores, models, jobs=1)
    train(features, models, Gmm(mixtures=1), subset=subset, jobs=1)
    with pytest.raises(SidtoolError, match="test audio is among"):
        auto_delta(scores, models, jobs=1)
