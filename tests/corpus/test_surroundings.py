"""`simulate --room`, `--noise` and `--rate`."""

import numpy as np
import pytest
import soundfile

from sidtool.corpus.reader import read_corpus
from tests.corpus.sounds import make_folders, save, snapshot, speech

BARE = ("--no-line", "--codec", "none")


@pytest.fixture
def simulated(cli, tmp_path):
    """The audio that `simulate` makes of a 16 kHz sentence under several ids."""
    for number in range(6):
        save(tmp_path / f"people/ann/{number}.wav", speech(rate=16000), 16000)

    def run(*options):
        cli("simulate", tmp_path / "people", tmp_path / "out", "--jobs", 1, *options)
        return np.stack([soundfile.read(each.source)[0] for each in read_corpus(tmp_path / "out")])

    return run


def tone(hertz, rate, seconds=0.25):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)


def test_a_recorded_room_at_the_wide_band(simulated, tmp_path):
    response = np.zeros((900, 2))
    response[[100, 800], 0], response[5, 1] = (0.5, 0.25), 0.5
    room = save(tmp_path / "room.wav", response, 16000)
    expected = np.convolve(speech(rate=16000), response[:, 0])[100:16100]
    heard = simulated("--room", room, "--rate", 16000, *BARE)[0]
    np.testing.assert_allclose(heard, expected / abs(expected).max() * 0.7, atol=1e-4)


@pytest.mark.parametrize(("snr", "least", "most"), [("7", 7, 7), ("0:20", 0, 20)])
def test_each_utterance_draws_a_noise_and_an_snr(simulated, tmp_path, snr, least, most):
    save(tmp_path / "noises/low.wav", tone(3000, 8000), 8000)
    save(tmp_path / "noises/more/high.flac", tone(7000, 44100), 44100, "FLAC")
    (tmp_path / "noises/CREDITS.txt").write_text("Not audio.")
    heard = simulated("--noise", tmp_path / "noises", "--noise-snr", snr, "--rate", 16000, *BARE)
    clean = speech(rate=16000)
    voices = np.outer(heard @ clean / (clean @ clean), clean)
    ratios = 10 * np.log10(np.sum(voices**2, axis=1) / np.sum((heard - voices) ** 2, axis=1))
    assert least - 0.2 < ratios.min() and ratios.max() < most + 0.2
    assert np.ptp(ratios) >= (most - least) / 4
    assert set(abs(np.fft.rfft(heard - voices)).argmax(axis=1)) == {3000, 7000}


def test_the_silence_round_a_short_noise_is_not_drawn(simulated, tmp_path):
    noise = save(tmp_path / "bark.wav", np.pad(tone(3000, 8000), (0, 80000)))
    assert (abs(simulated("--noise", noise, *BARE) - simulated(*BARE)).max(axis=1) > 0.01).all()


def test_the_line_comes_after_the_noise_and_stays_the_same(simulated, tmp_path):
    plain = simulated("--codec", "none")
    hum = save(tmp_path / "hum.wav", tone(40, 8000))
    heard = simulated("--codec", "none", "--noise", hum, "--noise-snr", 0)
    np.testing.assert_allclose(heard[:, 200:-200], plain[:, 200:-200], atol=0.01)


def test_made_up_surroundings_differ_by_utterance_and_not_by_run(simulated):
    for option in ("--room", "--noise"):
        heard = simulated(option, "random", *BARE)
        assert np.corrcoef(heard)[np.triu_indices(6, 1)].max() < 0.999
        np.testing.assert_array_equal(simulated(option, "random", *BARE), heard)


def test_narrow_speech_can_be_written_at_a_wide_rate(cli, tmp_path):
    cli("simulate", make_folders(tmp_path / "people"), tmp_path / "out", "--rate", 16000, *BARE)
    info = soundfile.info(read_corpus(tmp_path / "out")[0].source)
    assert (info.samplerate, info.frames) == (16000, 16000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--room nowhere", "--room nowhere: no audio"),
        ("--noise empty", "--noise empty: no audio"),
        ("--noise silent.wav", "silent"),
        ("--room long.wav", "too long"),
        ("--noise out/wav", "holds the input"),
        ("--noise random --noise-snr 20:5", "--noise-snr"),
        ("--noise random --noise-snr nan", "--noise-snr"),
        ("--noise-snr 5", "needs --noise"),
        ("--rate 16000 --no-line", "--no-line --codec none"),
        ("--rate 16 --no-line --codec none", "--rate 16: give"),
    ],
)
def test_impossible_surroundings(cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    cli("simulate", make_folders(tmp_path / "people"), "out", "--jobs", 1)
    (tmp_path / "empty").mkdir()
    save(tmp_path / "silent.wav", np.zeros(100))
    save(tmp_path / "long.wav", tone(100, 8000, 31))
    before = snapshot(tmp_path)
    assert message in cli.error("simulate", "people", "out", *options.split())
    assert snapshot(tmp_path) == before
