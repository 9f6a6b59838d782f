"""Archives that are each sound, but would give a wrong figure together."""

import json
import shutil
from pathlib import Path

import pytest
import soundfile


@pytest.fixture(autouse=True)
def here(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("enroll", "test", "models", "scores"):
        shutil.copy(world / f"{name}.h5", ".")


def segments(cli, name, world, rows):
    """NAME.h5, from (speaker, recording, start, end) rows."""
    (data := Path(name)).mkdir()
    for number, (speaker, recording, start, end) in enumerate(rows):
        for file, line in {
            "wav.scp": f"{name}{number} {world / recording}",
            "segments": f"{name}{number} {name}{number} {start} {end}",
            "utt2spk": f"{name}{number} {speaker}",
        }.items():
            with open(data / file, "a") as lines:
                print(line, file=lines)
    cli("extract", "--no-vad", data, f"{name}.h5")
    return f"{name}.h5"


def system(cli, *words):
    return json.loads(cli("evaluate", "--json", *words))["systems"][0]


@pytest.mark.parametrize(
    ("options", "difference"),
    [(["--feat", "lpcc"], "pfs against lpcc"), (["--cmn"], "--cmn False against True")],
)
def test_other_features_are_named(cli, world, options, difference):
    cli("extract", *options, world / "test", "other.h5")
    assert difference in cli.error("score", "models.h5", "other.h5", "x.h5")
    assert difference in cli.error("rescore", "scores.h5", "models.h5", "other.h5", "x.h5")
    assert difference in cli.error("rescore", "scores.h5", "enroll.h5", "other.h5", "x.h5")


def test_scores_over_different_trials_are_not_compared(cli, world):
    shutil.copytree(world / "test", "fewer")
    Path("fewer/bob/3.wav").unlink()
    cli("extract", "fewer", "fewer.h5")
    cli("score", "models.h5", "fewer.h5", "other.h5")
    assert "bob/3.wav" in cli.error("evaluate", "scores.h5", "other.h5")
    assert "bob/3.wav" in cli.error("rescore", "scores.h5", "models.h5", "fewer.h5", "x.h5")
    cli("score", "--pool", "models.h5", "test.h5", "pooled.h5")
    cli("score", "--pool", "models.h5", "fewer.h5", "other.h5")  # The same ids, from less audio.
    assert "different trials" in cli.error("evaluate", "pooled.h5", "other.h5")


def test_a_speaker_who_is_not_enrolled_is_counted_as_such(cli, world):
    shutil.copytree(world / "enroll", "some", ignore=shutil.ignore_patterns("bob"))
    cli("train", "--mixtures", 2, "--subset", "some", "enroll.h5", "some.h5")
    cli("score", "some.h5", "test.h5", "x.h5")
    assert system(cli, "x.h5")["not_enrolled"] == 2
    assert "not enrolled" in cli("evaluate", "x.h5")


def test_enrolled_audio_is_known_under_any_name_and_in_any_container(cli, world):
    shutil.copytree(world / "test", "leaky")
    samples, rate = soundfile.read(world / "enroll/bob/0.wav", dtype="int16")
    soundfile.write("leaky/bob/new.flac", samples, rate)
    cli("extract", "leaky", "leaky.h5")
    for pool in ([], ["--pool"]):
        message = cli.error("score", *pool, "models.h5", "leaky.h5", "x.h5")
        assert "bob/new.flac" in message and "--allow-overlap" in message
    cli("score", "--allow-overlap", "models.h5", "leaky.h5", "x.h5")
    assert system(cli, "x.h5")["overlap"] == 1
    assert "overlap" in cli("evaluate", "x.h5") and "overlap" not in cli("evaluate", "scores.h5")


def test_overlap_in_the_second_stage_alone(cli):
    cli("train", "--mixtures", 1, "test.h5", "leaky.h5")
    for second in ("leaky.h5", "test.h5"):
        words = ("rescore", "scores.h5", second, "test.h5", "x.h5")
        assert "--allow-overlap" in cli.error(*words)
        cli(*words, "--allow-overlap")
        assert system(cli, "x.h5")["overlap"] == 8


def test_parts_of_one_recording_overlap_only_if_their_times_do(cli, world):
    def part(name, start, end):
        return segments(cli, name, world, [("bob", "enroll/bob/0.wav", start, end)])

    cli("train", "--mixtures", 1, part("first", 0, 1.2), "first-models.h5")
    cli("score", "first-models.h5", part("next", 1.2, -1), "x.h5")
    for test in (part("across", 1.1, 1.9), part("whole", 0, -1)):
        assert "--allow-overlap" in cli.error("score", "first-models.h5", test, "x.h5")
