"""Random compositions, played by FluidSynth on a General MIDI sound font."""

import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.audio import read_audio
from sidtool.corpus.telephone import RATE

SECONDS = 10  # Of each piece.
_TICKS = 1000  # In a second.
_DRUMS = 9  # The channel that General MIDI keeps for them.
_NOTE_ON, _NOTE_OFF, _CONTROL, _PROGRAM, _BEND = 0x90, 0x80, 0xB0, 0xC0, 0xE0
_VIBRATO, _VOLUME, _REVERB, _CHORUS, _ALL_SOUND_OFF = 1, 7, 91, 93, 120
_SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 2, 4, 7, 9], [0, 3, 5, 6, 7, 10])
_KEYS_AND_GUITARS = [0, 1, 2, 4, 5, 7, 11, 16, 17, 24, 25, 26, 27, 28, 29, 30]
_SINGING = [22, 40, 41, 42, 53, 54, 56, 57, 59, 64, 65, 66, 67, 68, 70, 71, 73, 80, 81, 85, 110]
_KITS = [0, 8, 16, 24, 25, 32, 40]

Event = tuple[float, bytes]  # Seconds, and a MIDI message.


def compositions(count: int, sound_font: Path, rng: np.random.Generator) -> list[Array]:
    """`count` pieces of SECONDS at 8 kHz, from solos to bands with drums."""
    events = [(n * SECONDS + at, message) for n in range(count) for at, message in _piece(rng)]
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder, "music.mid"), Path(folder, "music.wav")
        score.write_bytes(_midi_file(events))
        options = ["-niq", "-r", "16000", "-g", "0.3", "-O", "float", "-o", "synth.polyphony=48"]
        subprocess.run(["fluidsynth", *options, "-F", sound, sound_font, score], check=True)
        samples = read_audio(str(sound), rate=RATE, channel="0").samples[:]
    return list(samples[: count * SECONDS * RATE].reshape(count, -1))


def _piece(rng: np.random.Generator) -> Iterator[Event]:
    step = 15 / rng.uniform(60, 160)  # A sixteenth note.
    scale, key = _SCALES[rng.integers(len(_SCALES))], rng.integers(-6, 6)
    chords = rng.integers(len(scale), size=32)
    roles = ["melody", "chords", "arpeggio", "bass", "melody"]
    parts = rng.permutation(roles)[: rng.choice([1, 1, 2, 2, 3, 4, 5])]
    for channel, role in enumerate(parts):
        favourites = {"bass": range(32, 40), "melody": _SINGING}.get(role, _KEYS_AND_GUITARS)
        program = rng.choice(favourites) if rng.random() < 0.55 else rng.integers(128)
        yield from _set_up(channel, program, rng)
        base = key + (36 if role == "bass" else rng.choice([48, 48, 60, 60, 72]))
        hold, bends = rng.choice([0.4, 0.7, 1, 1, 2.5]), role != "chords" and rng.random() < 0.3
        for start, steps, degrees in _notes(role, chords, int(SECONDS / step), rng):
            at = start * step + rng.uniform(0, 0.02)
            if bends:
                slide = rng.uniform(-1, 1) * (rng.random() < 0.6)
                for share in np.linspace(0, 1, 10):
                    bend = bytes([_BEND | channel, 0, int(64 + 63 * slide * (1 - share))])
                    yield min(at + share * min(steps * step, 0.25), SECONDS - 0.01), bend
            for degree in degrees:
                octave, place = divmod(degree, len(scale))
                pitch = base + 12 * octave + scale[place]
                yield from _note(channel, pitch, at, steps * step * hold, rng)
    if rng.random() < 0.2 + 0.1 * len(parts):
        yield from _set_up(_DRUMS, rng.choice(_KITS), rng)
        for drum in [36, 38, 42, *rng.integers(35, 82, rng.integers(4))]:
            bar = rng.random(16) < np.tile([0.6, 0.1, 0.3, 0.1], 4) * rng.uniform(0.3, 2)
            for start in np.flatnonzero(np.resize(bar, int(SECONDS / step))):
                yield from _note(_DRUMS, drum, start * step, step, rng)


def _notes(
    role: str, chords: Array, total: int, rng: np.random.Generator
) -> Iterator[tuple[int, int, list[int]]]:
    """Each note or chord's start and length in sixteenths, and its degrees of the scale."""
    lengths = rng.choice([2, 3, 4, 8, 16] if role == "chords" else [1, 2, 2, 3, 4, 6, 8], 3)
    start, degree, rests = 0, 0, rng.uniform(0, 0.3)
    while start < total:
        steps = int(lengths.min() if role == "arpeggio" else rng.choice(lengths))
        triad = [chords[start // 16] + third for third in (0, 2, 4, 7)]
        degree = int(np.clip(degree + rng.integers(-2, 3), -3, 9))
        if rng.random() > rests:
            chosen = {"chords": triad, "melody": [degree]}.get(role, [rng.choice(triad)])
            yield start, steps, chosen
        start += steps


def _set_up(channel: int, program: int, rng: np.random.Generator) -> Iterator[Event]:
    controls = {
        _ALL_SOUND_OFF: 0,
        _VIBRATO: rng.integers(128) * (rng.random() < 0.3),
        _VOLUME: rng.integers(70, 128),
        _REVERB: rng.integers(128) * (rng.random() < 0.6),
        _CHORUS: rng.integers(128) * (rng.random() < 0.3),
    }
    yield 0, bytes([_PROGRAM | channel, program])
    yield 0, bytes([_BEND | channel, 0, 64])
    for control, value in controls.items():
        yield 0, bytes([_CONTROL | channel, control, value])


def _note(
    channel: int, pitch: int, at: float, seconds: float, rng: np.random.Generator
) -> Iterator[Event]:
    if at < SECONDS - 0.05:
        yield at, bytes([_NOTE_ON | channel, pitch, rng.integers(55, 120)])
        yield min(at + seconds, SECONDS - 0.01), bytes([_NOTE_OFF | channel, pitch, 0])


def _midi_file(events: list[Event]) -> bytes:
    """A Standard MIDI File of one track, at the default tempo of two beats a second."""
    track, now = bytearray(), 0
    for at, message in sorted(events, key=lambda event: event[0]):
        wait = round(at * _TICKS) - now
        track += bytes([0x80 | wait >> 7, wait & 0x7F]) + message
        now += wait
    track += b"\xff\x7f\xff\x2f\x00"  # The longest wait of two bytes, then the end of the track.
    header = struct.pack(">4sIHHH4sI", b"MThd", 6, 0, 1, _TICKS // 2, b"MTrk", len(track))
    return header + track
