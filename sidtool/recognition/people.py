"""All that is known of the enrolled people: what an archive of people holds."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidtool.arrays import Array
from sidtool.models.base import Bank
from sidtool.recognition.model import Model
from sidtool.recognition.population import Population
from sidtool.recognition.rivals import Rivals
from sidtool.tables import Table

BACKGROUND = "/background/"  # Starts the name of a background voice; no folder's name can.
RECORDING_COLUMNS = {
    "speaker": object,
    "audio": object,  # A digest of the samples,
    "start": np.float64,  # and the seconds within them.
    "end": np.float64,
    "contour": object,  # Of its loudness, by which copies are known.
    "key": object,  # A digest of the file's bytes, by which it is known without decoding.
    "fit": np.float64,  # The log likelihood ratio that the person's other recordings give it.
    "left_out": np.uint8,  # 1 if it seems to be someone else's, and is no part of the voice.
}


@dataclass(frozen=True)
class People:
    """`heard` has the voice of each of the `recordings`, or no rows for one that was not needed.

    With very many people it is None: they are *frozen*, and a voice can then only grow.
    """

    model: Model
    speakers: Table  # id, gender, region, and frames: hundredths of a second of speech.
    bank: Bank  # Each speaker's voice.
    kin: Array  # Speakers who sound like one person share a number: the first one's row.
    rivals: Sequence[Rivals]
    recordings: Table
    heard: Bank | None
    first_pass: Rivals | None = None  # See `Population`.

    @classmethod
    def nobody(cls, model: Model) -> "People":
        """Where an enrollment starts."""
        speakers = {name: np.zeros(0, object) for name in ("id", "gender", "region")}
        none, empty = Rivals.none(0), np.zeros(0, np.int64)
        return cls(model, speakers, none.bank, empty, [none], recording_table([]), none.bank)

    @cached_property
    def population(self) -> Population:
        return Population(self.model, self.bank, self.kin, self.rivals, self.first_pass)


def recording_table(rows: Iterable[tuple[object, ...]]) -> Table:
    """A table of `RECORDING_COLUMNS`."""
    columns = list(zip(*rows, strict=True)) or [()] * len(RECORDING_COLUMNS)
    pairs = zip(RECORDING_COLUMNS.items(), columns, strict=True)
    return {name: np.array(column, kind) for (name, kind), column in pairs}


def scrambled(name: str) -> str:
    """A digest of a name, which hides it and gives an order that is as good as random."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


def is_background(names: Iterable[str]) -> Array:
    """Which of `names` are of background voices."""
    return np.array([name.startswith(BACKGROUND) for name in names], bool)
