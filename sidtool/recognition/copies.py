"""Copies of speech as it would sound elsewhere, so that like can be compared with like."""

import hashlib
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus import rooms, telephone
from sidtool.corpus.seeds import generator
from sidtool.corpus.signals import mixed, resampled
from sidtool.features.pieces import WIDE_RATE
from sidtool.recognition.summaries import Band
from sidtool.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class Copies(Settings):
    """Each method takes a piece at 16 kHz. Its random choices depend on the piece alone."""

    name = "copies"

    most_pieces: int = setting(8, "Pieces of a recording that get enrolled copies.", least=1)
    lines: int = setting(1, "Different lines through which each of those passes.", least=1)
    room_share: float = setting(1 / 3, "The room copies' part of a voice.", least=0, most=0.9)
    line_share: float = setting(0.5, "The line copies' part, in the narrow band.", least=0, most=1)
    least_snr: float = setting(5.0, "Lowest SNR of a room copy, in dB.")
    most_snr: float = setting(20.0, "Highest SNR of a room copy, in dB.")
    gsm_share: float = setting(0.5, "Line copies that pass through GSM.", least=0, most=1)
    plain_snr: float = setting(30.0, "SNR of the line through which a trial passes, in dB.")

    def shares(self, band: Band) -> tuple[float, float, float]:
        """The parts of the speech itself, its room copies and its line copies in a voice.

        A line copy has lost much of the voice to noise, which the other two make up for.
        """
        line = self.line_share if band is Band.NARROW else 0.0
        return (1 - line) * (1 - self.room_share), (1 - line) * self.room_share, line

    def in_room(self, piece: Array) -> Array:
        """At 16 kHz, across a random noisy room."""
        random = _random(piece, "room")
        far = rooms.reverberated(piece, rooms.random_response(WIDE_RATE, random))
        noise = rooms.random_noise(len(piece), WIDE_RATE, random)
        return mixed(far, noise, random.uniform(self.least_snr, self.most_snr))[:]

    def on_line(self, piece: Array, number: int = 0) -> Array:
        """At 8 kHz, through a random telephone line and codec: another for each `number`."""
        random = _random(piece, "line", number)
        codec = "gsm" if random.random() < self.gsm_share else "ulaw"
        return _call(piece, random, telephone.Line(), codec)

    def on_plain_line(self, piece: Array) -> Array:
        """At 8 kHz, through one fixed good line: for a trial, which must not depend on luck."""
        line = telephone.Line(ripple=0, snr=(self.plain_snr, self.plain_snr))
        return _call(piece, generator(0, "plain line"), line, "none")


def _call(piece: Array, random: np.random.Generator, line: telephone.Line, codec: str) -> Array:
    narrow = resampled(piece, WIDE_RATE, telephone.RATE)
    return telephone.transmit(narrow, random, line=line, codec=codec)[:]


def _random(piece: Array, purpose: str, number: int = 0) -> np.random.Generator:
    return generator(number, purpose, hashlib.sha256(piece.tobytes()).hexdigest())
