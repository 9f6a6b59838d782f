import numpy as np
import pytest

from sidtool.corpus.voices import make_voice, speak
from sidtool.corpus.writer import write_wav
from sidtool.errors import SidtoolError
from sidtool.features.lowpass import low_passed, response
from sidtool.features.vad import NoSpeechError
from sidtool.features.voiceprint import VoicePrint


def noise(seconds, rate=8000, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, round(seconds * rate)).astype(np.float32)


def vowel(f0, seconds=1.0, rate=8000):
    """Harmonics of `f0` under two formants, with a little noise."""
    hertz = f0 * np.arange(1, rate // 2 // f0)
    gains = 1 / (1 + (hertz - 600) ** 2 / 300**2) + 0.3 / (1 + (hertz - 1800) ** 2 / 400**2)
    times = np.arange(round(seconds * rate)) / rate
    wave = np.cos(2 * np.pi * times[:, None] * hertz) @ gains
    return (0.3 * wave / np.abs(wave).max() + 0.003 * noise(seconds, rate)).astype(np.float32)


def described(samples, **settings):
    front_end = VoicePrint(descriptors="all", **settings)
    return dict(zip(front_end.columns(), front_end.extract(samples).T, strict=True))


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("f0", [70, 110, 147, 220, 330])
def test_f0_of_a_steady_vowel(f0, rate):
    assert described(vowel(f0, 0.5, rate), rate=rate)["f0"] == pytest.approx([f0], rel=0.005)


@pytest.mark.parametrize("number", range(4))
def test_f0_of_a_speaking_voice(number):
    voice = make_voice(number)
    assert described(speak(voice, seconds=6))["f0"] == pytest.approx([voice.pitch], rel=0.12)


@pytest.mark.parametrize("period", [30, 64, 120])
def test_cepstral_peaks_of_decaying_pulses(period):
    """Pulses that fall by g each period have g^i / 2i at i periods of the real cepstrum.

    At a period of 120 samples, the third to fifth peaks lie beyond half a frame.
    """
    front_end, decay = VoicePrint(), 0.3
    frame = np.zeros(520)
    frame[::period] = decay ** np.arange(len(frame[::period]))
    valid, terms = front_end.measure((frame / np.hamming(520)).astype(np.float32)[None])
    order = np.arange(1, 6)
    assert valid.tolist() == [True]
    assert terms[0, 0] == pytest.approx(8000 / period, rel=1e-4)
    peaks = decay**order / (2 * order)
    if 5 * period >= 520:  # The missing sixth pulse takes g^5 / 2 from the fifth peak.
        peaks[4] -= decay**5 / 2
    assert terms[0, 1:6] == pytest.approx(peaks, abs=5e-5)
    assert terms[0, 6:11] == pytest.approx(np.maximum(peaks, 0), abs=5e-5)


def test_descriptors_are_ratios_of_means_by_the_plain_formulas():
    samples = vowel(125, 0.3) + 0.2 * noise(0.3)
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), 520)[::128]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * np.hamming(520)
    cepstra = np.fft.irfft(np.log(np.abs(np.fft.rfft(frames, 1280))))
    bands = np.array([cepstra[:, 64 * i - 4 : 64 * i + 5] for i in range(1, 6)])
    sums, maxima = bands.sum(axis=2).mean(axis=1), bands.max(axis=2).mean(axis=1)
    found = described(samples)
    for i in range(2, 6):
        assert found[f"s{i}"] == pytest.approx([sums[i - 1] / sums[0]], abs=0.02)
        assert found[f"m{i}"] == pytest.approx([maxima[i - 1] / maxima[0]], abs=0.005)


def test_the_default_is_equation_4_and_a_part_of_the_wider_sets():
    paper, wide = VoicePrint(), VoicePrint(descriptors="wide")
    assert ",".join(paper.columns()) == "f0,s2,s5,m2,m3,m5,mfcc11,mfcc12,mfcc13,mfcc15,mfcc17"
    assert (len(VoicePrint(descriptors="all").columns()), len(wide.columns())) == (16, 38)
    samples = vowel(140)
    columns = [wide.columns().index(name) for name in paper.columns()]
    np.testing.assert_array_equal(paper.extract(samples), wide.extract(samples)[:, columns])


@pytest.mark.parametrize("rate", [8000, 16000])
def test_level_does_not_matter(rate):
    samples, front_end = speak(make_voice(1), rate=rate), VoicePrint(rate=rate)
    np.testing.assert_allclose(
        front_end.extract(samples / 64), front_end.extract(samples), rtol=1e-4, atol=1e-5
    )


@pytest.mark.parametrize(("last", "expected"), [(0.4, [100, 217]), (0.9, [100, 200, 260])])
def test_each_piece_has_its_vector_and_a_short_rest_joins_the_last(last, expected):
    samples = np.concatenate([vowel(100), vowel(200), vowel(260, last)])
    assert described(samples, piece_seconds=1)["f0"] == pytest.approx(expected, rel=0.03)


def test_a_piece_of_silence_has_no_vector():
    samples = np.concatenate([vowel(100, 1.9), np.zeros(17600, np.float32), vowel(200, 1.9)])
    assert described(samples, piece_seconds=2)["f0"] == pytest.approx([100, 200], rel=0.02)


def test_the_power_test_drops_quiet_frames():
    samples = np.concatenate([vowel(100), vowel(200) / 10])
    assert described(samples)["f0"] == pytest.approx([100], rel=0.01)
    assert described(samples, power_level=0)["f0"] == pytest.approx([150], rel=0.03)


def test_the_voicing_and_pitch_tests_each_drop_noise():
    frames = noise(13).reshape(200, 520)

    def passed(**settings):
        return VoicePrint(**settings).measure(frames)[0].mean()

    assert passed(voicing_level=0, f0_tolerance=100) == 1
    assert passed(voicing_level=0.3, f0_tolerance=100) == 0
    assert passed(voicing_level=0) < 0.8


@pytest.mark.parametrize("rate", [11025, 16000, 22050, 48000, 96000])
def test_the_low_pass_is_scipys_chebyshev_ii(rate):
    from scipy import signal

    order, edge = signal.cheb2ord(4600, 5000, 3, 6, fs=rate)
    sections = signal.cheby2(order, 6, edge, output="sos", fs=rate)
    samples = noise(0.7, rate)
    samples[0] = 0
    expected, filtered = signal.sosfilt(sections, samples), low_passed(samples, rate)
    np.testing.assert_allclose(filtered[:], expected, atol=1e-5)
    np.testing.assert_allclose(filtered[3001:7000], expected[3001:7000], atol=1e-5)
    loss = -20 * np.log10(np.abs(response(rate, 2 * rate))[[9200, 10000]])
    assert loss[0] == pytest.approx(3, abs=0.01) and loss[1] >= 6


def test_the_low_pass_is_skipped_at_8_khz():
    samples = noise(0.1)
    assert low_passed(samples, 8000) is samples


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("level", [0, 0.25])
def test_silence_gets_the_error_of_other_front_ends(cli, tmp_path, rate, level):
    (tmp_path / "data/ann").mkdir(parents=True)
    write_wav(tmp_path / "data/ann/a.wav", np.full(3 * rate, level, np.float32), rate)
    errors = [
        cli.error("extract", "--feat", feat, "--rate", rate, tmp_path / "data", tmp_path / "f.h5")
        for feat in ("voiceprint", "pfs")
    ]
    assert errors[0] == errors[1]
    assert "a.wav: no speech found" in errors[0]


def test_sound_with_no_valid_frame_is_no_speech():
    with pytest.raises(NoSpeechError, match="no frame is voiced"):
        VoicePrint(voicing_level=0.4).extract(noise(1))
    with pytest.raises(NoSpeechError, match="shorter than one frame"):
        VoicePrint().extract(vowel(100, 0.06))


@pytest.mark.parametrize(
    ("settings", "word"),
    [
        ({"frame_ms": 15}, "`frame_ms`"),
        ({"band_ms": 3}, "`band_ms`"),
        ({"min_f0": 500}, "`min_f0`"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, word):
    with pytest.raises(SidtoolError, match=word):
        VoicePrint(**settings)
