"""Labelled scenes: speech and other sounds, side by side and mixed, through rooms and lines.

Speech and other sounds pass through the same rooms, lines and codecs, so that none of those is a
sign of speech.
"""

import io

import numpy as np
import soundfile
import soxr
from detector_material import Material
from detector_sounds import SHARES, SOUNDS, log_uniform
from numpy.random import Generator

from sidtool.arrays import Array
from sidtool.corpus.rooms import looped, random_noise, random_response, reverberated
from sidtool.corpus.telephone import RATE, Line, through_codec, through_line
from sidtool.features.detector import bridged, runs_of
from sidtool.features.speech_network import FRAMER, band_powers

LENGTH = 6 * RATE
_WEAKEST_DB, _SUREST_DB = 33, 16  # Below the loud frames: speech fades to one, and peaks above one.
_LEAST_RANGE_DB = 15  # Some pieces of a corpus are only the noise between sentences.
_ABOVE_FLOOR = 0.3  # Of the way from the quiet frames' level to the loud frames'.
_PAUSE_FRAMES, _SHORTEST_FRAMES = 10, 4
_LABEL_BANDS = slice(6, 52)  # 200 to 2,700 Hz, where breath and rumble are weak beside a voice.


def scene(material: Material, rng: Generator) -> tuple[Array, Array]:
    """LENGTH samples, and whether each is speech."""
    kind = rng.choice(["speech", "other", "both"], p=[0.4, 0.34, 0.26])
    sound, labels = np.zeros(LENGTH, np.float32), np.zeros(LENGTH, bool)
    if kind != "other":
        sound, labels = _talk(material, rng)
    else:
        sound = other_sound(material, rng)
    if rng.random() < (0.42 if kind != "other" else 0.25):
        sound = _unit(_in_room(sound, material, rng), labels)
    if kind == "both":  # Another sound takes the place of the start, the middle or the end.
        size = int(rng.uniform(0.4, 4) * RATE)
        start = rng.choice([0, rng.integers(LENGTH - size), LENGTH - size])
        gain = _gain(rng.uniform(-15, 20))
        sound[start : start + size] = gain * other_sound(material, rng)[:size]
        labels[start : start + size] = False
    if rng.random() < 0.5:
        sound += _gain(-rng.triangular(-3, 5, 30)) * other_sound(material, rng, behind=True)
    if rng.random() < 0.6:
        sound += _gain(-rng.uniform(2, 50)) * _unit(random_noise(LENGTH, RATE, rng)[:])
    sound = _transmitted(sound, rng)
    if rng.random() < 0.1:  # Digital silence, as from a mute button.
        start = rng.integers(LENGTH)
        span = slice(start, start + rng.integers(RATE // 2, 3 * RATE))
        sound[span], labels[span] = 0, False
    return sound, labels


def other_sound(material: Material, rng: Generator, *, behind: bool = False) -> Array:
    """LENGTH samples of unit power that are not speech. A background is less often music."""
    shares = [0.15, 0.1, 0.1, 0.35, 0.3] if behind else [0.27, 0.15, 0.1, 0.23, 0.25]
    kind = rng.choice(len(shares), p=shares)
    pools = (material.compositions, material.music, material.effects, material.noises)
    if kind == len(pools):
        return _unit(SOUNDS[rng.choice(len(SOUNDS), p=SHARES)](LENGTH, rng))
    recording = _one_of(pools[kind], rng)
    if len(recording) < 2 * RATE:
        recording = np.pad(recording, (0, int(log_uniform(rng, 0.02, 1) * RATE)))
    speed = log_uniform(rng, 0.7, 1.4) if rng.random() < 0.8 else 1.0
    sound = _faster(looped(recording, int(LENGTH * speed) + RATE, rng)[:], speed)[:LENGTH]
    return _unit(sound[::-1] if rng.random() < 0.1 else sound)


def speech_labels(clean: Array) -> Array:
    """Whether each sample of a clean utterance is speech, judged by its energy."""
    level = 10 * np.log10(band_powers(clean)[:, _LABEL_BANDS].sum(axis=1) + 1e-12)
    quiet, loud = np.quantile(level, [0.03, 0.97])
    if loud - quiet < _LEAST_RANGE_DB:
        return np.zeros(len(clean), bool)
    least = max(loud - _WEAKEST_DB, min(quiet + _ABOVE_FLOOR * (loud - quiet), loud - 20))
    runs = runs_of(level > least)
    sure = [b - a >= _SHORTEST_FRAMES and level[a:b].max() > loud - _SUREST_DB for a, b in runs]
    labels = np.zeros(len(clean), bool)
    for start, stop in bridged(runs[np.array(sure, bool)], _PAUSE_FRAMES) * FRAMER.shift:
        labels[start : stop + FRAMER.shift] = True
    return labels


def _talk(material: Material, rng: Generator) -> tuple[Array, Array]:
    """Sentences and scraps of them at different levels, with pauses and overlaps."""
    sound, labels = np.zeros(LENGTH, np.float32), np.zeros(LENGTH, bool)
    pools = (material.read_speech, material.other_speech, material.synthetic_speech)
    at = int(rng.choice([0, rng.uniform(0, 2)]) * RATE)
    while at < LENGTH:
        clean = _one_of(pools[rng.choice(3, p=[0.42, 0.52, 0.06])], rng)
        clean = _faster(clean, log_uniform(rng, 0.82, 1.2) if rng.random() < 0.6 else 1.0)
        spoken = speech_labels(clean)
        if not spoken.any():
            continue
        size = int(rng.uniform(0.35, 1.5) * RATE) if rng.random() < 0.25 else LENGTH
        start = rng.integers(max(len(clean) - size, len(clean) // 4))
        span = slice(start, start + min(size, LENGTH - at))
        piece = _unit(clean, spoken)[span] * _gain(rng.uniform(-7, 3))
        fade = np.minimum(np.arange(len(piece)), np.arange(len(piece))[::-1]) / rng.uniform(1, 400)
        sound[at : at + len(piece)] += piece * np.minimum(fade, 1)
        labels[at : at + len(piece)] |= spoken[span]
        at += max(len(piece) + int(rng.uniform(-1, 1.5) * RATE), RATE // 4)
    return sound, labels


def _in_room(sound: Array, material: Material, rng: Generator) -> Array:
    recorded = rng.random() < 0.5
    response = _one_of(material.rooms, rng) if recorded else random_response(RATE, rng)
    if not recorded:
        response[0] *= log_uniform(rng, 0.3, 1)  # Further from the microphone.
    return reverberated(sound, response[:RATE])[:]


def _transmitted(sound: Array, rng: Generator) -> Array:
    if rng.random() < 0.12:
        limit = np.abs(sound).max() * log_uniform(rng, 0.02, 0.7)
        sound = np.clip(sound, -limit, limit)
    if rng.random() < 0.4:
        low, high = rng.uniform(100, 450), rng.uniform(2800, 3900)
        sound = through_line(sound, rng, Line(low=low, high=high, snr=(15, 50)))[:]
    codec = rng.choice(["none", "ulaw", "gsm", "opus", "quiet"], p=[0.57, 0.13, 0.2, 0.04, 0.06])
    sound = through_codec(sound, codec if codec in ("ulaw", "gsm") else "none")[:]
    if codec == "quiet":  # So weak that rounding to 16 bits shows.
        sound = np.rint(sound * log_uniform(rng, 30, 500)) / np.float32(1 << 15)
    if codec == "opus":  # At 6 to 12 kbit/s.
        file, level = io.BytesIO(), rng.uniform(0.976, 1)
        soundfile.write(file, sound, RATE, "OPUS", format="OGG", compression_level=level)
        file.seek(0)
        sound = soundfile.read(file, dtype="float32")[0]
    return sound


def _one_of(recordings: list[Array], rng: Generator) -> Array:
    return recordings[rng.integers(len(recordings))]


def _faster(sound: Array, speed: float) -> Array:
    return sound if speed == 1 else soxr.resample(sound, round(RATE * speed, -2), RATE, "MQ")


def _gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def _unit(sound: Array, where: Array | None = None) -> Array:
    """`sound` scaled to unit power, measured `where` that is true anywhere."""
    measured = sound[where] if where is not None and where.any() else sound
    return np.asarray(sound / (np.sqrt(np.mean(np.square(measured))) + 1e-9), np.float32)
