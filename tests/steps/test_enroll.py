"""`enroll`: growing, removing, freezing, background speech and two runs at once."""

import json
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
import soundfile

from sidtool.archive.people import PeopleArchive
from sidtool.corpus.voices import call, make_voice
from sidtool.errors import SidtoolError
from sidtool.recognition import enrollment
from sidtool.steps import enroll as step
from sidtool.steps.enroll import enroll
from sidtool.steps.identify import identify


def models(path):
    """Each person's parameters."""
    with PeopleArchive(path) as archive:
        bank = archive.bank
        return {
            name: {key: bank.read(key, np.array([i])).tobytes() for key in bank.arrays}
            for i, name in enumerate(archive.speakers["id"])
        }


def test_growing_without_the_earlier_audio_equals_enrolling_at_once(voices, tmp_path):
    grown, once = tmp_path / "grown.h5", tmp_path / "once.h5"
    enroll(voices.folder(tmp_path / "a", [2, 1], [1, 3]), grown, jobs=1)
    shutil.rmtree(tmp_path / "a")
    voices.folder(tmp_path / "b", [1, 2], [0, 2])
    done = enroll(voices.folder(tmp_path / "b", [0]), grown, jobs=2)
    assert (done.speakers, done.added, done.utterances) == (3, 1, 8)
    enroll(voices.folder(tmp_path / "c", range(3)), once, jobs=1)
    assert models(grown) == models(once)


def test_a_grown_folder_adds_only_its_new_audio(voices, tmp_path):
    folder, archive = voices.folder(tmp_path / "known", [0, 1], [0, 1]), tmp_path / "p.h5"
    enroll(folder, archive, jobs=1)
    before = archive.stat()
    shutil.copy(folder / "v00" / "0.wav", folder / "v00" / "copy.wav")
    assert enroll(folder, archive, jobs=1).utterances == 0
    assert archive.stat().st_ino == before.st_ino
    assert enroll(voices.folder(folder, [1], [2]), archive, jobs=1).utterances == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["known", "p.h5"]


def test_the_same_audio_under_two_names_at_once_is_refused(cli, voices, people, tmp_path):
    archive, folder = shutil.copy(people, tmp_path), voices.folder(tmp_path / "new", [4], [0])
    shutil.copytree(folder / "v04", folder / "Zoë")
    message = cli.error("enroll", folder, archive)
    assert "Zoë" in message and "v04" in message
    assert (tmp_path / "people.h5").read_bytes() == people.read_bytes()


def test_removal_leaves_the_archive_of_those_who_stay(cli, voices, tmp_path):
    archive, without = tmp_path / "p.h5", tmp_path / "without.h5"
    enroll(voices.folder(tmp_path / "a", range(3), [0, 1]), archive, jobs=1)
    with PeopleArchive(archive) as opened:
        digest = opened.sources["audio"][opened.sources["speaker"] == "v01"][0]
    assert "not enrolled" in cli.error("enroll", "--remove", "nobody", archive)
    cli("enroll", "--remove", "v01", archive)
    assert json.loads(cli("info", "--json", archive))["enrolled"] == ["v00", "v02"]
    assert digest.encode() not in archive.read_bytes()
    enroll(voices.folder(tmp_path / "b", [0, 2], [0, 1]), without, jobs=1)
    assert models(archive) == models(without)
    cli("enroll", "--remove", "v00", archive)
    assert identify(archive, voices.file(2, 0))[0].speaker == "v02"
    assert abs(json.loads(cli("info", "--json", archive))["threshold"]) < 10
    assert "delete it" in cli.error("enroll", "--remove", "v02", archive)


def test_background_voices_are_never_named_and_never_raise_a_score(cli, voices, tmp_path):
    alone, archive = voices.folder(tmp_path / "alone", [3]), tmp_path / "p.h5"
    files = [voices.file(number) for number in (3, *range(12, 24))]
    cli("enroll", alone, archive)
    before = identify(archive, *files, jobs=1)
    others = voices.folder(tmp_path / "others", range(10), [0, 1])  # The person is among them.
    cli("enroll", "--jobs", 1, "--background", others, archive)
    with PeopleArchive(archive) as opened:
        assert opened.config["background_voices"] == 9
    answers = identify(archive, *files, jobs=1)
    assert answers[0].speaker == "v03"
    assert sum(one.speaker is not None for one in answers[1:]) <= 2
    assert {candidate.speaker for one in answers for candidate in one.candidates} == {"v03"}
    assert all(now.score <= then.score for now, then in zip(answers, before, strict=True))


def test_the_strictness_is_stored_and_each_kind_replaces_the_other(cli, voices, people, tmp_path):
    archive = shutil.copy(people, tmp_path)

    def threshold(*options):
        cli("enroll", *options, archive)
        return json.loads(cli("info", "--json", archive))["threshold"]

    assert threshold("--threshold", 40) == 40
    assert identify(archive, voices.file(0))[0].speaker is None
    assert threshold("--false-accept", 20) < threshold("--false-accept", 1) < 40
    assert "only one" in cli.error("enroll", "--threshold", 1, "--false-accept", 1, archive)


def test_frozen_parts_change_nobody_else_and_take_more_speech(voices, tmp_path, monkeypatch):
    monkeypatch.setattr(enrollment, "MOST_KEPT", 4)
    archive = tmp_path / "p.h5"
    assert enroll(voices.folder(tmp_path / "a", range(5)), archive, jobs=1).frozen
    with h5py.File(archive) as file:
        assert "heard" not in file["people"]
    before, at_once = models(archive), shutil.copy(archive, tmp_path / "once.h5")
    enroll(voices.folder(tmp_path / "b", [5], [0, 1]), archive, jobs=1)
    enroll(voices.folder(tmp_path / "c", [5], [2, 3]), archive, jobs=1)
    enroll(voices.folder(tmp_path / "d", [5]), at_once, jobs=1)
    stepwise, whole = (identify(a, voices.file(5), closed_set=True)[0] for a in (archive, at_once))
    assert stepwise.speaker == "v05" and stepwise.score == pytest.approx(whole.score, abs=0.05)
    enroll(None, archive, remove=["v05", "v01"])
    assert models(archive) == {name: model for name, model in before.items() if name != "v01"}
    with pytest.raises(SidtoolError, match="frozen"):
        enroll(None, archive, background=tmp_path / "d")


def test_a_long_recording_is_sampled(tmp_path):
    (tmp_path / "known").mkdir()
    soundfile.write(tmp_path / "known/Ann.wav", np.tile(call(make_voice(0), seconds=10), 10), 8000)
    enroll(tmp_path / "known", tmp_path / "p.h5", jobs=1)
    with PeopleArchive(tmp_path / "p.h5") as archive:
        assert archive.speakers["frames"] == pytest.approx(6000, rel=0.05)


def test_hum_is_passed_over_and_a_person_needs_speech(cli, voices, tmp_path):
    folder = voices.folder(tmp_path / "known", [0, 1], [0])
    (folder / "fridge").mkdir()
    for name, hertz in (("v00", 50), ("fridge", 60)):
        hum = 0.1 * np.sin(2 * np.pi * hertz * np.arange(16000) / 8000)
        soundfile.write(folder / name / "hum.wav", hum, 8000)
    assert "speaker fridge has 0 s" in cli.error("enroll", folder, tmp_path / "p.h5")
    assert "2 enrolled" in cli("enroll", "--skip-bad", folder, tmp_path / "p.h5")
    with PeopleArchive(tmp_path / "p.h5") as archive:
        assert len(archive.sources["audio"]) == 2


def test_two_runs_at_once_both_end_up_in_the_archive(voices, tmp_path):
    folders = [voices.folder(tmp_path / str(n), [n, n + 1], [0, 1]) for n in (0, 2)]
    command = [sys.executable, "-m", "sidtool", "--quiet", "enroll", "--jobs", "1"]
    runs = [subprocess.Popen([*command, folder, tmp_path / "p.h5"]) for folder in folders]
    assert [run.wait() for run in runs] == [0, 0]
    assert list(models(tmp_path / "p.h5")) == ["v00", "v01", "v02", "v03"]


def test_without_locks_the_later_run_fails_and_loses_nothing(voices, people, tmp_path, monkeypatch):
    archive, refit = tmp_path / "p.h5", step.enrolled

    def overtaken(*arguments, **options):
        shutil.copy(people, archive)
        return refit(*arguments, **options)

    monkeypatch.setattr(step, "enrolled", overtaken)
    with pytest.raises(SidtoolError, match="another run"):
        enroll(voices.folder(tmp_path / "known", [0, 1], [0]), archive, jobs=1)
    assert archive.read_bytes() == people.read_bytes()


def test_another_file_is_never_replaced(cli, voices, tmp_path):
    folder = voices.folder(tmp_path / "known", [0, 1], [0])
    cli("extract", folder, tmp_path / "f.h5")
    cli("train", tmp_path / "f.h5", tmp_path / "m.h5")
    assert "not people from `enroll`" in cli.error("enroll", folder, tmp_path / "m.h5")
    assert "not a sidtool archive" in cli.error("enroll", folder, folder / "v00" / "0.wav")
