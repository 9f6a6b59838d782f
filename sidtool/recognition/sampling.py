"""Choosing a few people and recordings to stand for all, whatever the order of enrolling."""

from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.models.base import Bank
from sidtool.recognition.mistakes import STRANGE
from sidtool.recognition.people import scrambled
from sidtool.recognition.rivals import SAMPLE
from sidtool.tables import Table, positions


def shuffled(names: Array) -> Array:
    """Their rows in a random order, whose first few stay nearly the same as people come and go."""
    return np.argsort([scrambled(name) for name in names])


def sample_of(order: Array) -> Array:
    """The rows that stand for all those of a `shuffled` order."""
    return np.sort(order[:SAMPLE])


@dataclass(frozen=True)
class Examples:
    """The recordings that show how the enrolled people sound. They are sorted by person."""

    heard: Bank  # Each recording's voice.
    owners: Array  # Its person's row; -1 if it was not heard, or does not sound like that person.
    order: Array  # The people, `shuffled`.

    @classmethod
    def of(cls, recordings: Table, heard: Bank, names: Array, order: Array) -> "Examples":
        """From a roster's `recordings`, for the people `names`."""
        is_sound = (recordings["slot"] >= 0) & (recordings["fit"] >= STRANGE)
        return cls(heard, np.where(is_sound, positions(names, recordings["speaker"]), -1), order)

    def pick(self, wanted: Array, each: int, most: int) -> Array:
        """At `most` so many rows of the mask `wanted`: up to `each` of one person after another."""
        rows = np.flatnonzero(wanted & (self.owners >= 0))
        owners = self.owners[rows]
        rows = rows[np.arange(len(rows)) - np.searchsorted(owners, owners) < each]
        turns = np.argsort(self.order)[self.owners[rows]]
        return np.sort(rows[np.argsort(turns, kind="stable")[:most]])
