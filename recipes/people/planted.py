"""Mistakes planted in an enrollment, and whether `enroll` notices them."""

import random

import numpy as np
from lab import drawn, only

from sidtool.recognition.enrollment import enrolled
from sidtool.recognition.findings import misfiles, same_people
from sidtool.recognition.people import People
from sidtool.recognition.roster import Roster

TWIN = "twin"


def misfile_is_found(everyone: People, size: int, seed: int, *, enrolled_owner: bool) -> bool:
    """One recording goes to the wrong person: of another enrolled person, or of a stranger."""
    names = drawn(everyone.speakers["id"], size + 1, seed)
    roster = Roster(everyone)
    table = roster.recordings
    row = random.Random(seed).choice(np.flatnonzero(table["speaker"] == names[enrolled_owner]))
    roster.move(np.arange(len(table["speaker"])) == row, names[2])
    roster.remove(set(everyone.speakers["id"]) - set(names[1:]))
    people = enrolled(roster, jobs=1)
    return table["audio"][row] in {people.recordings["audio"][one.row] for one in misfiles(people)}


def double_is_found(everyone: People, size: int, seed: int) -> bool:
    """Half of one person's recordings go to a second name."""
    names = drawn(everyone.speakers["id"], size, seed)
    roster = Roster(only(everyone, names))
    own = roster.recordings["speaker"] == names[0]
    roster.move(own & (np.cumsum(own) > own.sum() / 2), TWIN)
    roster.labels[TWIN] = ("", "")
    return {names[0], TWIN} in map(set, same_people(enrolled(roster, jobs=1)))
