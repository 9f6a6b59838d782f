"""An utterance: who speaks, in which recording, and when."""

from collections.abc import Iterable
from dataclasses import dataclass


class Command(str):
    """A shell command that writes audio to its standard output, with Kaldi's final `|`.

    Only a source of this type is ever run. A plain string is a file's path, however it ends.
    """

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Utterance:
    """One speaker's piece of a recording."""

    id: str
    speaker: str
    source: str  # A file's path, or a Command.
    start: float = 0.0  # Seconds.
    end: float | None = None  # Seconds; None is the end of the recording.
    gender: str = ""  # "m", "f" or unknown.
    region: str = ""
    origin: str = ""  # "file:line" of the list that gave its time range.
    channel: str | None = None  # A number from 0, if its list chose one.

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Workers send back every utterance, and a frozen dataclass's own way is slow."""
        return Utterance, tuple(getattr(self, name) for name in self.__slots__)

    @property
    def is_whole(self) -> bool:
        """Whether it is a whole recording, not a segment."""
        return self.start == 0 and self.end is None

    @property
    def name(self) -> str:
        """What a message calls it: its file, and its id if that is only a part of the file."""
        return str(self.source) if self.is_whole else f"{self.source} (segment {self.id})"


def by_recording(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    """The utterances of each recording (or listed channel of one), in order of appearance."""
    groups: dict[tuple[type, str, str | None], list[Utterance]] = {}
    for utterance in utterances:
        key = type(utterance.source), utterance.source, utterance.channel
        groups.setdefault(key, []).append(utterance)
    return list(groups.values())


def by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    """Each speaker's utterances, with speakers and utterances both sorted."""
    groups: dict[str, list[Utterance]] = {}
    for utterance in sorted(utterances, key=lambda each: (each.speaker, each.id)):
        groups.setdefault(utterance.speaker, []).append(utterance)
    return groups
