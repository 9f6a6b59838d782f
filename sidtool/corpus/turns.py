"""Who spoke when: the turns of a conversation."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Turn:
    """One speaker's stretch of a recording, in seconds from its start."""

    start: float
    end: float
    speaker: str
    channel: int | None = None  # From 0, in a recording whose channels carry different sounds.
    known: bool = False  # Whether `speaker` is an enrolled person's name, and not just a label.


def talk_times(turns: Iterable[Turn]) -> dict[str, float]:
    """Each speaker's seconds, in the order in which they first speak."""
    seconds = defaultdict[str, float](float)
    for turn in turns:
        seconds[turn.speaker] += turn.end - turn.start
    return dict(seconds)
