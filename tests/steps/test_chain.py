"""`extract`, `train` and `score`, run one after another."""

import json
import shutil

import h5py
import numpy as np
import pytest

from sidtool.corpus.voices import call, make_voice
from sidtool.corpus.writer import write_wav
from tests.fixtures.chain import ranking


def datasets(path, group):
    with h5py.File(path) as file:
        return {name: dataset[()].tobytes() for name, dataset in file[group].items()}


def test_the_chain_identifies_most_voices(cli, exp):
    (system,) = json.loads(cli("evaluate", "--json", exp / "pfs_scores.h5"))["systems"]
    assert system["trials"] == 24 and system["correct"] >= 19


def test_models_depend_on_the_seed_but_not_on_order_jobs_or_other_speakers(cli, exp, tmp_path):
    data = shutil.copytree(exp / "enroll", tmp_path / "data")
    for name in ("wav.scp", "utt2spk"):
        (data / name).write_text("".join((data / name).read_text().splitlines(True)[::-1]))
    cli("extract", "--jobs", 2, data, tmp_path / "feats.h5")
    cli("subset", "--gender", "m", data, tmp_path / "men")
    for name, options in {
        "same": [],
        "seed": ["--seed", 1],
        "men": ["--subset", tmp_path / "men"],
    }.items():
        cli("train", "--jobs", 2, *options, tmp_path / "feats.h5", tmp_path / f"{name}.h5")
    expected = datasets(exp / "pfs_models.h5", "bank")
    assert datasets(tmp_path / "same.h5", "bank") == expected
    assert datasets(tmp_path / "seed.h5", "bank") != expected
    assert expected["means"].endswith(datasets(tmp_path / "men.h5", "bank")["means"])


def test_a_pooled_score_is_the_sum_of_its_sentences(cli, exp, tmp_path):
    cli("score", "--pool", exp / "pfs_models.h5", exp / "test", tmp_path / "pooled.h5")
    single = ranking(exp / "pfs_scores.h5").dense(12)
    pooled = ranking(tmp_path / "pooled.h5").dense(12)
    np.testing.assert_allclose(pooled, single[::2] + single[1::2], rtol=1e-6)


def test_top_pruning_and_short_lists_agree_with_the_full_search(cli, exp, tmp_path):
    full = ranking(exp / "pfs_scores.h5")
    for name, options in {
        "top": ["--top", 3],
        "pruned": ["--prune", "--top", 3],
        "listed": ["--groups", tmp_path / "top.h5"],
    }.items():
        path = tmp_path / f"{name}.h5"
        cli(
            "score", *options, "--subset", exp / "test", exp / "pfs_models.h5", exp / "pfs.h5", path
        )
        np.testing.assert_array_equal(ranking(path).short_lists(), full.short_lists(3))
        config = json.loads(cli("info", "--json", path))["config"]
        assert config["coverage"] == ("top" if name == "top" else "short-list")
        assert config.get("pruned", False) == (name == "pruned")


def test_chosen_columns_are_used_in_training_and_scoring(cli, exp, tmp_path):
    cli("extract", "--coefficients", 3, exp / "all", tmp_path / "three.h5")
    for name, feats in (("a", exp / "pfs.h5"), ("b", tmp_path / "three.h5")):
        cli("train", "--columns", "pfs3,pfs1", "--subset", exp / "enroll", feats, tmp_path / "m.h5")
        cli("score", "--subset", exp / "test", tmp_path / "m.h5", feats, tmp_path / f"{name}.h5")
    a, b = (ranking(tmp_path / f"{name}.h5").dense(12) for name in "ab")
    np.testing.assert_allclose(a, b, rtol=1e-4)
    assert "no column pfs4" in cli.error("train", "--columns", "pfs4", feats, tmp_path / "m.h5")


def test_native_rate_is_the_corpus_own(cli, tmp_path):
    write_wav(tmp_path / "data/ann/a.wav", call(make_voice(0)), 16000)
    cli("extract", "--native-rate", tmp_path / "data", tmp_path / "feats.h5")
    assert (
        json.loads(cli("info", "--json", tmp_path / "feats.h5"))["config"]["front_end"]["rate"]
        == 16000
    )


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("score missing.h5 pfs.h5", "missing.h5: no such file"),
        ("score pfs.h5 pfs_models.h5", "a features archive, where a models archive is needed"),
        ("score pfs_models.h5 lpcc.h5", "front end pfs against lpcc"),
        ("score pfs_models.h5 pfs.h5", "--allow-overlap"),
        ("score pfs_models.h5 call.wav", "sidtool identify"),
        ("rescore --delta nan pfs_scores.h5 lpcc_models.h5 lpcc.h5", "--delta must be a number"),
        ("score --prune --groups pfs_scores.h5 pfs_models.h5 pfs.h5", "only one of"),
        ("rescore pfs_scores.h5 lpcc.h5 lpcc.h5", "--allow-overlap"),
        ("rescore pfs_scores.h5 lpcc_models.h5 pfs.h5", "front end lpcc against pfs"),
        ("rescore --mixtures 4 pfs_scores.h5 lpcc_models.h5 lpcc.h5", "do not apply"),
        ("rescore --subset enroll pfs_scores.h5 lpcc_models.h5 lpcc.h5", "--enroll-subset"),
        ("extract nowhere", "nowhere: no such folder"),
        ("extract --feat lpcc --alpha 3 all", "--alpha does not apply to front end lpcc"),
        ("extract --low-hz 5000 all", "--low-hz 5000 and --high-hz 4000 must rise"),
        ("train --mixtures many pfs.h5", "'many' is not a valid integer"),
    ],
)
def test_an_error_is_one_line_and_leaves_the_output_whole(
    cli, exp, tmp_path, monkeypatch, command, cause
):
    monkeypatch.chdir(exp)
    output = shutil.copy(exp / "pfs_scores.h5", tmp_path / "out.h5")
    message = cli.error(*command.split(), output)
    assert cause in message and "\n" not in message
    assert output.read_bytes() == (exp / "pfs_scores.h5").read_bytes()
    assert list(tmp_path.iterdir()) == [output]


def test_skipped_copies_of_a_silent_file_are_no_overlap(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for sentence, part in enumerate(("enroll", "test")):
        write_wav(f"{part}/ann/speech.wav", call(make_voice(0), sentence), 8000)
        write_wav(f"{part}/ann/blank.wav", np.zeros(8000), 8000)
        cli("extract", "--skip-bad", part, f"{part}.h5")
    cli("train", "enroll.h5", "models.h5")
    cli("score", "models.h5", "test.h5", "scores.h5")
    (system,) = json.loads(cli("evaluate", "--json", "scores.h5"))["systems"]
    assert (system["overlap"], system["skipped"], system["correct"]) == (0, 1, 1)


def test_a_scored_corpus_goes_by_its_own_name(cli, exp, tmp_path):
    result = cli.run("score", exp / "pfs_models.h5", exp / "test", tmp_path / "scores.h5")
    assert result.status == 0 and "features.h5" not in result.err


def test_fusion_names_what_it_needs(cli, work, tmp_path):
    training = ["train", "--model", "fusion", work / "enroll.h5", tmp_path / "m.h5"]
    assert "--feat stack" in cli.error(*training, "--columns", "mel1,mel2")
    assert "isv-mel" in cli.error(*training, "--members", "gmm-mel")
