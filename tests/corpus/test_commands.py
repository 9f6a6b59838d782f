"""What users bring, from the files to the answer."""

import json
from collections import Counter

import h5py
import numpy as np
import pytest
import soxr

from sidtool.corpus import audio
from sidtool.corpus.voices import call, make_voice
from tests.corpus.sounds import encode, make_folders, make_lists, save, speech, touch

PEOPLE = ["José Núñez", "李雷", "=cmd()", "<script>"]


def answers(path):
    with h5py.File(path) as file:
        best = file["candidates"][:][file["offsets"][:-1]]
        names = file["speakers/id"].asstr()[:][best]
        return dict(zip(file["trials/id"].asstr()[:], names, strict=True))


def test_one_voice_in_every_form_gets_the_same_answer(cli, tmp_path):
    for number, name in enumerate(PEOPLE):
        for sentence in range(4):
            save(
                tmp_path / f"enroll/{name}/day 1/{sentence}.wav", call(make_voice(number), sentence)
            )
    test, voice = tmp_path / "test" / PEOPLE[1], call(make_voice(1), 9)
    for rate in (8000, 16000, 44100):
        save(test / f"{rate}.WAV", soxr.resample(voice, 8000, rate), rate)
    forms = {
        "quiet": voice / 100,
        "clipped": np.clip(voice * 3, -1, 1),
        "offset": voice + 0.25,
        "padded": np.pad(voice, 80_000),
        "stereo": np.column_stack([voice, voice]),
        "right": np.column_stack([0 * voice, voice]),
    }
    for name, samples in forms.items():
        save(test / f"{name}.wav", samples)
    save(test / "float.wav", voice * 32768, subtype="FLOAT")
    save(test / "gsm.wav", voice, subtype="GSM610")
    save(test / "mp3.wav", voice, format="MP3")
    save(test / "sphere", voice, format="NIST", subtype="ALAW")
    encode(test / "memo.m4a", voice, 8000, "ipod", "aac")
    encode(test / "browser.webm", voice, 8000, "webm", "libopus")
    for split in ("enroll", "test"):
        cli("extract", tmp_path / split, tmp_path / f"{split}.h5", "--jobs", 1)
    cli("train", tmp_path / "enroll.h5", tmp_path / "models.h5", "--jobs", 1)
    cli("score", tmp_path / "models.h5", tmp_path / "test.h5", tmp_path / "scores.h5", "--jobs", 1)
    assert answers(tmp_path / "scores.h5") == {
        f"{PEOPLE[1]}/{path.name}": PEOPLE[1] for path in test.iterdir()
    }


@pytest.fixture
def faulty(tmp_path):
    """A corpus with four good files, and the names of the bad ones."""
    people = make_folders(tmp_path / "people")
    bad = {
        "silent.wav": np.zeros(8000),
        "short.wav": speech()[4000:4100],
        "nan.wav": np.append(speech(), np.nan),
        "call.wav": np.column_stack([speech(2), speech(3)]),
    }
    for name, samples in bad.items():
        save(people / "ann" / name, samples, subtype="FLOAT")
    save(people / "bob/slow.wav", rate=6000)
    (people / "bob/empty.wav").touch()
    (people / "bob/text.wav").write_text("hello")
    (people / "bob/cut.wav").write_bytes((people / "bob/0.wav").read_bytes()[:9000])
    return people, [*bad, "slow.wav", "empty.wav", "text.wav", "cut.wav"]


def test_extract_lists_every_bad_file_and_keeps_the_old_archive(cli, faulty, tmp_path):
    (people, bad), feats = faulty, tmp_path / "feats.h5"
    result = cli.run("extract", people, feats, "--skip-bad")
    assert result.status == 0 and "2 speakers, 12 files" in result.err
    before = feats.read_bytes()
    message = cli.error("extract", people, feats)
    assert all(name in message and name in result.err for name in bad)
    assert len(message.splitlines()) == len(bad) + 1 and feats.read_bytes() == before


def test_validate_finds_every_problem_and_sums_up_the_rest(cli, faulty):
    people, bad = faulty
    save(people / "cy/wide.flac", speech(4, rate=16000, seconds=1.5), 16000, "FLAC")
    save(people / "cy/copy.flac", speech(0, 1), format="FLAC")
    result = cli.run("validate", people, "--json")
    found = json.loads(result.out)
    assert result.status == 1 and len(found["problems"]) == len(bad) + 1
    assert all(any(name in problem for problem in found["problems"]) for name in [*bad, "copy"])
    assert (found["speakers"], found["utterances"]) == (3, 6)
    assert found["hours"] == pytest.approx(6.5 / 3600)
    assert found["rates"] == {"8000": 5, "16000": 1}
    assert list(found["shortest"].items()) == [("ann", 2), ("bob", 2), ("cy", 2.5)]


def test_validate_reports_lists_and_audio_in_one_pass(cli, tmp_path):
    data = make_lists(
        tmp_path,
        wav=f"r {save(tmp_path / 'r.wav')}\ngone gone.wav\npipe touch {tmp_path}/ran |",
        segments="a r 0 1\nb r 0.5 9\nc gone 0 1\nd r 1 0\ne r 0 1\nf pipe 0 1\nbroken",
        utt2spk="a s\na t\nb s\nc s\nd s\nf s\nbroken s",
    )
    result = cli.run("validate", data)
    for place in ("wav.scp:3", "gone.wav", "utt2spk:2", *(f"segments:{n}" for n in (2, 4, 5, 7))):
        assert place in result.out
    assert "7 problems" in result.err and not (tmp_path / "ran").exists()


def test_a_sound_corpus_validates(cli, tmp_path):
    assert "problems    0\nspeakers    2\nutterances  4" in cli("validate", make_folders(tmp_path))


def test_the_same_audio_under_two_names_stops_extract(cli, tmp_path):
    people = make_folders(tmp_path / "people")
    save(people / "bob/copy.flac", speech(0, 1), format="FLAC")
    message = cli.error("extract", people, tmp_path / "feats.h5", "--skip-bad")
    assert "ann/1.wav" in message and "bob/copy.flac" in message
    assert not (tmp_path / "feats.h5").exists()


def test_commands_run_only_when_allowed_and_each_recording_is_decoded_once(
    cli, tmp_path, monkeypatch
):
    path, names = save(tmp_path / "x.wav", subtype="GSM610"), ["a/b.c", "d" * 240, "e", "f"]
    data = make_lists(
        tmp_path / "data",
        wav=f"r1 touch {tmp_path}/ran; cat {path} |\nr2 {path}",
        segments="".join(
            f"{name} r{n % 2 + 1} {n / 4} {n / 4 + 0.25}\n" for n, name in enumerate(names)
        ),
        utt2spk="".join(f"{name} s{n % 2}\n" for n, name in enumerate(names)),
    )
    assert "--allow-commands" in cli.error("extract", data, tmp_path / "feats.h5")
    assert not (tmp_path / "ran").exists()
    opened, open_streams = Counter(), audio.open_streams
    monkeypatch.setattr(
        audio,
        "open_streams",
        lambda source, *rest: opened.update([source]) or open_streams(source, *rest),
    )
    cli("extract", data, tmp_path / "feats.h5", "--allow-commands", "--jobs", 1)
    assert list(opened.values()) == [1, 1]
    with h5py.File(tmp_path / "feats.h5") as file:
        assert sorted(file["utterances/id"].asstr()) == names


def test_skip_bad_survives_a_bad_first_file_and_a_wholly_bad_shard(cli, tmp_path):
    people, feats = tmp_path / "people", tmp_path / "feats.h5"
    save(people / "bob/wide.wav", speech(rate=16000), 16000)
    touch(people, "ann/empty.wav")
    assert "ann/empty.wav" in cli.error("extract", people, feats, "--native-rate")
    cli("extract", people, feats, "--native-rate", "--skip-bad", "--shard", "1/2")
    assert "16000" in cli("info", feats)
    (people / "bob/wide.wav").write_text("gone")
    assert "no utterance is usable" in cli.error("extract", people, feats, "--skip-bad")
