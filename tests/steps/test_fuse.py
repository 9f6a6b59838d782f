"""`fuse`: given weights, learned weights, and inputs that do not fit."""

import numpy as np
import pytest

from sidtool.models import BACK_ENDS
from sidtool.steps.crossval import crossval
from tests.fixtures.chain import MEL, dense


def test_fusion_sums_or_calibrates(cli, work, tmp_path):
    systems, fused = [work / "isv.h5", work / "plda.h5"], tmp_path / "f.h5"
    cli("fuse", "--weights", "2,0.5", *systems, fused)
    expected = 2 * dense(systems[0])[0] + 0.5 * dense(systems[1])[0]
    assert dense(fused)[0] == pytest.approx(expected, abs=1e-4)
    cli("fuse", "--dev", work / "isv_dev.h5", "--dev", work / "plda_dev.h5", *systems, fused)
    scores, truth = dense(fused)
    own = truth[:, None] == np.arange(12)
    assert np.median(scores[own]) > 0 > np.median(scores[~own])


def test_fusion_refuses_what_would_mislead(cli, work, tmp_path):
    def refusal(*arguments):
        named = [a if a.startswith("-") else work / f"{a}.h5" for a in arguments]
        return cli.error("fuse", *named, tmp_path / "f.h5")

    assert "normalise" in refusal("gmm", "isv")
    assert "different trials" in refusal("isv", "map_dev")
    assert "shares audio" in refusal("--dev", "isv", "isv")
    assert "same order" in refusal("--dev", "map_dev", "--dev", "isv_dev", "isv", "map")
    assert "gives 1" in refusal("--dev", "isv_dev", "isv", "map")


def test_no_step_combines_trials_that_only_share_their_ids(cli, world, tmp_path, monkeypatch):
    """A simulated line keeps the ids, and would gain by what the clean audio showed."""
    monkeypatch.chdir(tmp_path)
    cli("simulate", "--jobs", 1, world / "test", "phone")
    cli("train", "--model", "cosine", world / "enroll.h5", "cosine.h5")
    cli("score", "cosine.h5", world / "test.h5", "clean.h5")
    cli("score", "--jobs", 1, "cosine.h5", "phone", "phone.h5")
    for command in (
        ("fuse", "clean.h5", "phone.h5"),
        ("normalise", "--t-cohort", "clean.h5", "phone.h5"),
        ("score", "--jobs", 1, "--groups", "clean.h5", "cosine.h5", "phone"),
    ):
        assert "other audio" in cli.error(*command, "out.h5")
    cli("evaluate", "clean.h5", "phone.h5")  # To compare the two is what they are for.


def test_a_forgotten_output_costs_no_input(cli, work, tmp_path):
    last = tmp_path / "last.h5"
    last.write_bytes((work / "map.h5").read_bytes())
    assert "then the output" in cli.error("fuse", work / "isv.h5", last)
    assert "did not write" in cli.error("fuse", work / "isv.h5", work / "plda.h5", last)
    assert last.read_bytes() == (work / "map.h5").read_bytes()


def test_development_scores_must_use_the_same_columns(cli, work, tmp_path):
    back_end = BACK_ENDS.build({"name": "map", "mixtures": 16})
    crossval(work / "enroll.h5", tmp_path / "d.h5", back_end, columns=MEL[:3], folds=2, jobs=1)
    fusing = ["fuse", "--dev", tmp_path / "d.h5", work / "map.h5", tmp_path / "f.h5"]
    assert "columns" in cli.error(*fusing)
