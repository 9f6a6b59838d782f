import logging
import os

import pytest

from sidtool.corpus.datadir import write_datadirs
from sidtool.corpus.reader import find_audio, read_corpus
from sidtool.errors import SidtoolError
from tests.corpus.sounds import make_lists, save, touch


def test_names_come_back_as_typed_and_clutter_is_passed_over(tmp_path, caplog):
    root = tmp_path / "people"
    audio = ["José Núñez/2024/call 1.WAV", "José Núñez/call 1.wav", "李雷/a.flac", "李雷/a.wav"]
    touch(root, *audio, ".DS_Store", "李雷/._a.wav", "__MACOSX/李雷/a.wav", ".git/x.wav")
    (root / "李雷/a.txt").write_text("transcript", encoding="utf-16")
    (root / "李雷/face.heic").write_bytes(b"\0\0\0\x18ftypheic")
    os.mkfifo(root / "李雷/pipe")
    with caplog.at_level(logging.INFO, "sidtool"):
        utterances = read_corpus(root)
    assert [each.source for each in utterances] == [str(root / name) for name in audio]
    assert [each.speaker for each in utterances] == ["José Núñez"] * 2 + ["李雷"] * 2
    assert utterances[1].id == "José%20Núñez/call%201.wav"
    assert caplog.messages == [f"{root}: 2 speakers, 4 files"]

    write_datadirs({tmp_path / "data": utterances})
    listed = read_corpus(tmp_path / "data")
    assert [(u.id, u.speaker, u.source) for u in listed] == [
        (u.id, u.speaker, u.source) for u in utterances
    ]


def test_ids_do_not_change_as_the_folder_grows_or_is_spelt_otherwise(tmp_path, monkeypatch):
    before = {each.id for each in read_corpus(touch(tmp_path, "ann/m.wav", "bob/m.wav"))}
    monkeypatch.chdir(touch(tmp_path, "ann/a.wav", "ann/m.flac", "al/m.wav"))
    after = [each.id for each in read_corpus("./")]
    assert before < set(after) and len(set(after)) == 5


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "people/ann/a.wav", "store/b.wav")
    (tmp_path / "people/bob").symlink_to(tmp_path / "store")
    (tmp_path / "people/ann/up").symlink_to(tmp_path / "people")
    (tmp_path / "store/back").symlink_to(tmp_path / "people")
    assert [each.id for each in read_corpus(tmp_path / "people")] == ["ann/a.wav", "bob/b.wav"]


def test_a_folder_may_carry_labels(tmp_path):
    make_lists(touch(tmp_path, "Ann Lee/a.wav", "bob/a.wav"), spk2gender="Ann%20Lee F\n")
    assert [each.gender for each in read_corpus(tmp_path)] == ["f", ""]


def test_what_is_left_out_is_reported(tmp_path, caplog):
    assert len(read_corpus(touch(tmp_path, "ann/a.wav", "stray.wav", "bob/notes.txt"))) == 1
    assert "stray.wav" in caplog.text and "bob" in caplog.text


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train/dr1/faaa0/sa1.wav", "test/dr1/mbbb0/sa1.wav"], "prepare ntimit"),
        (["x/TIMIT/TRAIN/DR1/FAAA0/SA1.WAV"], "prepare ntimit"),
        (["dr1/faaa0/sa1.wav", "dr2/mbbb0/sa1.wav"], "prepare ntimit"),
        (["enroll/ann/a.wav", "test/ann/b.wav"], r"give one of them: \S+/enroll, \S+/test"),
        (["Enroll/ann/a.wav", "test/b.wav", "noise/c.wav"], r"\S+/Enroll, \S+/test"),
        (["train/a.wav", "test/b.wav"], r"\S+/test, \S+/train"),
        (["set/enroll/ann/a.wav", "set/test/ann/b.wav"], r"\S+/set/enroll"),
        (["train-clean-100/19/198/a.flac", "SPEAKERS.TXT"], r"\S+/train-clean-100"),
        (["all/wav.scp", "enroll/wav.scp"], r"give one of them: \S+/all"),
        (["a.wav", "b.wav"], "the folder above"),
        (["ann/notes.txt"], "no audio"),
        (["a\nb/a.wav"], "rename"),
    ],
)
def test_a_folder_at_the_wrong_level(tmp_path, names, message):
    with pytest.raises(SidtoolError, match=message):
        read_corpus(touch(tmp_path, *names))


@pytest.mark.parametrize(
    "names",
    [
        ["Dev/2024/a.wav", "ann/a.wav"],
        ["Dev/a.wav"],
        ["ann/train/a.wav", "ann/test/b.wav"],
        ["faaa0/sa1.wav", "mbbb0/sa1.wav"],
    ],
)
def test_folders_that_only_look_wrong(tmp_path, names):
    assert len(read_corpus(touch(tmp_path, *names))) == len(names)


def test_a_missing_corpus_or_a_file(tmp_path):
    with pytest.raises(SidtoolError, match="no such folder"):
        read_corpus(tmp_path / "absent")
    with pytest.raises(SidtoolError, match="not a folder"):
        read_corpus(save(tmp_path / "a.wav"))


def test_find_audio(tmp_path):
    touch(tmp_path, "in/b.wav", "in/deep/a.mp3", "in/a.txt", "one.dat", "none/a.txt")
    found = find_audio([tmp_path / "one.dat", tmp_path / "in", tmp_path / "in/b.wav"])
    assert found == [str(tmp_path / name) for name in ("one.dat", "in/b.wav", "in/deep/a.mp3")]
    with pytest.raises(SidtoolError, match="none: no audio"):
        find_audio([tmp_path / "in", tmp_path / "none"])


def test_a_speaker_behind_a_broken_link_is_named(tmp_path, caplog):
    touch(tmp_path, "ann/a.wav", "bob/a.wav")
    (tmp_path / "cy").symlink_to(tmp_path / "unplugged")
    assert [each.speaker for each in read_corpus(tmp_path)] == ["ann", "bob"]
    assert f"{tmp_path / 'cy'}: left out" in caplog.text


@pytest.mark.parametrize("name", ["spk2gender", "utt2spk"])
def test_a_list_that_was_added_or_edited_is_not_written_over(tmp_path, name):
    utterances = read_corpus(touch(tmp_path / "people", "ann/a.wav", "bob/a.wav"))
    data = tmp_path / "data"
    for some in (utterances, utterances[:1], utterances):
        write_datadirs({data: some})
    (data / name).write_text("ann f\n")
    with pytest.raises(SidtoolError, match=f"would lose {name}, which"):
        write_datadirs({data: utterances})
    assert (data / name).read_text() == "ann f\n"


def test_subset_with_its_output_forgotten_spares_the_last_input(cli, tmp_path):
    utterances = read_corpus(touch(tmp_path / "people", "ann/a.wav", "ann/b.wav"))
    enroll, test = tmp_path / "enroll", tmp_path / "test"
    write_datadirs({enroll: utterances[:1], test: utterances[1:]})
    assert "would lose wav.scp" in cli.error("subset", enroll, test)
    assert [each.id for each in read_corpus(test)] == ["ann/b.wav"]
