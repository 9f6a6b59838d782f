"""Who has which recordings, while `enroll` changes that."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from sidtool.arrays import Array, offsets_of
from sidtool.corpus.spool import Spool
from sidtool.features.stack import FRAMES_PER_SECOND
from sidtool.models.base import Bank
from sidtool.recognition.people import People
from sidtool.recognition.summaries import Voice, stored_voice
from sidtool.tables import Table, among, concatenate, take, text


class Shelf:
    """A bank that grows a voice at a time, and goes to a temporary file when it is large."""

    def __init__(self) -> None:
        self._arrays: dict[str, Spool] = {}
        self._counts: list[int] = []

    def add(self, voice: Voice) -> int:
        """Store a voice, and give its number."""
        for name, rows in stored_voice(voice).items():
            if name not in self._arrays:
                width = rows.shape[1] if rows.ndim > 1 else None
                self._arrays[name] = Spool(rows.dtype, width, contents="voices while enrolling")
            self._arrays[name].append(rows)
        self._counts.append(len(voice))
        return len(self._counts) - 1

    @property
    def bank(self) -> Bank:
        return Bank(self._arrays, offsets_of(self._counts))


class Roster:
    """The `recordings` have one more column: `slot`, their place in `heard`, or -1 for none."""

    def __init__(self, old: People) -> None:
        self.old, self.frozen = old, old.heard is None
        self.changed: set[str] = set()  # Whose voices must be made again.
        self.labels = _labels(old)
        # The rows of the old bank that are part of each frozen voice.
        self.bases = {name: [row] for row, name in enumerate(self.labels)} if self.frozen else {}
        self._before, self._shelf = old.heard or Bank({}, offsets_of([])), Shelf()
        slots = np.full(len(old.recordings["speaker"]), -1)
        if old.heard is not None:
            slots = np.where(old.heard.counts > 0, np.arange(len(slots)), -1)
        self.recordings: Table = old.recordings | {"slot": slots}

    def heard(self, slots: Array) -> Bank:
        """The voices of some recordings; no rows for a slot of -1."""
        return Bank.picked([self._before, self._shelf.bank], slots)

    def shelve(self, voice: Voice) -> int:
        """The slot for a new recording's voice."""
        return len(self._before) + self._shelf.add(voice)

    def voices(self) -> list[str]:
        """The names of all who have any speech, background voices included."""
        with_speech = self.recordings["speaker"][self.recordings["slot"] >= 0]
        return sorted({*with_speech, *self.bases})

    def seconds(self, names: Collection[str]) -> Counter[str]:
        """How much speech each of some people has."""
        rows = take(self.recordings, among(self.recordings["speaker"], names))
        rows, total = take(rows, rows["slot"] >= 0), Counter[str]()
        if len(rows["slot"]):
            heard = self.heard(rows["slot"])
            for name, seconds in zip(
                rows["speaker"], heard.read("seconds")[heard.offsets[:-1]], strict=True
            ):
                total[name] += seconds
        for name in self.bases.keys() & names:
            total[name] += self.old.speakers["frames"][self.bases[name]].sum() / FRAMES_PER_SECOND
        return total

    @property
    def is_edited(self) -> bool:
        """Whether it differs from the people that it started from."""
        same_count = len(self.recordings["slot"]) == len(self.old.recordings["speaker"])
        return bool(self.changed) or not same_count or self.labels != _labels(self.old)

    def add(self, recordings: Table, slots: Sequence[int]) -> None:
        """Take new recordings, whose voices have been shelved."""
        added = recordings | {"slot": np.array(slots, np.int64)}
        self.recordings = concatenate([self.recordings, added])
        self.changed |= set(added["speaker"][added["slot"] >= 0])

    def drop(self, rows: Array) -> None:
        """Forget the recordings that the mask `rows` marks."""
        self.changed |= set(self.recordings["speaker"][rows & (self.recordings["slot"] >= 0)])
        self.recordings = take(self.recordings, ~rows)

    def move(self, rows: Array, names: Array) -> None:
        """Give recordings to other people."""
        speakers = self.recordings["speaker"].copy()
        self.changed |= set(speakers[rows])
        speakers[rows] = names
        self.changed |= set(speakers[rows])
        self.recordings = self.recordings | {"speaker": speakers}

    def remove(self, names: Collection[str]) -> None:
        """Forget all that there is of some voices."""
        if names:
            self.drop(among(self.recordings["speaker"], names))
        for name in names:
            self.bases.pop(name, None)
            self.labels.pop(name, None)
            self.changed.add(name)

    def rename(self, new_names: Mapping[str, str]) -> None:
        """Give people other names, all at once. Those who end up with one name become one."""
        rows = among(self.recordings["speaker"], new_names)
        self.move(rows, text(new_names[name] for name in self.recordings["speaker"][rows]))
        taken = [
            (new, self.labels.pop(old), self.bases.pop(old, [])) for old, new in new_names.items()
        ]
        for name, labels, bases in taken:
            self.labels.setdefault(name, labels)
            if bases:
                self.bases[name] = self.bases.get(name, []) + bases
        self.changed |= {*new_names, *new_names.values()}


def _labels(people: People) -> dict[str, tuple[str, str]]:
    """Each person's gender and region."""
    table = people.speakers
    return dict(zip(table["id"], zip(table["gender"], table["region"], strict=True), strict=True))
