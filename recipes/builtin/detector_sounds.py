"""Made-up sounds that are not speech. Each function gives `length` samples at 8 kHz."""

import numpy as np
from numpy.random import Generator

from sidtool.arrays import Array
from sidtool.corpus.rooms import random_noise
from sidtool.corpus.telephone import RATE

_SIGNALS_HZ = ([440, 480], [350, 440], [480, 620], [400, 450], [425], [400], [375, 400, 425])
_KEYPAD_HZ = ([697, 770, 852, 941], [1209, 1336, 1477, 1633])
_FRAME = 256


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wander(length: int, seconds: float, rng: Generator) -> Array:
    """A random line of about unit size that turns every `seconds`."""
    knots = np.arange(-rng.random(), length / RATE / seconds + 1) * seconds * RATE
    return np.interp(np.arange(length), knots, rng.standard_normal(len(knots)))


def call_tones(length: int, rng: Generator) -> Array:
    """Ring, dial and busy tones: the common ones, and any others."""
    hertz = _SIGNALS_HZ[rng.integers(len(_SIGNALS_HZ))]
    if rng.random() < 0.4:
        hertz = [log_uniform(rng, 130, 3000) for _ in range(rng.integers(1, 4))]
    tone = sum(_sine(np.full(length, float(each))) for each in hertz)
    if rng.random() < 0.25:
        tone *= 1 + _sine(np.full(length, rng.uniform(12, 55)))
    cadence = [log_uniform(rng, 0.1, 3) for _ in range(rng.choice([2, 4]))]
    gate = np.repeat(np.arange(len(cadence)) % 2 == 0, (np.array(cadence) * RATE).astype(int))
    return tone * np.resize(gate, length) if rng.random() < 0.85 else tone


def beeps(length: int, rng: Generator) -> Array:
    """A keypad, or the beeps of a machine."""
    keypad, seconds, pause = rng.random() < 0.6, log_uniform(rng, 0.04, 0.5), rng.uniform(0.1, 2)
    parts, regular = [], rng.random() < 0.5
    while sum(map(len, parts)) < length:
        size = int(RATE * seconds * (1 if regular else rng.uniform(0.5, 2)))
        hertz = [rng.choice(row) for row in _KEYPAD_HZ] if keypad else [log_uniform(rng, 250, 3000)]
        parts.append(sum(_sine(np.full(size, float(each))) for each in hertz))
        parts.append(np.zeros(int(size * pause * (1 if regular else rng.uniform(0.3, 2)))))
    return np.concatenate(parts)[:length]


def modem(length: int, rng: Generator) -> Array:
    """Fax and modem signals, and warbling ringers: a carrier keyed in frequency or phase."""
    hold = int(RATE / rng.choice([16, 30, 75, 300, 300, 600, 1200]))
    symbols = np.repeat(rng.integers(4, size=length // hold + 1), hold)[:length]
    carrier = np.full(length, rng.uniform(900, 2200))
    if rng.random() < 0.6:
        return _sine(carrier + rng.uniform(100, 500) * (symbols % 2))
    return np.sin(2 * np.pi * np.cumsum(carrier) / RATE + symbols * np.pi / 2)


def sweep(length: int, rng: Generator) -> Array:
    """Sweeps, sirens, whistles and chirps."""
    cycle = (np.arange(length) / RATE / log_uniform(rng, 0.1, 10) + rng.random()) % 1
    shapes = (cycle, np.abs(2 * cycle - 1), 0.5 + 0.2 * wander(length, rng.uniform(0.1, 1), rng))
    low, high = log_uniform(rng, 50, 3800), log_uniform(rng, 300, 3800)
    hertz = low * (high / low) ** shapes[rng.integers(3)]
    sound = _sine(hertz) if rng.random() < 0.6 else _buzz(hertz)
    return sound * _bursts(length, 0.08, 1.5, rng) if rng.random() < 0.4 else sound


def hum(length: int, rng: Generator) -> Array:
    """Mains hum, buzzers and engines."""
    mains = rng.random() < 0.4
    hertz = rng.choice([50, 60, 100, 120]) if mains else log_uniform(rng, 20, 400)
    drift = 0 if mains else log_uniform(rng, 0.01, 0.4)
    source = _buzz(hertz * np.exp(drift * wander(length, log_uniform(rng, 0.3, 3), rng)))
    sound = _resonant(source + log_uniform(rng, 0.002, 0.5) * rng.standard_normal(length), rng)
    return sound * _bursts(length, 0.2, 3, rng) if rng.random() < 0.3 else sound


def engine(length: int, rng: Generator) -> Array:
    """Saws, drills and motorbikes that rev: a voice's pitch and rhythm, with no moving mouth."""
    throttle = _bursts(length, 0.2, log_uniform(rng, 0.5, 3), rng)
    hertz = log_uniform(rng, 35, 170) * rng.uniform(1.2, 3.5) ** throttle
    hertz *= np.exp(log_uniform(rng, 0.003, 0.04) * wander(length, 0.02, rng))
    source = np.diff(_buzz(hertz), prepend=0) if rng.random() < 0.5 else _buzz(hertz)
    source += log_uniform(rng, 0.05, 0.8) * source.std() * rng.standard_normal(length)
    return _resonant(source * log_uniform(rng, 1.5, 12) ** throttle, rng)


def noise(length: int, rng: Generator) -> Array:
    """Hiss and rumble: steady, swelling, or in bursts like breath, rustling and steps."""
    sound = random_noise(length, RATE, rng)[:] if rng.random() < 0.6 else rng.normal(size=length)
    if rng.random() < 0.4:
        sound = _resonant(sound, rng)
    if rng.random() < 0.4:
        return sound * _bursts(length, 0.05, 1.5, rng)
    return sound * np.exp(rng.uniform(0, 1.2) * wander(length, log_uniform(rng, 0.03, 1), rng))


def clicks(length: int, rng: Generator) -> Array:
    """Clicks, knocks and typing, regular or not."""
    gap, pulses = RATE / log_uniform(rng, 0.7, 30), np.zeros(length)
    places = np.arange(0, length, gap).astype(int)
    if rng.random() < 0.7:
        places = rng.integers(length, size=len(places))
    pulses[places] = rng.lognormal(0, 0.7, len(places))
    decay = np.exp(-np.arange(length) / RATE / log_uniform(rng, 0.0005, 0.06))
    ring = np.fft.rfft(decay * rng.standard_normal(length))
    return _resonant(np.fft.irfft(np.fft.rfft(pulses) * ring, length), rng)


def cries(length: int, rng: Generator) -> Array:
    """Wails and barks: a high voice through a mouth that hardly moves."""
    barking = rng.random() < 0.4
    loudness = _bursts(length, 0.1, 0.3, rng) if barking else _bursts(length, 0.5, 2, rng)
    pitch = log_uniform(rng, 330, 800) * (0.6 + 0.4 * loudness) ** rng.uniform(0.2, 1.2)
    pitch *= np.exp(rng.uniform(0.02, 0.12) * wander(length, 0.3, rng))
    pitch *= np.exp(log_uniform(rng, 0.003, 0.05) * wander(length, 0.01, rng))
    source = _buzz(pitch) + log_uniform(rng, 0.02, 0.5) * rng.standard_normal(length)
    return _resonant(source * loudness, rng)


def synthesiser(length: int, rng: Generator) -> Array:
    """A riff on sawtooth waves through a resonant filter that sweeps, perhaps with an echo."""
    size = int(RATE * log_uniform(rng, 0.09, 0.6))
    riff = rng.choice([0, 0, 3, 5, 7, 10, 12], rng.choice([2, 4, 8]))
    hertz = log_uniform(rng, 45, 450) * 2 ** (np.resize(np.repeat(riff, size), length) / 12)
    age = np.arange(length) % size / size
    intervals = ([1], [1, 1.007], [1, 1.5], [1, 1.19, 1.5], [1, 1.26, 1.5, 2.01])[rng.integers(5)]
    source = sum(_buzz(hertz * each) for each in intervals) * np.exp(-rng.uniform(0, 4) * age)
    slow = _sine(np.full(length, log_uniform(rng, 0.1, 4)))
    cutoff = log_uniform(rng, 400, 2000) * np.exp(rng.random() * slow - rng.uniform(-1, 2) * age)
    sound = _low_passed(source, cutoff, log_uniform(rng, 0.7, 8))
    return sound + rng.choice([0, 0.3, 0.6]) * np.roll(sound, size * 3 // 2)


SOUNDS = (call_tones, beeps, modem, sweep, hum, engine, noise, clicks, cries, synthesiser)
SHARES = np.array([3, 3, 1, 2, 2, 3, 4, 2, 4, 4]) / 28


def _sine(hertz: Array) -> Array:
    return np.sin((2 * np.pi * (np.cumsum(hertz) / RATE % 1)).astype(np.float32))


def _buzz(hertz: Array) -> Array:
    """A sawtooth wave, its steps rounded off so that little is aliased."""
    width = np.minimum(hertz / RATE, 0.5)
    phase = np.cumsum(hertz / RATE) % 1
    after, before = np.maximum(1 - phase / width, 0), np.maximum(1 - (1 - phase) / width, 0)
    return 2 * phase - 1 + after**2 - before**2


def _bursts(length: int, shortest: float, longest: float, rng: Generator) -> Array:
    """An envelope from 0 to 1 of arches with pauses between."""
    parts, roundness, skew = [], log_uniform(rng, 0.1, 1.5), rng.uniform(0.4, 1)
    while sum(map(len, parts)) < length:
        along = np.linspace(0, 1, int(RATE * log_uniform(rng, shortest, longest))) ** skew
        parts.append(np.abs(np.sin(np.pi * along)) ** roundness * rng.uniform(0.5, 1))
        parts.append(np.zeros(int(RATE * log_uniform(rng, 0.05, 1))))
    return np.concatenate(parts)[:length]


def _resonant(sound: Array, rng: Generator) -> Array:
    """`sound` with a few fixed resonances."""
    hertz = np.fft.rfftfreq(len(sound), 1 / RATE)
    response = sum(
        rng.random() / (1 + ((hertz - log_uniform(rng, 150, 3600)) / rng.uniform(50, 500)) ** 2)
        for _ in range(rng.integers(1, 5))
    )
    return np.fft.irfft(np.fft.rfft(sound) * response, len(sound))


def _low_passed(sound: Array, cutoff: Array, resonance: float) -> Array:
    """`sound` through a two-pole filter whose `cutoff` in Hz moves, by overlap-add."""
    hop = _FRAME // 2
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound, (0, _FRAME - 1)), _FRAME)[::hop]
    ratio = np.fft.rfftfreq(_FRAME, 1 / RATE) / cutoff[::hop, None]
    spectra = np.fft.rfft(frames * np.hanning(_FRAME)) / (1 - ratio**2 + 1j * ratio / resonance)
    halves = np.fft.irfft(spectra).reshape(-1, 2, hop)
    return (halves[:, 0] + np.roll(halves[:, 1], 1, axis=0)).ravel()[: len(sound)]
