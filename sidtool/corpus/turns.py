"""Who spoke when: the turns of a conversation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Turn:
    """One speaker's stretch of a recording, in seconds from its start.

    Attributes:
        speaker: An enrolled person's name, or a label such as "speaker1" or "unknown1".
        channel: From 0, in a recording whose channels carry different sounds; else None.
        known: Whether `speaker` is an enrolled person's name, and not just a label.
    """

    start: float
    end: float
    speaker: str
    channel: int | None = None
    known: bool = False

    @property
    def caption(self) -> str:
        """The speaker, with the channel if there is one."""
        return self.speaker if self.channel is None else f"{self.speaker} (channel {self.channel})"


@dataclass(frozen=True)
class Conversation:
    """A recording's turns, in the order in which they start."""

    path: str
    seconds: float
    turns: Sequence[Turn]

    def by_speaker(self) -> list[list[Turn]]:
        """The turns of each speaker on each channel, in the order in which they first speak."""
        groups: dict[tuple[str, int | None], list[Turn]] = {}
        for turn in self.turns:
            groups.setdefault((turn.speaker, turn.channel), []).append(turn)
        return list(groups.values())


def talk_time(turns: Iterable[Turn]) -> float:
    """The seconds of all `turns`."""
    return round(sum(turn.end - turn.start for turn in turns), 3)
