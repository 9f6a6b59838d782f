"""`normalise`: t-norm, z-norm and s-norm."""

import numpy as np
import pytest

from tests.fixtures.chain import dense


def test_normalisations_match_their_formulas(cli, work, tmp_path):
    def standard(scores, cohort, axis):
        mean, deviation = (f(cohort, axis=axis, keepdims=True) for f in (np.nanmean, np.nanstd))
        return (scores - mean) / deviation

    scores, (dev, truth) = dense(work / "isv.h5")[0], dense(work / "isv_dev.h5")
    dev[np.arange(len(dev)), truth] = np.nan
    t_norm, z_norm = standard(scores, scores, 1), standard(scores, dev, 0)
    z, t = ["--z-cohort", work / "isv_dev.h5"], ["--t-cohort", work / "isv.h5"]
    for options, expected in (
        ([], t_norm),
        (z, z_norm),
        (z + t, (t_norm + z_norm) / 2),
        (["--cohort-top", 8], standard(scores, np.sort(scores)[:, -8:], 1)),
    ):
        cli("normalise", *options, work / "isv.h5", tmp_path / "n.h5")
        assert dense(tmp_path / "n.h5")[0] == pytest.approx(expected, abs=1e-4)


def test_a_short_list_needs_a_cohort(cli, work, tmp_path):
    cli("score", "--top", 2, work / "gmm_models.h5", work / "test.h5", tmp_path / "top.h5")
    assert "no cohort" in cli.error("normalise", tmp_path / "top.h5", tmp_path / "n.h5")
    cli("normalise", "--t-cohort", work / "gmm.h5", tmp_path / "top.h5", tmp_path / "n.h5")
    cli("normalise", work / "gmm.h5", tmp_path / "all.h5")
    short, full = (dense(tmp_path / name)[0].max(axis=1) for name in ("n.h5", "all.h5"))
    assert short == pytest.approx(full)
