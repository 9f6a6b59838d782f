"""Shards, merged, are what one run makes; anything else is refused."""

import shutil

import h5py
import pytest

from sidtool.archive import base
from tests.archive.world import assert_same, contents


@pytest.fixture
def sharded(cli, tmp_path, world, monkeypatch):
    monkeypatch.chdir(world)

    def make(count, *command, name="shard"):
        paths = [tmp_path / f"{name}{index}.h5" for index in range(1, count + 1)]
        for index, path in enumerate(paths, 1):
            cli(*command, "--jobs", 1, "--shard", f"{index}/{count}", path)
        return paths

    return make


TRAIN = ("train", "--mixtures", 2, "enroll.h5")


@pytest.mark.parametrize(
    "command",
    [
        ("extract", "enroll"),
        TRAIN,
        ("train", "--model", "map", "--mixtures", 4, "enroll.h5"),
        ("train", "--model", "knn", "enroll.h5"),
        ("score", "models.h5", "test.h5"),
        ("score", "--pool", "--top", 2, "models.h5", "test.h5"),
        ("score", "--pool", "models.h5", "test"),
        ("score", "--allow-overlap", "models.h5", "enroll"),
    ],
    ids=lambda command: " ".join(map(str, command)),
)
def test_merged_shards_equal_one_run(cli, sharded, tmp_path, monkeypatch, command):
    monkeypatch.setattr(base, "COPY_BYTES", 1000)  # Many blocks, as with large shards.
    cli("merge", *reversed(sharded(3, *command)), tmp_path / "merged.h5")
    cli(*command, tmp_path / "whole.h5")
    assert_same(tmp_path / "merged.h5", tmp_path / "whole.h5")


def test_missing_doubled_and_foreign_shards_are_refused(cli, sharded, tmp_path):
    one, two, three = sharded(3, *TRAIN)
    out = tmp_path / "out.h5"
    assert "2/3" in cli.error("merge", one, three, out)
    assert "both shard 2/3" in cli.error("merge", one, two, shutil.copy(two, f"{two}x"), three, out)
    assert "not a shard" in cli.error("merge", one, two, "models.h5", out)
    for difference, foreign in {
        "seed": sharded(3, *TRAIN, "--seed", 1, name="seed"),
        "number of shards": sharded(2, *TRAIN, name="two"),
        "kind": sharded(3, "score", "models.h5", "test.h5", name="score"),
    }.items():
        assert f"differ in {difference}" in cli.error("merge", one, foreign[1], three, out)
    assert not out.exists()


def test_a_forgotten_output_costs_no_shard(cli, sharded):
    shards = sharded(2, *TRAIN)
    before = shards[1].read_bytes()
    assert "give the output last" in cli.error("merge", *shards)
    assert "also an input" in cli.error("merge", *shards, shards[1])
    assert shards[1].read_bytes() == before


def test_a_corpus_that_changed_between_shards_is_refused(cli, sharded, tmp_path, world):
    corpus = shutil.copytree(world / "enroll", tmp_path / "corpus")
    before = sharded(2, "extract", corpus)
    (corpus / "bob/0.wav").unlink()
    after = sharded(2, "extract", corpus, name="after")
    assert "differ in input" in cli.error("merge", before[0], after[1], tmp_path / "out.h5")


def test_a_list_that_names_other_files_between_shards_is_refused(cli, sharded, tmp_path, world):
    cli("subset", world / "test", tmp_path / "data")
    score, listing = ("score", "models.h5", tmp_path / "data"), tmp_path / "data/wav.scp"
    before = sharded(2, *score)
    copy = shutil.copytree(world / "test", tmp_path / "copy")
    listing.write_text(listing.read_text().replace(str(world / "test"), str(copy)))
    after = sharded(2, *score, name="after")
    assert "differ in input" in cli.error("merge", before[0], after[1], tmp_path / "out.h5")


def test_shards_with_different_shared_parts_are_refused(cli, sharded, tmp_path):
    one, two = sharded(2, "train", "--model", "map", "--mixtures", 4, "enroll.h5")
    with h5py.File(two, "r+") as file:
        name = next(name for name in contents(one)[0] if name.startswith("shared/"))
        file[name][...] = file[name][()] + 1
    assert f"differ in {name}" in cli.error("merge", one, two, tmp_path / "out.h5")


def test_the_same_audio_under_two_speakers_in_two_shards(cli, sharded, tmp_path, world):
    corpus = shutil.copytree(world / "enroll", tmp_path / "corpus")
    shutil.copy(corpus / "=cmd()/0.wav", corpus / "bob/copy.wav")
    message = cli.error("merge", *sharded(2, "extract", corpus), tmp_path / "out.h5")
    assert message == cli.error("extract", corpus, tmp_path / "out.h5")
    assert "copy.wav" in message and "=cmd()/0.wav" in message
    shards = sharded(2, "score", "--allow-overlap", "models.h5", corpus, name="scores")
    assert "bob/copy.wav" in cli.error("merge", *shards, tmp_path / "out.h5")


@pytest.mark.parametrize("enrolled", [False, True])
def test_a_shard_of_score_hears_only_its_own_trials(cli, world, people, tmp_path, enrolled):
    corpus = shutil.copytree(world / "test", tmp_path / "corpus")
    (corpus / "bob/3.wav").write_text("damaged")
    score = ("score", "--jobs", 1, people if enrolled else world / "models.h5", corpus)
    cli(*score, "--allow-overlap", "--shard", "1/2", tmp_path / "1.h5")
    assert "bob/3.wav" in cli.error(*score, "--shard", "2/2", tmp_path / "2.h5")
    cli(*score, "--allow-overlap", "--skip-bad", "--shard", "2/2", tmp_path / "2.h5")
    cli("merge", tmp_path / "1.h5", tmp_path / "2.h5", tmp_path / "merged.h5")
    cli(*score, "--allow-overlap", "--skip-bad", tmp_path / "whole.h5")
    assert_same(tmp_path / "merged.h5", tmp_path / "whole.h5")


def test_only_the_merge_can_tell_that_all_audio_is_bad(cli, sharded, tmp_path, world):
    (tmp_path / "corpus/a").mkdir(parents=True)
    for name in ("1.wav", "2.wav"):
        (tmp_path / "corpus/a" / name).touch()
    extract = ("extract", "--skip-bad", tmp_path / "corpus")
    assert "no utterance is usable" in cli.error("merge", *sharded(2, *extract), tmp_path / "x.h5")
    shutil.copy(world / "enroll/bob/0.wav", tmp_path / "corpus/a/2.wav")
    cli("merge", *sharded(2, *extract), tmp_path / "merged.h5")
    cli(*extract, tmp_path / "whole.h5")
    assert_same(tmp_path / "merged.h5", tmp_path / "whole.h5")


def test_a_shard_is_not_taken_for_the_whole(cli, sharded, tmp_path):
    shard = sharded(2, *TRAIN)[0]
    assert "sidtool merge" in cli.error("score", shard, "test.h5", tmp_path / "out.h5")


@pytest.mark.parametrize("changed", ["columns", "trials"])
def test_shards_from_before_and_after_an_input_changed(cli, world, tmp_path, monkeypatch, changed):
    monkeypatch.chdir(tmp_path)
    for shard, speaker in ((1, "bob"), (2, "Ann%20Lee" if changed == "trials" else "bob")):
        column = f"pfs{shard if changed == 'columns' else 1}"
        cli("train", "--columns", column, world / "enroll.h5", "models.h5")
        (tmp_path / "trials").write_text(f"{speaker} bob/2.wav\n{speaker} bob/3.wav\n")
        options = ("--trials", "trials", "--shard", f"{shard}/2")
        cli("score", *options, "models.h5", world / "test.h5", f"{shard}.h5")
    assert "different jobs" in cli.error("merge", "1.h5", "2.h5", "scores.h5")
