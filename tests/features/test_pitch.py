"""F0 from voices of known pitch."""

import numpy as np
import pytest
import soxr

from sidtool.corpus.audio import read_audio
from sidtool.corpus.voices import call, make_voice
from sidtool.errors import SidtoolError
from sidtool.features.f0 import highest_peak, normalised_autocorrelation, real_cepstrum
from sidtool.features.pitch import Pitch, median_filter
from sidtool.features.spectrum import power_spectrum
from sidtool.features.vad import NoSpeechError


def harmonics(f0, rate=8000, seconds=0.5):
    """What a telephone line leaves of a voice: its harmonics from 300 to 3400 Hz, and noise."""
    rng = np.random.default_rng(0)
    hz = f0 * np.arange(np.ceil(300 / f0), 3400 / f0)[:, None]
    phases = 2 * np.pi * (hz * np.arange(int(rate * seconds)) / rate + rng.random(hz.shape))
    voice = (np.sin(phases) * 300 / hz).sum(axis=0)
    return (0.1 * voice + rng.normal(0, 0.003, len(voice))).astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("f0", [85, 113, 157, 163, 220, 290])
def test_recovers_a_missing_fundamental(f0, rate):
    found = Pitch(rate=rate).extract(harmonics(f0, rate))
    assert found.dtype == np.float32
    assert found[:, 0] == pytest.approx(f0, rel=0.01)


@pytest.mark.parametrize("number", range(4))
def test_synthetic_calls(number):
    voice = make_voice(number)
    assert Pitch().extract(call(voice)).mean() == pytest.approx(voice.pitch, rel=0.15)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_unvoiced_frames_are_left_out(rate):
    voice = harmonics(120, rate)
    hiss = np.random.default_rng(1).normal(0, voice.std(), 2 * len(voice)).astype(np.float32)
    found = Pitch(rate=rate, vad_threshold=0).extract(np.concatenate([voice, hiss]))
    assert 45 <= len(found) <= 65  # Of 147 frames, 47 lie wholly in the voice.
    assert np.median(found) == pytest.approx(120, rel=0.01)


@pytest.mark.parametrize("rate", [16000, 44100])
def test_a_call_stored_at_a_higher_rate_gives_the_same_pitch(rate):
    for number in (1, 3, 5):
        samples = call(make_voice(number))
        expected = Pitch().extract(samples)
        found = Pitch(rate=rate).extract(soxr.resample(samples, 8000, rate))
        assert found.mean() == pytest.approx(expected.mean(), rel=0.03)
        assert len(found) == pytest.approx(len(expected), rel=0.1)


def test_the_clearest_frames_stand_in_where_none_reaches_the_level():
    found = Pitch(voicing_peak=100, vad_threshold=0).extract(harmonics(120, seconds=1.03))
    assert 9 <= len(found) <= 11
    assert found == pytest.approx(120, rel=0.01)


def test_speech_with_weak_harmonics_is_not_refused(corpora):
    audio = read_audio(str(corpora / "phone420/test/dr3/fjbp0/si1001.wav"), rate=8000)
    assert len(Pitch().extract(audio.samples)) > 10


def test_gain_does_not_matter():
    voice = harmonics(140)
    np.testing.assert_allclose(Pitch().extract(voice / 512), Pitch().extract(voice), rtol=1e-4)


@pytest.mark.parametrize("samples", [np.zeros(8000), np.full(8000, 0.25), harmonics(100)[:300]])
def test_nothing_to_analyse(samples):
    with pytest.raises(NoSpeechError):
        Pitch().extract(samples)


def test_median_filter_removes_octave_jumps():
    track = np.array([200, 100, 101, 102, 204, 104, 105, 52.0])
    assert median_filter(track, 3).tolist() == [100, 101, 101, 102, 104, 105, 104, 105]
    assert median_filter(track[:1], 9).tolist() == [200]


def test_highest_peak_is_a_local_maximum_between_samples():
    n = np.arange(30.0)
    position, height = highest_peak(np.stack([5 - (n - 12.3) ** 2, -n, 0 * n]), 5, 20)
    assert position == pytest.approx([12.3, 5, 5])
    assert height == pytest.approx([5, 0, 0])


def test_cepstrum_and_autocorrelation_of_an_echo():
    frame = np.zeros((1, 100), np.float32)
    frame[0, [0, 40]] = 1, 0.5
    power = power_spectrum(frame, 512)
    assert real_cepstrum(power)[0, [40, 80]] == pytest.approx([0.5 / 2, -0.25 / 4], abs=1e-4)
    assert normalised_autocorrelation(power, 60)[0, [0, 39, 40]] == pytest.approx(
        [1, 0, 0.4], abs=1e-5
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_f0": 300, "max_f0": 200}, "must rise"),
        ({"frame_ms": 10}, "`frame_ms` must exceed 16.7"),
        ({"median_frames": 4}, "odd"),
    ],
)
def test_settings_that_cannot_work(settings, message):
    with pytest.raises(SidtoolError, match=message):
        Pitch(**settings)
