import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from scipy.signal import chirp, correlate, sawtooth

from sidtool.corpus import spool
from sidtool.corpus.audio import read_audio
from sidtool.corpus.rooms import random_noise, random_response, reverberated
from sidtool.corpus.signals import mixed
from sidtool.corpus.telephone import Line, transmit
from sidtool.corpus.voices import call, make_voice, speak
from sidtool.features import detector, speech_network
from sidtool.features.detector import (
    SpeechDetector,
    find_speech,
    speech_probabilities,
    speech_times,
)

RATE = 8000
TIMES = np.arange(6 * RATE) / RATE


def tones(*hertz):
    return sum(np.sin(2 * np.pi * each * TIMES) for each in hertz)


def keyed(values, seconds):
    return np.resize(np.repeat(values, round(seconds * RATE)), len(TIMES))


def tune():
    pitch = 220 * 2 ** (keyed([0, 4, 7, 12, 9, 5, 2, 7], 0.25) / 12)
    return sum(tones(n * pitch) / n for n in range(1, 7)) * np.exp(-8 * (TIMES % 0.25))


OTHER_SOUNDS = {
    "American ringing": lambda: tones(440, 480) * keyed([1, 0, 0], 2),
    "British ringing": lambda: tones(400, 450) * keyed([1, 1, 0, 1, 1] + [0] * 10, 0.2),
    "Japanese ringing": lambda: tones(400) * (1 + tones(16)) * keyed([1, 0, 0], 1),
    "European busy tone": lambda: tones(425) * keyed([1, 0], 0.5),
    "dial tone": lambda: tones(350, 440),
    "number unobtainable": lambda: tones(keyed([950, 1400, 1800, 0, 0, 0], 0.33)),
    "keypad": lambda: tones(keyed([697, 0, 852, 0, 941, 0], 0.1), keyed([1209, 0, 1477, 0], 0.1)),
    "fax": lambda: np.sin(np.cumsum(keyed([1650, 1850, 1850], 1 / 300)) * 2 * np.pi / RATE),
    "sweep": lambda: chirp(TIMES, 100, 6, 3800, "logarithmic"),
    "hum": lambda: sawtooth(2 * np.pi * 50 * TIMES),
    "hiss": lambda: np.random.default_rng(0).normal(size=len(TIMES)),
    "clicks": lambda: np.random.default_rng(0).random(len(TIMES)) < 0.001,
    "tune": tune,
}


def other_sound(name):
    sound = OTHER_SOUNDS[name]().astype(np.float32)
    return sound / abs(sound).max()


@cache
def sentence(number=0):
    return call(make_voice(number))


def seconds(samples):
    return np.diff(find_speech(samples)).sum()


def load(path):
    return read_audio(str(path), rate=RATE).samples[:]


@pytest.mark.parametrize("name", OTHER_SOUNDS)
def test_other_sounds_are_not_speech(name, random):
    assert seconds(other_sound(name)) == 0
    assert seconds(transmit(other_sound(name), random, line=Line(), codec="gsm")) == 0


@pytest.mark.parametrize("number", range(6))
def test_synthetic_voices_are_kept_whole(number, random):
    clean = speak(make_voice(number))
    far = reverberated(clean, random_response(RATE, random))
    noisy = mixed(far, random_noise(len(far), RATE, random), 5)
    gsm = transmit(clean, random, line=Line(), codec="gsm")
    assert min(map(seconds, (clean, sentence(number), noisy, gsm))) > 2.5


@pytest.mark.parametrize("name", ["American ringing", "keypad", "hum", "tune"])
def test_speech_is_found_between_much_louder_sounds(name):
    other = other_sound(name)
    times = find_speech(np.concatenate([other, sentence() / 10, other, sentence(1) / 10]))
    np.testing.assert_allclose(times, [[6.1, 8.9], [15.1, 17.9]], atol=0.25)


@pytest.mark.parametrize(("gain", "offset"), [(1e-4, 0), (32768, 0), (0.01, 0.3)])
def test_gain_and_offset_change_nothing(gain, offset):
    samples = np.pad(sentence(), RATE)
    changed = gain * samples + offset
    np.testing.assert_allclose(find_speech(changed), find_speech(samples), atol=0.03)


def test_clipping_and_digital_silence_lose_no_speech():
    for samples, start in ((np.clip(10 * sentence(), -1, 1), 0), (np.pad(sentence(), 5 * RATE), 5)):
        np.testing.assert_allclose(find_speech(samples) - start, [[0.1, 2.9]], atol=0.2)


@pytest.mark.parametrize("length", [0, 1, 319, 320, 479, 800, 2000, 8000])
@pytest.mark.parametrize("value", [0, 0.3])
def test_silence_of_any_length(length, value):
    samples = np.full(length, value, np.float32)
    assert speech_probabilities(samples).shape == (length // 80,)
    assert find_speech(samples).shape == (0, 2)


def test_sound_more_than_a_second_away_changes_nothing():
    talk = np.concatenate([sentence(), sentence(1)])
    alone = speech_probabilities(talk)
    among = speech_probabilities(np.concatenate([100 * other_sound("tune"), talk] * 2))
    np.testing.assert_allclose(among[720:1080], alone[120:480], atol=1e-4)


def test_blocks_leave_no_seams(monkeypatch):
    samples = np.concatenate([sentence(), other_sound("tune"), sentence(1)[:12345]])
    monkeypatch.setattr(speech_network, "_CACHED_FRAMES", 10000)
    whole = speech_probabilities(samples)
    monkeypatch.setattr(speech_network, "_CACHED_FRAMES", 17)
    monkeypatch.setattr(detector, "_BLOCK_FRAMES", 75)
    np.testing.assert_allclose(speech_probabilities(samples), whole, atol=1e-4)


def test_a_long_recording_stays_on_disk(monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_SAMPLES", RATE)
    samples = spool.spooled([np.pad(sentence(), (0, RATE))] * 200)
    tracemalloc.start()
    times = find_speech(samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(times) == 200 and peak < 4 * len(samples) / 2


def test_threads_agree():
    sentences = [sentence(number) for number in range(6)] * 3
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(speech_probabilities, sentences))
    np.testing.assert_allclose(found, [speech_probabilities(each) for each in sentences], atol=1e-5)


def test_a_layer_is_a_convolution(random):
    image = random.standard_normal((20, 8, 5), np.float32)
    taps, bias = random.standard_normal((3, 4, 5, 2), np.float32), np.float32([0.5, -1])
    dilated = np.zeros((5, 4, 5, 2))
    dilated[::2] = taps
    padded = np.pad(image, ((2, 2), (1, 1), (0, 0)))
    expected = np.dstack([correlate(padded, dilated[..., n], "valid") for n in range(2)])[:, ::2]
    weights = {"layer.taps": taps.reshape(3, 20, 2), "layer.bias": bias}
    found = speech_network._over_patches(image, weights, "layer", 2)
    np.testing.assert_allclose(found, np.maximum(expected + bias, 0), atol=1e-4)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([(0, 100), (1, 50), (0, 100)], [[0.9, 1.6]]),
        ([(1, 50)], [[0, 0.5]]),
        ([(1, 50), (0, 29), (1, 50)], [[0, 1.29]]),
        ([(1, 50), (0, 30), (1, 50)], [[0, 0.6], [0.7, 1.3]]),
        ([(0, 100), (1, 19), (0, 100)], []),
        ([(0.8, 500)], []),
        ([(0.8, 300), (1, 10), (0.8, 50), (0.4, 100)], [[1.9, 3.7]]),
    ],
)
def test_smoothing(runs, expected):
    settings = SpeechDetector(
        threshold=0.5, certainty=0.9, shortest_speech=0.2, shortest_pause=0.3, padding=0.1
    )
    probabilities = np.repeat([value for value, _ in runs], [steps for _, steps in runs])
    np.testing.assert_allclose(speech_times(probabilities, settings), np.reshape(expected, (-1, 2)))


def test_padded_stretches_that_meet_are_joined():
    settings = SpeechDetector(shortest_pause=0, padding=0.25)
    assert speech_times(np.repeat([1, 0, 1], 50), settings).tolist() == [[0, 1.5]]


@pytest.mark.parametrize("folder", ["chapters48/test", "elsewhere48/phone", "elsewhere48/room"])
def test_real_speech_is_kept(corpora, folder):
    kept = [seconds(load(path)) for path in sorted((corpora / folder).glob("*/*"))[::24]]
    assert min(kept) > 1 and np.mean(kept) > 2.4


def test_real_music_and_noises_are_left_out(corpora):
    sounds = corpora.parent / "sounds"
    if not sounds.is_dir():
        pytest.skip("no sounds beside the corpora")
    paths = [*sounds.glob("music/*.opus"), *sounds.glob("noises/*.opus")]
    assert max(seconds(load(path)) for path in paths) < 0.75
