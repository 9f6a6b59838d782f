"""The rooms and background noises that a user chose for `simulate`: recorded, or made up."""

import math
import os
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sidtool.arrays import Array, Rows, blocks, offsets_of
from sidtool.corpus.audio import read_audio
from sidtool.corpus.folders import audio_under
from sidtool.corpus.rooms import looped, random_noise, random_response, reverberated
from sidtool.corpus.signals import BLOCK, energy, mixed, resampled
from sidtool.corpus.spool import Spool, part
from sidtool.errors import SidtoolError
from sidtool.files import StrPath

NOISE_SNR = (5.0, 20.0)  # dB.
LONGEST_RESPONSE_SECONDS = 30


@dataclass(frozen=True)
class Recordings:
    """Sounds end to end, on disk if they are long."""

    paths: list[str]
    samples: Rows
    offsets: Array

    @classmethod
    def read(cls, place: StrPath, rate: int, option: str, longest: float) -> "Recordings":
        """The first channel of a file, or of each audio file under a folder, at `rate` Hz."""
        place = os.fspath(place)
        paths = audio_under(place) if os.path.isdir(place) else [place]
        if not paths or not os.path.exists(place):
            raise SidtoolError(
                f"{option} {place}: no audio there; give a recording, a folder of them, or random"
            )
        spool, lengths = Spool(), []
        for path in paths:
            audio = read_audio(path, rate=None, channel="0")
            if audio.seconds > longest:
                raise SidtoolError(
                    f"{option} {path}: {audio.seconds:g} s is too long for an impulse response; "
                    f"cut it to {longest:g} s or less"
                )
            samples = resampled(audio.samples, audio.rate, rate)
            if not energy(samples):
                raise SidtoolError(f"{option} {path}: its first channel is silent; leave it out")
            for span in blocks(len(samples), BLOCK):
                spool.append(samples[span])
            lengths.append(len(samples))
        return cls(paths, spool.finish(), offsets_of(lengths))

    def draw(self, rng: np.random.Generator) -> Rows:
        """One of them, each as likely as another."""
        chosen = rng.integers(len(self.paths))
        return part(self.samples, int(self.offsets[chosen]), int(self.offsets[chosen + 1]))


Choice = Recordings | Literal["random"] | None


@dataclass(frozen=True)
class Surroundings:
    """What a voice meets on its way to the microphone: a room, then noise."""

    rate: int
    rooms: Choice
    noises: Choice
    snr: tuple[float, float]

    @classmethod
    def read(
        cls, room: StrPath | None, noise: StrPath | None, snr: tuple[float, float], rate: int
    ) -> "Surroundings":
        """`room` and `noise` are each a file, a folder, "random" or None."""
        if not -100 <= snr[0] <= snr[1] <= 200:
            raise SidtoolError("--noise-snr: give decibels, or a rising range such as 5:20")

        def choice(place: StrPath | None, option: str, longest: float) -> Choice:
            if place == "random":
                return "random"
            return None if place is None else Recordings.read(place, rate, option, longest)

        rooms = choice(room, "--room", LONGEST_RESPONSE_SECONDS)
        return cls(rate, rooms, choice(noise, "--noise", math.inf), snr)

    @property
    def paths(self) -> list[str]:
        """The files that were read."""
        recorded = [each for each in (self.rooms, self.noises) if isinstance(each, Recordings)]
        return [path for each in recorded for path in each.paths]

    def around(self, samples: Rows, rng: np.random.Generator) -> Rows:
        """As many samples, in one of the rooms and with one of the noises."""
        if isinstance(self.rooms, Recordings):
            samples = reverberated(samples, self.rooms.draw(rng)[:])
        elif self.rooms:
            samples = reverberated(samples, random_response(self.rate, rng))
        if self.noises:
            samples = mixed(samples, self._noise(len(samples), rng), rng.uniform(*self.snr))
        return samples

    def _noise(self, length: int, rng: np.random.Generator) -> Rows:
        if not isinstance(self.noises, Recordings):
            return random_noise(length, self.rate, rng)
        while True:  # A clip may be padded with silence, which no gain can bring to the SNR.
            noise = looped(self.noises.draw(rng), length, rng)
            if energy(noise):
                return noise
