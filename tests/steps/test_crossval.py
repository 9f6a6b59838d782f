"""`crossval`: development scores from held-out enrollment speech."""

import pytest

from sidtool.archive.scores import ScoreArchive
from sidtool.models.gmm import Gmm
from sidtool.steps.score import score
from sidtool.steps.train import train
from tests.fixtures.chain import MEL, dense


def accuracy(path):
    scores, truth = dense(path)
    return (scores.argmax(axis=1) == truth).mean()


@pytest.mark.parametrize("name", ["map", "isv", "plda"])
def test_back_ends_tell_speakers_apart(work, name):
    assert accuracy(work / f"{name}_dev.h5") > 0.6


def test_a_fold_is_training_without_its_recordings(cli, voices, work, tmp_path):
    rest = voices.folder(tmp_path / "rest", range(12), [0, 2, 3])
    held = voices.folder(tmp_path / "held", range(12), [1])
    train(work / "enroll.h5", tmp_path / "m.h5", Gmm(mixtures=8), subset=rest, columns=MEL, jobs=1)
    score(tmp_path / "m.h5", work / "enroll.h5", tmp_path / "s.h5", subset=held, jobs=1)
    assert dense(work / "gmm_dev.h5")[0][12:24] == pytest.approx(dense(tmp_path / "s.h5")[0])


@pytest.mark.parametrize("option", ["--folds", "--iterations"])
def test_a_number_beyond_all_reason_is_named(cli, work, tmp_path, option):
    assert option in cli.error("crossval", option, 10**20, work / "enroll.h5", tmp_path / "d.h5")


def test_a_single_utterance_is_held_out_in_parts(cli, voices, work, tmp_path):
    one = voices.folder(tmp_path / "one", range(3), [0])
    cli("crossval", "--folds", 2, "--subset", one, work / "enroll.h5", tmp_path / "d.h5")
    with ScoreArchive(tmp_path / "d.h5") as archive:
        assert archive.trials["id"][[0, 3]].tolist() == ["v00/0.wav#0", "v00/0.wav#1"]
        assert abs(archive.trials["frames"][0] - archive.trials["frames"][3]) <= 1
