"""The mistakes that an enrollment seems to hold, for its owner to look at."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from sidtool.decision.threshold import FALSE_ACCEPT
from sidtool.recognition.mistakes import (
    DOUBTFUL,
    MISFILE_FALSE_ACCEPT,
    STRANGE,
    better_owner,
    double_ratios,
)
from sidtool.recognition.people import People
from sidtool.recognition.rivals import SAMPLE
from sidtool.recognition.summaries import read_voices
from sidtool.tables import among, positions

ONE_PERSON = 2.0  # The median log likelihood ratio between all the names.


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
        left_out, population = bool(table["left_out"][row]), people.population
        is_strange, other, ratio = left_out or table["fit"][row] < STRANGE, -1, -np.inf
        if people.heard is not None:
            (voice,) = read_voices(people.heard, np.array([row]), people.model.ensemble.labels)
            other, ratio = better_owner(population, voice, owner)
        if is_strange or ratio >= population.threshold(MISFILE_FALSE_ACCEPT):
            is_like = ratio >= population.threshold(FALSE_ACCEPT)
            found.append(
                Misfile(int(row), left_out, people.speakers["id"][other] if is_like else None)
            )
    return found


def same_people(people: People) -> tuple[tuple[str, ...], ...]:
    """Each group of names that sound like one person."""
    shared = [kin for kin, count in Counter(people.kin.tolist()).items() if count > 1]
    return tuple(tuple(people.speakers["id"][people.kin == kin]) for kin in shared)


def all_one_person(people: People, names: Collection[str]) -> bool:
    """Whether most of three or more `names` are one person. As each other's rivals they hide that
    from `same_people`."""
    rows = np.flatnonzero(among(people.speakers["id"], names))[:SAMPLE]
    if len(rows) < 3:
        return False
    pairs = np.column_stack([rows, np.roll(rows, 1)])
    ratios = double_ratios(people.model.tempered(), people.bank, pairs, rows[:0], np.inf)
    return bool(np.median(ratios) > ONE_PERSON)
