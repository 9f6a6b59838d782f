"""How members adapt to a population, and those that hear only wideband speech."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

import sidtool
from sidtool.recognition.members.wide import WHOLE
from sidtool.recognition.model import built_in
from sidtool.recognition.summaries import Band, Summaries


def test_an_axis_along_which_everyones_recordings_vary_stops_misleading():
    ensemble = built_in(None).ensemble.only(["isv-mel"])
    width, random = ensemble.zeros("isv-mel", 0).shape[1], np.random.default_rng(0)
    axis = random.standard_normal(width)
    vectors = random.standard_normal((12, 1, width)) + 3 * random.standard_normal((12, 9, width))
    vectors = 0.002 * (vectors + 2 * random.standard_normal((12, 9, 1)) * axis).astype(np.float32)
    people = [Summaries({"isv-mel": own[:5]}, np.full(5, 3.0)) for own in vectors]
    voices = Summaries.join([own.pooled() for own in people])
    trials = Summaries({"isv-mel": vectors[:, 5:].reshape(-1, width)}, np.full(48, 3.0))

    def right(one):
        best = one.compare(trials, one.models(voices), Band.NARROW).argmax(axis=1)
        return np.mean(best == np.repeat(np.arange(12), 4))

    adapted = ensemble.adapted(people)
    assert right(ensemble) < 0.6
    assert right(adapted) > 0.95
    assert adapted.adapted([]).arrays().keys() == ensemble.arrays().keys()
    assert ensemble.adapted([own[:1] for own in people]).arrays().keys() == ensemble.arrays().keys()


def test_the_noise_floor_is_white_noise_of_that_power():
    noise = np.random.default_rng(0).standard_normal(48000).astype(np.float32)
    tone = np.float32(2**0.5) * np.sin(np.arange(48000, dtype=np.float32) * 0.3)
    floored = replace(WHOLE, noise_floor=0.01).extract(0.1 * tone).mean(axis=0)
    louder, equal, fainter = (
        np.abs(
            replace(WHOLE, noise_floor=0.0).extract(0.1 * tone + gain * noise).mean(axis=0)
            - floored
        ).max()
        for gain in (0.014, 0.01, 0.007)
    )
    assert equal < min(louder, fainter)


def test_wideband_members_take_no_room_until_someone_has_such_speech(voices, readers, tmp_path):
    def stored(path):
        with h5py.File(path) as file:
            return [any("wide" in name for name in file[g]) for g in ("bank", "people/heard/bank")]

    known, grown, fresh = tmp_path / "known", tmp_path / "grown.h5", tmp_path / "fresh.h5"
    sidtool.enroll(voices.folder(known, (0, 1), [0, 1]), grown)
    assert stored(grown) == [False, False]
    name = readers.names[0]
    readers.folder(known, [name], count=2)
    answers = []
    for archive in (grown, fresh):
        sidtool.enroll(known, archive)
        assert stored(archive) == [True, True]
        found = sidtool.Recognizer(archive).identify(readers.files(name)[2], closed_set=True)
        answers.append({one.speaker: one.score for one in found.candidates})
    assert found.speaker == name
    assert answers[0] == pytest.approx(answers[1], abs=1e-3)
