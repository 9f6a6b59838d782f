"""People from sidtool 0.1.0.

format1/frozen.h5 is that release's, frozen at nine synthetic voices with two small members, and
scores.json has its scores for each voice's sentence 5.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import sidtool
from sidtool.archive import migration
from sidtool.archive.people import PeopleArchive
from sidtool.corpus.voices import call, make_voice
from sidtool.corpus.writer import write_wav
from sidtool.steps.info import info
from tests.fixtures.chain import dense

FROZEN = Path(__file__).parent / "format1" / "frozen.h5"
KEPT = Path(__file__).parents[1] / "released" / "0.1.0" / "people.h5"
SCORES = np.array(json.loads(FROZEN.with_name("scores.json").read_text()))


def record(folder, numbers, sentences):
    for number in numbers:
        for sentence in sentences:
            path = folder / f"voice{number}" / f"{sentence}.wav"
            write_wav(path, call(make_voice(number), sentence), 8000)
    return folder


def test_its_isv_and_plda_score_as_they_did(cli, tmp_path):
    cli("score", FROZEN, record(tmp_path / "test", range(9), [5]), tmp_path / "s.h5")
    assert dense(tmp_path / "s.h5")[0] == pytest.approx(SCORES, abs=0.01)


def test_frozen_people_keep_their_scores_in_the_recognizer_and_when_they_grow(cli, tmp_path):
    grown = shutil.copyfile(FROZEN, tmp_path / "grown.h5")
    cli("enroll", record(tmp_path / "new", [10], range(3)), grown)
    assert (info(grown)["format_version"], info(grown)["config"]["frozen"]) == (2, True)
    cli("extract", "--feat", "stack", record(tmp_path / "test", range(9), [5]), tmp_path / "f.h5")
    cli("score", grown, tmp_path / "f.h5", tmp_path / "s.h5")
    assert info(grown)["enrolled"][2] == "voice10"
    assert np.delete(dense(tmp_path / "s.h5")[0], 2, axis=1) == pytest.approx(
        SCORES, abs=0.02 * SCORES.std()
    )
    for archive, number in ((FROZEN, 3), (grown, 3), (grown, 10)):
        found = sidtool.Recognizer(archive).identify(call(make_voice(number), 6, seconds=6), 8000)
        assert found.candidates[0].speaker == f"voice{number}"


def test_people_whose_features_were_kept_get_the_built_in_calibration(tmp_path):
    with sidtool.Recognizer(KEPT) as people:
        assert people.threshold(false_accept=1) > people.threshold(false_accept=10)
        assert not people.model.fingerprint
        before = people.identify(call(make_voice(1), 7), 8000, closed_set=True)
    upgraded = shutil.copyfile(KEPT, tmp_path / "people.h5")
    sidtool.enroll(None, upgraded)
    assert (
        sidtool.Recognizer(upgraded).identify(call(make_voice(1), 7), 8000, closed_set=True)
        == before
    )
    with PeopleArchive(KEPT) as old, PeopleArchive(upgraded) as new:
        assert new.format_version == 2
        assert sorted(new.sources["audio"]) == sorted(old.sources["audio"])


def test_many_people_are_not_heard_again_at_each_start(monkeypatch):
    monkeypatch.setattr(migration, "MOST_HEARD_AGAIN", 2)
    with PeopleArchive(KEPT) as archive:
        assert archive.population.threshold(5) == pytest.approx(
            archive.file["people/thresholds"][0]
        )
    assert (
        sidtool.Recognizer(KEPT).identify(call(make_voice(0), 7), 8000).candidates[0].speaker
        == "voice0"
    )
