"""PLP against a plain transcription of Lerato's eqs. 2.17 to 2.21, one step at a time."""

import math

import numpy as np
import pytest
from scipy.linalg import solve_toeplitz
from scipy.signal import find_peaks

from sidtool.corpus.voices import call, make_voice
from sidtool.errors import SidtoolError
from sidtool.features.plp import Plp, bark, equal_loudness, masking_curve, peak_sums


def to_bark(omega):
    x = omega / (1200 * math.pi)
    return 6 * math.log(x + math.sqrt(x * x + 1))


def psi(barks):
    if barks < -1.3 or barks > 2.5:
        return 0.0
    if barks <= -0.5:
        return 10 ** (2.5 * (barks + 0.5))
    return 1.0 if barks < 0.5 else 10 ** (-1.0 * (barks - 0.5))


def sensitivity(w):
    return (w**2 + 56.8e6) * w**4 / ((w**2 + 6.3e6) ** 2 * (w**2 + 0.38e9))


def loudness(frame, rate=8000, size=256, bands=129):
    spectrum = np.fft.fft(frame * np.hamming(len(frame)), size)[: size // 2 + 1]
    power = (spectrum.real**2 + spectrum.imag**2) / size
    warped = [to_bark(2 * math.pi * rate * k / size) for k in range(len(power))]
    result = []
    for band in range(bands):
        centre = min(max(warped[-1] * band / (bands - 1), 1), warped[-1] - 1)
        critical = sum(p * psi(centre - at) for p, at in zip(power, warped, strict=True))
        result.append((critical * sensitivity(1200 * math.pi * math.sinh(centre / 6))) ** (1 / 3))
    return np.array(result)


def lags_of(frame):
    half = loudness(frame)
    return np.fft.ifft(np.concatenate([half, half[-2:0:-1]])).real


@pytest.fixture(scope="module")
def speech():
    return call(make_voice(1), seconds=1.0)


@pytest.fixture(scope="module")
def frames(speech):
    return next(Plp().framer.blocks(speech))[20::20]


def test_bark_scale():
    hz = np.array([0, 100, 1000, 4000, 8000.0])
    assert bark(hz) == pytest.approx([to_bark(2 * math.pi * f) for f in hz])
    assert bark(np.array(5000.0)) == pytest.approx(16.9, abs=0.01)


def test_masking_curve():
    barks = np.array([-1.31, -1.3, -0.9, -0.5, 0, 0.5, 1.5, 2.5, 2.51])
    assert masking_curve(barks) == pytest.approx([0, 0.01, 0.1, 1, 1, 1, 0.1, 0.01, 0])


def test_equal_loudness():
    hz = np.array([0, 100, 400, 1200, 3100.0])
    assert equal_loudness(hz) == pytest.approx([sensitivity(2 * math.pi * f) for f in hz])


@pytest.mark.parametrize(("rate", "size", "bands"), [(8000, 256, 129), (16000, 512, 21)])
def test_auditory_spectrum(speech, rate, size, bands):
    plp = Plp(rate=rate, bands=bands)
    frames = next(plp.framer.blocks(speech))[10:13]
    expected = [loudness(frame, rate, size, bands) for frame in frames]
    np.testing.assert_allclose(plp.auditory_spectrum(frames), expected, rtol=1e-4)


def test_a_tone_masks_higher_bands_more_than_lower_ones():
    tone = np.sin(2 * np.pi * 1000 * np.arange(800) / 8000, dtype=np.float32)[None]
    centres = np.linspace(0, bark(np.array(4000.0)), 129)
    power = Plp(frame_ms=100).auditory_spectrum(tone)[0] ** 3
    below, above = np.interp(bark(np.array(1000.0)) + np.array([-1.6, 1.6]), centres, power)
    assert above > 50 * below


def test_predictor_and_cepstra(frames):
    predictors = Plp(plp_form="predictor").transform(frames)
    for frame, predictor, cepstra in zip(frames, predictors, Plp().transform(frames), strict=True):
        lags = lags_of(frame)
        expected = solve_toeplitz(lags[:20], lags[1:21])
        np.testing.assert_allclose(predictor, expected, atol=1e-4)
        log_gain = -np.log(np.abs(np.fft.rfft([1, *-expected], 4096)))
        np.testing.assert_allclose(cepstra, 2 * np.fft.irfft(log_gain)[1:21], atol=1e-4)


def test_peak_sums_of_speech(frames):
    for frame, sums in zip(frames, Plp(plp_form="peaks").transform(frames), strict=True):
        lags = lags_of(frame)
        peaks = find_peaks(lags, height=0)[0]
        expected = [
            lags[peaks[(peaks >= first) & (peaks <= last)]].sum() / lags[0]
            for first, last in ((20, 55), (55, 90))
        ]
        np.testing.assert_allclose(sums, expected, atol=1e-5)


def test_only_positive_peaks_within_the_ranges_count():
    lags = np.full((1, 100), -5.0)
    lags[0, [18, 20, 30, 40, 55, 90, 92]] = [100, 1, 2, -1, 4, 8, 100]
    assert peak_sums(lags).tolist() == [[7, 12]]


@pytest.mark.parametrize("form", ["cepstra", "predictor", "peaks"])
def test_gain_does_not_matter(speech, form):
    plp = Plp(plp_form=form)
    vectors = plp.extract(speech)
    assert vectors.shape[1] == len(plp.columns())
    np.testing.assert_allclose(plp.extract(speech / 256), vectors, atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bands": 20}, "`bands` must exceed 20"),
        ({"bands": 64, "plp_form": "peaks"}, "`bands` must exceed 91"),
        ({"cmn": True, "plp_form": "peaks"}, "`cmn`"),
    ],
)
def test_settings_that_cannot_work(settings, message):
    with pytest.raises(SidtoolError, match=message):
        Plp(**settings)
