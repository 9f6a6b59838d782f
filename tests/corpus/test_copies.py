"""Test audio that is the enrollment audio again, with other samples."""

import json

import h5py
import numpy as np
import pytest

from sidtool.corpus.contours import contour_of
from sidtool.corpus.copies import find_copies
from sidtool.corpus.signals import resampled
from sidtool.tables import text
from tests.corpus.sounds import load, recording, save, speech

RATE = 16000
SPEAKERS = ("ann", "bob", "cy")
COPIES = {
    "8 kHz": lambda path, x: save(path, resampled(x, RATE, 8000)[:], 8000),
    "22.05 kHz": lambda path, x: save(path, resampled(x, RATE, 22050)[:], 22050),
    "MP3": lambda path, x: path.write_bytes(recording("mp3", "libmp3lame", x)),
    "gain": lambda path, x: save(path, 0.9 * x, RATE),
    "cut": lambda path, x: save(path, x[5123:], RATE),
    "padded": lambda path, x: save(path, np.pad(x, (23456, 3000)), RATE),
}


def said(speaker, sentence):
    return speech(SPEAKERS.index(speaker), sentence, 3.0, RATE).astype(np.float32)


@pytest.fixture
def trained(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for speaker in SPEAKERS:
        save(tmp_path / "enroll" / speaker / "0.wav", said(speaker, 0), RATE)
        save(tmp_path / "test" / speaker / "1.wav", said(speaker, 1), RATE)
    cli("extract", "enroll", "enroll.h5")
    cli("train", "--mixtures", 2, "enroll.h5", "models.h5")
    return tmp_path


def overlap(cli, data):
    cli("score", "--allow-overlap", "models.h5", data, "scores.h5")
    return json.loads(cli("evaluate", "--json", "scores.h5"))["systems"][0]["overlap"]


@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_among_new_recordings_is_the_overlap_error(cli, trained, kind):
    COPIES[kind](trained / "test/bob/again.wav", said("bob", 0))
    message = cli.error("score", "models.h5", "test", "scores.h5")
    assert "1 of the 4" in message and "--allow-overlap" in message
    assert "bob/again.wav as a copy of bob/0.wav" in message
    assert overlap(cli, "test") == 1


def test_enrollment_audio_through_simulate(cli, trained):
    cli("simulate", "--codec", "gsm", "enroll", "calls")
    assert overlap(cli, "calls") == 3
    cli("extract", "calls", "calls.h5")
    assert "--allow-overlap" in cli.error("rescore", "scores.h5", "enroll.h5", "calls.h5", "x.h5")
    assert "--allow-overlap" in cli.error("group", "enroll.h5", "calls.h5", "x.h5")


def test_the_same_samples_count_once(cli, trained):
    assert (overlap(cli, "enroll"), overlap(cli, "test")) == (3, 0)


def test_archives_without_contours_still_know_the_same_samples(cli, trained):
    with h5py.File("enroll.h5", "r+") as file:
        del file["utterances/contour"]
    assert overlap(cli, "enroll.h5") == 3
    cli("train", "--mixtures", 2, "enroll.h5", "models.h5")
    assert (overlap(cli, "enroll"), overlap(cli, "test")) == (3, 0)


def test_contours_that_are_not_text_are_damage(cli, trained):
    with h5py.File("models.h5", "r+") as file:
        del file["sources/contour"]
        file["sources/contour"] = np.zeros(3)
    assert "damaged" in cli.error("score", "models.h5", "test", "scores.h5")


def test_validate_finds_a_copy_under_another_name(cli, trained):
    COPIES["MP3"](trained / "enroll/cy/again.wav", said("bob", 0))
    COPIES["gain"](trained / "enroll/ann/again.wav", said("ann", 0))
    (problem,) = json.loads(cli.run("validate", "--json", "enroll").out)["problems"]
    assert "cy/again.wav of speaker cy is the same audio as enroll/bob/0.wav" in problem


def copies(known, tested, speakers=None):
    known, tested = (text(contour_of(x, RATE) for x in sounds) for sounds in (known, tested))
    return find_copies(known, text(speakers or ["ann"] * len(known)), tested)


def test_a_shared_greeting_makes_no_copy():
    greeting = said("cy", 0)
    one, other = (np.hstack([greeting, said("ann", i), said("ann", i + 1)]) for i in (0, 2))
    assert copies([one], [other, 0.5 * one]) == {1: 0}


def test_what_two_speakers_share_is_nobodys_speech():
    notice, own = said("cy", 0), said("ann", 0)
    assert copies([notice, 0.7 * notice, own], [notice, own], ["ann", "bob", "ann"]) == {1: 2}


def test_different_sounds_with_one_rhythm_are_no_copies():
    times = np.arange(3 * RATE) / RATE
    swell = (0.55 + 0.45 * np.sin(2 * np.pi * 3 * times)) ** 2
    low, high = ((swell * (times * pitch % 1 - 0.5)).astype(np.float32) for pitch in (110, 190))
    assert copies([low], [high]) == {}


@pytest.mark.parametrize("length", [0, 100, 700, RATE])
def test_silence_and_scraps_are_no_copies(length):
    scraps = [np.zeros(length, np.float32), said("ann", 0)[RATE:][: min(length, 700)]]
    assert copies(scraps, scraps) == {}


def test_real_speech_through_a_line_is_found_and_nothing_else(corpora):
    def contours(folder):
        files = sorted((corpora / folder).glob("f1[04]*/*"))
        speakers = text(file.parent.name for file in files)
        return text(contour_of(load(file), 8000) for file in files), speakers

    calls, _ = contours("elsewhere48/phone")
    assert find_copies(*contours("chapters48/test"), calls) == {i: i for i in range(16)}
    assert find_copies(*contours("chapters48/enroll"), calls) == {}
