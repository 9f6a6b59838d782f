"""Synthetic recordings for the everyday commands: everyday.py FOLDER.

It writes known/{Ann,Bo,Cleo}/*.wav, call.wav (Ann), stranger.wav, and meeting.wav, in which Ann,
the stranger and Bo take turns.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.seeds import generator
from sidtool.corpus.voices import make_voice, speak
from sidtool.corpus.writer import write_wav

RATE = 16000
SECONDS = 6.0
STRANGER = "stranger"
# Synthetic voices are far more alike than people are, so these are set well apart: the pitch in
# Hz, a factor on every formant, and the frequency in Hz above which the glottal pulses weaken.
VOICES = {
    "Ann": (210, 1.0, 150),
    "Bo": (80, 0.85, 250),
    "Cleo": (340, 1.32, 250),
    STRANGER: (110, 1.15, 3000),
}
MEETING = ("Ann", STRANGER, "Bo", "Ann")


def speech(name: str, sentence: int) -> Array:
    voice, (pitch, factor, roll_off) = make_voice(list(VOICES).index(name)), VOICES[name]
    accent = generator(0, name).lognormal(0, 0.1, voice.formants.shape)
    formants = voice.formants * factor * accent
    voice = replace(voice, pitch=pitch, formants=formants, roll_off=roll_off)
    return speak(voice, sentence, seconds=SECONDS, rate=RATE)


def write(folder: Path) -> None:
    for name in VOICES.keys() - {STRANGER}:
        for sentence in range(3):
            write_wav(folder / "known" / name / f"{sentence}.wav", speech(name, sentence), RATE)
    write_wav(folder / "call.wav", speech("Ann", 3), RATE)
    write_wav(folder / "stranger.wav", speech(STRANGER, 3), RATE)
    turns = [speech(name, sentence) for sentence, name in enumerate(MEETING, 4)]
    write_wav(folder / "meeting.wav", np.concatenate(turns), RATE)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
