import math

import numpy as np
import pytest
import soundfile

from sidtool.corpus import spool, telephone
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.telephone import PEAK, Line, through_codec, through_line, transmit
from sidtool.corpus.voices import make_voice, speak
from tests.corpus.sounds import load, make_folders, make_lists, save, snapshot, speech

QUIET = (math.inf, math.inf)


def rng(seed=0):
    return np.random.default_rng(seed)


def snr(clean, noisy):
    return 10 * np.log10(np.sum(clean**2) / np.sum((noisy - clean) ** 2))


def response(line, seed=0):
    """Decibels at each whole number of hertz."""
    impulse = np.zeros(8000, np.float32)
    impulse[3840] = 1  # Where two of the filter's blocks meet.
    heard = through_line(impulse, rng(seed), line)
    assert np.argmax(abs(heard)) == 3840
    return 20 * np.log10(abs(np.fft.rfft(heard)) + 1e-12)


def test_the_band_limits():
    decibels = response(Line(ripple=0, snr=QUIET))
    np.testing.assert_allclose(decibels[[300, 1000, 2500, 3400]], [-3, 0, 0, -3], atol=0.3)
    assert decibels[:100].max() < -40 and decibels[3900:].max() < -25


def test_each_line_has_its_own_response_of_the_size_asked_for():
    flat = response(Line(ripple=0, snr=QUIET))
    ripples = np.array([response(Line(ripple=3, snr=QUIET), seed) - flat for seed in range(100)])
    assert ripples[:, 300:3400].std(axis=0).mean() == pytest.approx(3, abs=0.5)


def test_noise_is_at_the_snr_asked_for():
    clean = through_line(speech(), rng(), Line(snr=QUIET))
    assert snr(clean, through_line(speech(), rng(), Line(snr=(12, 12)))) == pytest.approx(
        12, abs=0.01
    )


@pytest.mark.parametrize(
    ("codec", "least", "most"), [("ulaw", 35, 40), ("alaw", 35, 40), ("gsm", 8, 25)]
)
@pytest.mark.parametrize("gain", [0.001, 4])
def test_a_codec_neither_overloads_nor_pads(codec, least, most, gain):
    samples = speech()[:7001]
    coded = through_codec(gain * samples, codec)
    assert len(coded) == 7001 and abs(coded).max() < 1
    assert least < snr(samples * PEAK / abs(samples).max(), coded) < most


def test_a_long_call_is_made_in_blocks_without_seams(monkeypatch):
    def heard(codec):
        return transmit(speech(seconds=4), rng(), line=Line(), codec=codec)[:]

    plain, gsm = heard("none"), heard("gsm")
    monkeypatch.setattr(telephone, "_BLOCK", 9600)
    monkeypatch.setattr(spool, "MEMORY_SAMPLES", 5000)
    np.testing.assert_allclose(heard("none"), plain, atol=1e-5)
    assert snr(plain, heard("gsm")) > snr(plain, gsm) - 0.5


@pytest.mark.parametrize("number", [0, 1])
def test_a_voice_speaks_at_its_own_pitch(number):
    voice = make_voice(number)
    frames = speak(voice, seconds=4).reshape(-1, 400)
    frames = frames[frames.std(axis=1) > np.median(frames.std(axis=1))]
    cepstra = np.fft.irfft(np.log(abs(np.fft.rfft(frames * np.hanning(400)))))
    assert 8000 / np.median(20 + cepstra[:, 20:130].argmax(axis=1)) == pytest.approx(
        voice.pitch, 0.12
    )


def test_ids_and_labels_are_kept_and_every_id_gets_its_own_file(cli, tmp_path):
    names = ["../../up", "A", "a", "s_a", "x" * 240, "<b>=é"]
    source = save(tmp_path / "long.flac", speech(seconds=3, rate=16000), 16000, "FLAC")
    data = make_lists(
        tmp_path / "data",
        wav=f"r {source}",
        segments="".join(f"{name} r {n / 2} {n / 2 + 0.5}\n" for n, name in enumerate(names)),
        utt2spk="".join(f"{name} {'s' if n else '..'}\n" for n, name in enumerate(names)),
        spk2gender="s f",
        spk2region="s Western Cape",
    )
    cli("simulate", data, tmp_path / "out")
    before, after = read_corpus(data), read_corpus(tmp_path / "out")
    assert [(u.id, u.speaker, u.gender, u.region) for u in after] == [
        (u.id, u.speaker, u.gender, u.region) for u in before
    ]
    files = {str(path).lower() for path in (tmp_path / "out/wav").rglob("*.wav")}
    assert files == {each.source.lower() for each in after} and len(files) == len(names)
    for info in (soundfile.info(each.source) for each in after):
        assert (info.samplerate, info.frames, info.subtype) == (8000, 4000, "PCM_16")


def test_a_call_depends_only_on_the_seed_and_itself(cli, tmp_path):
    def last_call(people, *options):
        cli("simulate", people, tmp_path / "out", *options)
        return load(read_corpus(tmp_path / "out")[-1].source)

    people = make_folders(tmp_path / "people")
    first = last_call(people, "--jobs", 2)
    (people / "ann/0.wav").unlink()
    np.testing.assert_array_equal(last_call(people, "--jobs", 1), first)
    assert snr(first, last_call(people, "--seed", 1)) < 25

    scaled = speech(1, 1) / abs(speech(1, 1)).max() * PEAK
    expected, _ = soundfile.read(save(tmp_path / "gsm.wav", scaled, subtype="GSM610"), 8000)
    np.testing.assert_array_equal(last_call(people, "--no-line", "--codec", "gsm"), expected)


def test_nothing_of_the_users_is_replaced(cli, tmp_path):
    people, out = make_folders(tmp_path / "people"), tmp_path / "out"
    cli("simulate", people, out)
    cli("subset", out, tmp_path / "part")
    (out / "wav/notes.txt").write_text("mine")
    before = snapshot(tmp_path)
    assert "already exists" in cli.error("simulate", people, people)
    assert "holds the input" in cli.error("simulate", out, out)
    assert "holds the input" in cli.error("simulate", tmp_path / "part", out)
    assert "notes.txt" in cli.error("simulate", people, out)
    assert "inside" in cli.error("simulate", people, people / "gsm")
    assert "inside" in cli.error("subset", people, people / "part")
    assert snapshot(tmp_path) == before


def test_bad_audio_is_not_hidden_by_the_line(cli, tmp_path):
    people, out = make_folders(tmp_path / "people"), tmp_path / "out"
    cli("simulate", people, out)
    before = snapshot(out)
    save(people / "ann/silent.wav", np.full(8000, 0.1))
    (people / "bob/empty.wav").touch()
    message = cli.error("simulate", people, out)
    assert "silent.wav" in message and "empty.wav" in message and snapshot(out) == before
    cli("simulate", people, out, "--skip-bad")
    assert len(read_corpus(out)) == 4
    save(people / "bob/copy.wav", speech(0, 0))
    assert "same audio" in cli.error("simulate", people, out, "--skip-bad")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "people"]


@pytest.mark.parametrize(
    "options",
    ["--snr loud", "--snr nan", "--snr 30:20", "--low-hz 3500", "--ripple -1", "--snr 5 --no-line"],
)
def test_impossible_lines(cli, tmp_path, options):
    assert options.split()[0] in cli.error("simulate", tmp_path, tmp_path / "out", *options.split())


def test_other_audio_under_the_same_id_gets_another_line(cli, tmp_path):
    heard = []
    for sentence, part in enumerate(("enroll", "test")):
        (tmp_path / part / "ann").mkdir(parents=True)
        soundfile.write(tmp_path / part / "ann/1.wav", speak(make_voice(0), sentence), 8000)
        cli("simulate", "--snr", -10, tmp_path / part, tmp_path / f"{part}_phone")
        heard.append(soundfile.read(read_corpus(tmp_path / f"{part}_phone")[0].source)[0])
    assert abs(np.corrcoef(*heard)[0, 1]) < 0.1  # The same noise would give 0.9.
