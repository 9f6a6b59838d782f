"""`export` of scores, and `score --trials`."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from sidtool.archive import scores as score_archive
from sidtool.corpus.lists import as_key
from tests.archive.world import contents

TRIALS = "bob bob/3.wav target\nAnn%20Lee Zoë/2.wav nontarget\n=cmd() bob/3.wav nontarget\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(score_archive, "BLOCK_SCORES", 10)  # Many blocks, as in a large archive.
    Path("trials").write_text(TRIALS)


def held(path):
    """An archive's scores by (speaker as a key, trial), by plain h5py."""
    found, _ = contents(path)
    trials = np.repeat(found["trials/id"], np.diff(found["offsets"]))
    speakers = map(as_key, found["speakers/id"][found["candidates"]])
    return dict(zip(zip(speakers, trials, strict=True), found["scores"], strict=True))


def lines(path):
    fields = map(str.split, Path(path).read_text().splitlines())
    return {(speaker, test): np.float32(score) for speaker, test, score in fields}


def test_kaldi_lines_hold_every_score_exactly(cli, world):
    result = cli.run("export", world / "scores.h5", "out")
    assert lines("out") == held(world / "scores.h5") and len(lines("out")) == 32
    assert "sidtool normalise" in result.err


def test_listed_scores_come_in_the_lists_order(cli, world):
    cli("score", "--trials", "trials", world / "models.h5", world / "test.h5", "listed.h5")
    pairs = [tuple(line.split()[:2]) for line in TRIALS.splitlines()]
    assert held("listed.h5").keys() == set(pairs)
    everything = held(world / "scores.h5")
    for archive in ("listed.h5", world / "scores.h5"):
        cli("export", "--trials", "trials", archive, "out")
        assert list(lines("out")) == pairs
        assert lines("out") == pytest.approx({pair: everything[pair] for pair in pairs}, rel=1e-5)


def test_exported_pairs_can_be_listed_again_when_pooled(cli, world):
    inputs = ("--pool", world / "models.h5", world / "test.h5")
    cli("score", *inputs, "pooled.h5")
    cli("export", "pooled.h5", "out")
    Path("trials").write_text("".join(f"{speaker} {test}\n" for speaker, test in lines("out")))
    cli("score", "--trials", "trials", *inputs, "listed.h5")
    assert held("listed.h5") == pytest.approx(held("pooled.h5"), rel=1e-5)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("eve bob/2.wav", "eve is not enrolled"),
        ("bob bob/9.wav", "bob/9.wav is not a trial"),
        ("bob bob/3.wav", "duplicate"),
    ],
)
def test_a_bad_trial_names_its_line(cli, world, line, cause):
    Path("trials").write_text(f"{TRIALS}{line}\n")
    for command in (
        ("score", world / "models.h5", world / "test.h5"),
        ("export", world / "scores.h5"),
    ):
        message = cli.error(*command, "--trials", "trials", "out")
        assert "trials:4" in message and cause in message
    assert not Path("out").exists()


def test_a_listed_pair_is_never_dropped_in_silence(cli, world):
    cli("score", "--top", 1, world / "models.h5", world / "test.h5", "top.h5")
    assert "has no score for" in cli.error("export", "--trials", "trials", "top.h5", "out")
    assert "bias an EER" in cli.run("export", "top.h5", "out").err


def test_csv_keeps_names_as_text_and_every_trial(cli, world):
    corpus = shutil.copytree(world / "test", "test")
    Path(corpus, "bob/empty.wav").touch()
    cli("extract", "--skip-bad", corpus, "test.h5")
    cli("score", world / "models.h5", "test.h5", "scores.h5")
    cli("export", "scores.h5", "out.CSV")
    with open("out.CSV", encoding="utf-8-sig", newline="") as file:
        *rows, skipped = csv.DictReader(file)
    assert list(skipped.values()) == ["bob/empty.wav", "bob", "0", "", "", "", ""]
    assert {row["candidate"] for row in rows} == {"'=cmd()", "Ann Lee", "Zoë", "bob"}
    assert [np.float32(row["score"]) for row in rows] == list(held("scores.h5").values())
    assert [row["rank"] for row in rows] == list("1234" * 8)
    assert all(row["target"] == str(int(row["candidate"] == row["true_speaker"])) for row in rows)


def test_a_slip_in_the_arguments_costs_nothing(cli, world):
    for precious in (world / "models.h5", world / "test/bob/2.wav"):
        copy = shutil.copy(precious, ".")
        assert "will not replace" in cli.error("export", world / "scores.h5", copy)
        assert Path(copy).read_bytes() == precious.read_bytes()
    assert "only features and scores" in cli.error("export", world / "models.h5", "out")
    assert "kaldi or csv" in cli.error("export", "--format", "htk", world / "scores.h5", "out")
    assert "--trials" in cli.error("export", "--trials", "trials", world / "test.h5", "out")
