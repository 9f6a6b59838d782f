"""One vector for a piece of speech, for telling voices apart when nobody is enrolled.

Enrolled voices meet a calibrated ensemble. Grouping compares every piece with every other, and so
needs vectors whose plain products say how alike two voices are.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from sidtool.arrays import Array
from sidtool.features.vad import NoSpeechError
from sidtool.models.algebra import unit
from sidtool.models.cosine import Cosine
from sidtool.recognition.ensemble import Ensemble
from sidtool.recognition.members.isv import IsvMember
from sidtool.recognition.members.network import NetworkMember
from sidtool.recognition.model import Model
from sidtool.recognition.summaries import Band

REPEATED_SECONDS = 0.4  # A shorter piece is repeated, to give every front end its few frames.


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The constants for one kind of vector, chosen on the speech of long50 and wide250."""

    half_seconds: float  # The length of a piece whose vector is half voice and half noise.
    ceiling: float  # The cosine of two very long pieces of one voice.

    # Within a recording.
    most_voice: float  # The most of a group's agreement that its voice can account for.
    sure: float  # Segments whose mean product reaches this are joined without more ado.
    likeness: float  # Large groups of one colour are joined if they are as alike as this.
    narrow: float  # Added to it for telephone speech, in which all voices are more alike.
    doubt: float  # Taken from it for small groups, which need more to count as somebody else.
    colour: float  # Added to it for each step in the log distance of the groups' mean cepstra.
    say: float  # The weight of a segment's vector for each of its ticks, beside their cepstra.

    # Between recordings.
    sure_apart: float  # As `sure`.
    likeness_apart: float  # As `likeness`, and lower, for a voice differs from day to day.

    def voice_lengths(self, seconds: Array) -> Array:
        """(pieces, 1): how much of a unit vector is voice. Divided by this, the products of one
        voice's vectors average about 1, however short the pieces are."""
        return np.sqrt(self.ceiling * seconds / (seconds + self.half_seconds), dtype="f4")[:, None]


WITH_NETWORK = Tuning(
    half_seconds=2.0,
    ceiling=1.0,
    most_voice=1.5,
    sure=0.9,
    likeness=0.6,
    narrow=0.04,
    doubt=0.15,
    colour=0.15,
    say=5.0,
    sure_apart=0.8,
    likeness_apart=0.55,
)
WITHOUT_NETWORK = Tuning(
    half_seconds=3.0,
    ceiling=0.44,
    most_voice=1.0,
    sure=1.3,
    likeness=0.53,
    narrow=0.03,
    doubt=0.3,
    colour=0.15,
    say=7.5,
    sure_apart=0.6,
    likeness_apart=0.38,
)


@dataclass(frozen=True)
class Embedder:
    """The network alone if there is one, since the classic members add nothing to it here."""

    ensemble: Ensemble
    tuning: Tuning

    @classmethod
    def of(cls, model: Model) -> "Embedder":
        ensemble = model.ensemble
        for member in ensemble.members:
            if isinstance(member, NetworkMember) and isinstance(member.back_end, Cosine):
                # With all of the mean taken off, and not the member's share, strangers lie near 0.
                own = ensemble.parameters[member.label]
                own = own | {"mean": own["mean"] / np.float32(member.back_end.centring or 1)}
                alone = replace(ensemble, members=[member], parameters={member.label: own})
                return cls(alone, WITH_NETWORK)
        narrow = ensemble.hearing(Band.NARROW).members
        classic = (one.label for one in narrow if isinstance(one, IsvMember))
        return cls(ensemble.only(classic), WITHOUT_NETWORK)

    def embed(self, pieces: Sequence[Array], rate: int) -> Array:
        """float32 (pieces, n) at length one, from mono samples; zeros for a silent piece."""
        heard, least = {}, round(REPEATED_SECONDS * rate)
        for row, piece in enumerate(pieces):
            with suppress(NoSpeechError):
                levelled = self.ensemble.segmenter.levelled(
                    np.resize(piece, max(len(piece), least))
                )
                heard[row] = self.ensemble.analyse(levelled, rate)
        if not heard:
            raise NoSpeechError
        summaries = self.ensemble.summarise(list(heard.values())).vectors
        joined = unit(np.hstack([unit(own) for own in summaries.values()]))
        vectors = np.zeros((len(pieces), joined.shape[1]), np.float32)
        vectors[list(heard)] = joined
        return vectors
