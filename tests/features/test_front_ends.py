import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.signal

from sidtool.corpus.voices import call, make_voice
from sidtool.errors import SidtoolError
from sidtool.features import framing, lpc
from sidtool.features.dynamics import delta
from sidtool.features.lpcc import Lpcc
from sidtool.features.mfcc import Mfcc
from sidtool.features.pfs import Pfs
from sidtool.features.vad import NoSpeechError, active_frames, frame_levels

FRONT_ENDS = [Pfs, Lpcc, Mfcc]
PREDICTOR = np.array([1.3, -0.8, 0.35, -0.2])


@pytest.fixture(scope="module")
def speech():
    return call(make_voice(1))[:]


def windowed_frames(samples, length):
    """One frame at a time, in float64, from the definitions."""
    window = 0.54 - 0.46 * np.cos(2 * np.pi * np.arange(length) / (length - 1))
    for start in range(0, len(samples) - length + 1, length // 2):
        frame = samples[start : start + length].astype(float)
        frame -= frame.mean()
        yield (frame - 0.97 * np.append(frame[0], frame[:-1])) * window


def noise(count):
    return np.random.default_rng(0).normal(0, 0.1, count).astype(np.float32)


@pytest.mark.parametrize(
    ("rate", "alpha", "beta"), [(8000, 4, 1.6), (16000, 4, 1.6), (8000, 8, 1.0)]
)
def test_folded_pfs_matrix_equals_the_equations_step_by_step(rate, alpha, beta):
    samples, size, points = noise(rate // 5), 256 * rate // 8000, 64
    first_region = (size / 2) / sum(beta**i for i in range(alpha))
    positions, edge = [], 0.0
    for region in range(alpha):
        width = first_region * beta**region
        positions += [edge + alpha * width * r / points for r in range(1, points // alpha + 1)]
        edge += width
    expected = []
    for frame in windowed_frames(samples, rate // 50):
        power = np.abs(np.fft.rfft(frame, size)) ** 2
        log_magnitude = np.log(np.sqrt(power + 1e-8 * power.mean()))
        mirrored = np.concatenate([log_magnitude[15:0:-1], log_magnitude, log_magnitude[-2:-17:-1]])
        smooth = np.convolve(mirrored, scipy.signal.firwin(31, 0.5), "valid")
        warped = np.interp(positions, np.arange(len(smooth)), smooth)
        expected.append(scipy.fft.dct(warped)[1:31] / 2)
    found = Pfs(rate=rate, alpha=alpha, beta=beta, vad=False).extract(samples)
    np.testing.assert_allclose(found, expected, atol=0.005)


def test_mfcc_equals_the_equations_step_by_step():
    samples = noise(1600)
    corners = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + 4000 / 700), 42) / 2595) - 1)
    bank = [np.interp(np.arange(129) * 31.25, corners[i : i + 3], [0, 1, 0]) for i in range(40)]
    expected = [
        scipy.fft.dct(np.log(bank @ np.abs(np.fft.rfft(frame, 256)) ** 2), norm="ortho")[1:31]
        for frame in windowed_frames(samples, 160)
    ]
    np.testing.assert_allclose(Mfcc(vad=False).extract(samples), expected, atol=0.002)


def test_lpcc_equals_a_toeplitz_solution_and_its_cepstrum_by_fft(speech):
    expected = []
    for frame in windowed_frames(speech[:4000], 160):
        lags = np.correlate(frame, frame, "full")[159:190]
        inverse_filter = np.append(1, -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:]))
        expected.append(2 * np.fft.irfft(-np.log(np.abs(np.fft.rfft(inverse_filter, 16384))))[1:31])
    np.testing.assert_allclose(Lpcc(vad=False).extract(speech[:4000]), expected, atol=2e-3)


def test_levinson_recovers_a_known_all_pole_filter():
    response = scipy.signal.lfilter([1], np.append(1, -PREDICTOR), np.eye(1, 500))
    found = lpc.levinson(lpc.autocorrelation(response, 6))[:, 0]
    np.testing.assert_allclose(found, [*PREDICTOR, 0, 0], atol=1e-6)


def test_cepstrum_continues_past_the_order():
    expected = 2 * np.fft.irfft(-np.log(np.abs(np.fft.rfft(np.append(1, -PREDICTOR), 4096))))
    np.testing.assert_allclose(
        lpc.cepstrum(PREDICTOR[:, None], 12)[:, 0], expected[1:13], atol=1e-9
    )


def test_delta_is_the_slope():
    ramp = np.arange(10.0)[:, None] * [1, -3]
    np.testing.assert_allclose(delta(ramp)[2:-2], [[1, -3]] * 6)


def test_deltas_see_dropped_neighbours_and_cmn_centres(speech):
    everything, kept = Pfs(deltas=2, vad=False).extract(speech), Pfs(deltas=2).extract(speech)
    mask = active_frames(frame_levels(speech, Pfs().framer), Pfs().vad_threshold)
    assert kept.shape == (mask.sum(), 90) and not mask.all()
    np.testing.assert_array_equal(kept, everything[mask])
    np.testing.assert_allclose(
        Pfs(deltas=2, cmn=True).extract(speech), kept - kept.mean(0), atol=1e-4
    )


@pytest.mark.parametrize("pause_seconds", [1, 100])
def test_vad_keeps_the_loud_part_however_long_the_pause(pause_seconds):
    samples = noise(8000 * (1 + pause_seconds))
    samples[8000:] *= 0.03
    mask = active_frames(frame_levels(samples, Pfs().framer), Pfs().vad_threshold)
    assert mask[:99].all() and not mask[101:].any()


@pytest.mark.parametrize("kind", FRONT_ENDS)
def test_gain_and_offset_change_nothing(kind, speech):
    clean = kind().extract(speech)
    np.testing.assert_allclose(kind().extract(0.01 * speech), clean, atol=0.02)
    np.testing.assert_allclose(kind().extract(0.5 * speech + 0.2), clean, atol=0.05)


@pytest.mark.parametrize("offset", [0.0, 0.3])
def test_digital_silence_is_not_taken_for_the_noise(speech, offset):
    padded = np.pad(speech, 80000) + np.float32(offset)
    assert abs(len(Pfs().extract(padded)) - len(Pfs().extract(speech))) <= 6


@pytest.mark.parametrize("kind", FRONT_ENDS)
def test_extreme_signals_give_finite_features(kind, speech):
    tone = np.sin(np.arange(8000) * np.pi / 4, dtype=np.float32)
    for samples in (tone, np.sign(speech), np.pad(speech, 800), speech * 32768):
        assert np.isfinite(kind(deltas=1).extract(samples)).all()


@pytest.mark.parametrize("samples", [np.zeros(8000), np.full(8000, 0.7), noise(159)])
def test_nothing_to_analyse_is_an_error(samples):
    with pytest.raises(NoSpeechError):
        Pfs().extract(samples.astype(np.float32))


def test_blocks_do_not_show_in_the_result(speech, monkeypatch):
    whole = Pfs(deltas=1).extract(speech)
    monkeypatch.setattr(framing, "BLOCK_SAMPLES", 1000)
    np.testing.assert_allclose(Pfs(deltas=1).extract(speech), whole, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "settings", "named"),
    [
        (Pfs, {"alpha": 0}, "`alpha` must be at least 1"),
        (Pfs, {"alpha": 2.5}, "`alpha` must be of type int"),
        (Pfs, {"beta": float("nan")}, "`beta` must be a finite"),
        (Pfs, {"rate": 16000, "fft_size": 256}, "`fft_size`"),
        (Pfs, {"high_hz": 5000}, "`high_hz`"),
        (Lpcc, {"order": 200}, "`order`"),
        (Mfcc, {"filters": 200}, "`filters`"),
    ],
)
def test_impossible_settings_name_their_option(kind, settings, named):
    with pytest.raises(SidtoolError, match=named):
        kind(**settings)


@pytest.mark.parametrize("offset", [0, 0.01, 0.9])
def test_frame_variances_keep_their_digits_under_an_offset(offset):
    samples = (noise(4000) * np.repeat([1, 1e-3, 0, 0.1], 1000) + offset).astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), 160)[::80]
    found = framing.Framer(160, 80).variances(samples)
    np.testing.assert_allclose(found, frames.var(axis=1), rtol=1e-4, atol=1e-13)
