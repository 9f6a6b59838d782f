"""Synthetic voices on disk, and an archive with twelve of them enrolled."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from sidtool.corpus.voices import call, make_voice
from sidtool.corpus.writer import write_wav
from sidtool.steps.enroll import enroll

ENROLLED, VOICES, SENTENCES = 12, 24, 5


class Voices:
    """Speaker `vNN` has sentences 0 to 3 to enroll, and sentence 4 to test."""

    def __init__(self, root):
        self.root = root
        for number in range(VOICES):
            for sentence in range(SENTENCES):
                path = self.file(number, sentence)
                path.parent.mkdir(exist_ok=True)
                write_wav(path, call(self.voice(number), sentence, seconds=2.0), 8000)

    def voice(self, number):
        """Each has vowels of its own, so that a few seconds are enough to tell it."""
        voice = make_voice(number)
        shift = np.random.default_rng(number).lognormal(0, 0.1, voice.formants.shape)
        return replace(voice, formants=voice.formants * shift)

    def file(self, number, sentence=4):
        return self.root / f"v{number:02}" / f"{sentence}.wav"

    def folder(self, path, numbers, sentences=range(4)):
        """Put some sentences of some speakers into the corpus `path`."""
        for number in numbers:
            (path / f"v{number:02}").mkdir(parents=True, exist_ok=True)
            for sentence in sentences:
                source = self.file(number, sentence)
                shutil.copy(source, path / os.path.relpath(source, self.root))
        return path


@pytest.fixture(scope="session")
def voices(tmp_path_factory):
    return Voices(tmp_path_factory.mktemp("voices"))


@pytest.fixture(scope="session")
def people(voices, tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    enroll(voices.folder(folder / "known", range(ENROLLED)), folder / "people.h5", jobs=1)
    return folder / "people.h5"
