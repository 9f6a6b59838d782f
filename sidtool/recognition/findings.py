"""The mistakes that an enrollment seems to hold, for its owner to look at."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from sidtool.recognition.mistakes import DOUBLE, DOUBTFUL, STRANGE, better_owner, double_ratios
from sidtool.recognition.people import People
from sidtool.recognition.rivals import MOST_RIVALS
from sidtool.recognition.summaries import read_voices
from sidtool.tables import positions


@dataclass(frozen=True)
class Misfile:
    """A recording that does not sound like its person."""

    row: int  # Among the recordings.
    left_out: bool
    like: str | None  # The enrolled person whom it does sound like.


def misfiles(people: People) -> list[Misfile]:
    """Those that are strange among their person's recordings, or much more like someone else."""
    table, found = people.recordings, []
    rows = np.flatnonzero(table["fit"] < DOUBTFUL)
    for row, owner in zip(
        rows, positions(people.speakers["id"], table["speaker"][rows]), strict=True
    ):
        if owner < 0:  # A background voice.
            continue
        fit, left_out, other = float(table["fit"][row]), bool(table["left_out"][row]), None
        if people.heard is not None:
            (voice,) = read_voices(people.heard, np.array([row]), people.model.ensemble.labels)
            other = better_owner(people.population, voice, owner, fit)
        if left_out or fit < STRANGE or other is not None:
            like = None if other is None else people.speakers["id"][other]
            found.append(Misfile(int(row), left_out, like))
    return found


def same_people(people: People) -> tuple[tuple[str, ...], ...]:
    """Each group of names that sound like one person."""
    shared = [kin for kin, count in Counter(people.kin.tolist()).items() if count > 1]
    return tuple(tuple(people.speakers["id"][people.kin == kin]) for kin in shared)


def all_one_person(people: People) -> bool:
    """Whether most are one person. They are each other's rivals, so `same_people` cannot tell."""
    rows = np.arange(len(people.bank))[:MOST_RIVALS]
    pairs = np.column_stack([rows, np.roll(rows, 1)])
    return bool(
        np.median(double_ratios(people.model, people.bank, pairs, rows[:0], np.inf)) > DOUBLE
    )
