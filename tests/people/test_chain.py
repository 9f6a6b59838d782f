"""The back ends, `crossval`, `normalise`, `fuse` and δ as steps of the research chain."""

import numpy as np
import pytest

from sidtool.archive.scores import ScoreArchive
from sidtool.errors import SidtoolError
from sidtool.features.lpcc import Lpcc
from sidtool.features.stack import Stack
from sidtool.models import BACK_ENDS
from sidtool.models.gmm import Gmm
from sidtool.steps.crossval import crossval
from sidtool.steps.delta import auto_delta
from sidtool.steps.extract import extract
from sidtool.steps.score import score
from sidtool.steps.train import train

MEL = ["level", *(f"mel{n}" for n in range(1, 21))]


def dense(path):
    with ScoreArchive(path) as archive:
        return archive.ranking().dense(len(archive.speakers["id"])), archive.truth


def accuracy(path):
    scores, truth = dense(path)
    return (scores.argmax(axis=1) == truth).mean()


@pytest.fixture(scope="module")
def work(voices, tmp_path_factory):
    """MODEL.h5 holds test scores, and MODEL_dev.h5 development scores."""
    work = tmp_path_factory.mktemp("chain")
    for part, sentences in (("enroll", range(4)), ("test", [4])):
        extract(voices.folder(work / part, range(12), sentences), work / f"{part}.h5", Stack())
    for name in ("map", "isv", "plda", "gmm"):
        back_end = BACK_ENDS.build({"name": name, "mixtures": 8 if name == "gmm" else 16})
        train(work / "enroll.h5", work / f"{name}_models.h5", back_end, columns=MEL, jobs=1)
        score(work / f"{name}_models.h5", work / "test.h5", work / f"{name}.h5", jobs=1)
        crossval(work / "enroll.h5", work / f"{name}_dev.h5", back_end, columns=MEL, jobs=1)
    return work


@pytest.mark.parametrize("name", ["map", "isv", "plda"])
def test_back_ends_tell_speakers_apart(work, name):
    assert accuracy(work / f"{name}_dev.h5") > 0.6


def test_enroll_is_extract_and_train(cli, work, people, tmp_path):
    members = "isv-fine,isv-mel,isv-linear"
    cli("train", "--model", "fusion", "--members", members, work / "enroll.h5", tmp_path / "m.h5")
    for models, output in ((tmp_path / "m.h5", "chain.h5"), (people, "people.h5")):
        cli("score", models, work / "test.h5", tmp_path / output)
    chain, enrolled = (dense(tmp_path / name)[0].ravel() for name in ("chain.h5", "people.h5"))
    assert np.corrcoef(chain, enrolled)[0, 1] > 0.9


def test_fusion_names_what_it_needs(cli, work, tmp_path):
    training = ["train", "--model", "fusion", work / "enroll.h5", tmp_path / "m.h5"]
    assert "--feat stack" in cli.error(*training, "--columns", "mel1,mel2")
    assert "isv-mel" in cli.error(*training, "--members", "gmm-mel")


def test_a_fold_is_training_without_its_recordings(cli, voices, work, tmp_path):
    rest = voices.folder(tmp_path / "rest", range(12), [0, 2, 3])
    held = voices.folder(tmp_path / "held", range(12), [1])
    train(work / "enroll.h5", tmp_path / "m.h5", Gmm(mixtures=8), subset=rest, columns=MEL, jobs=1)
    score(tmp_path / "m.h5", work / "enroll.h5", tmp_path / "s.h5", subset=held, jobs=1)
    assert dense(work / "gmm_dev.h5")[0][12:24] == pytest.approx(dense(tmp_path / "s.h5")[0])


def test_a_single_utterance_is_held_out_in_parts(cli, voices, work, tmp_path):
    one = voices.folder(tmp_path / "one", range(3), [0])
    cli("crossval", "--folds", 2, "--subset", one, work / "enroll.h5", tmp_path / "d.h5")
    with ScoreArchive(tmp_path / "d.h5") as archive:
        assert archive.trials["id"][[0, 3]].tolist() == ["v00/0.wav#0", "v00/0.wav#1"]
        assert abs(archive.trials["frames"][0] - archive.trials["frames"][3]) <= 1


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
