"""Taking a corpus into a roster: audio is known by its content, and heard only once."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from sidtool.arrays import Array, Rows, spread
from sidtool.corpus.batch import Processed, raise_or_skip
from sidtool.corpus.duplicates import duplicate_problems
from sidtool.corpus.utterance import Command, Utterance, by_speaker
from sidtool.errors import SidtoolError, counted, raise_all, some
from sidtool.hearing import hear_each
from sidtool.recognition.listening import speech_in
from sidtool.recognition.mistakes import UNTESTED
from sidtool.recognition.people import BACKGROUND, is_background, recording_table
from sidtool.recognition.roster import Roster
from sidtool.recognition.summaries import Voice
from sidtool.recognition.voices import enrolled_voice
from sidtool.tables import among, take

log = logging.getLogger(__name__)

MOST_HEARD = 30  # Of one person's recordings in one run. More would add time, and little else.
LEAST_RECORDING_SECONDS = 0.3  # Of speech in a recording.

Place = tuple[str, float, float]  # The digest of a recording's samples, and a start and an end.


@dataclass(frozen=True)
class Usable:
    """An utterance of the corpus, with its slot in the roster if it was heard in this run."""

    utterance: Utterance
    place: Place
    key: str
    contour: str = ""
    slot: int = -1


class Intake:
    """One run's reading. `found` then holds the corpus's usable utterances."""

    def __init__(
        self, roster: Roster, path: str, *, channel: str | None, skip_bad: bool, jobs: int | None
    ) -> None:
        self.roster, self.path, self.channel = roster, path, channel
        self.skip_bad, self.jobs = skip_bad, jobs
        self.found: list[Usable] = []
        self.new = self.moved = self.dropped = 0
        self.split: list[str] = []  # People of whom only some recordings went to one other name.
        self._skipped: set[str] = set()  # People with a recording that could not be used.
        self._file_digest = cache(_file_digest)

    def read(self, corpus: Sequence[Utterance], *, sync: bool) -> None:
        """Add what is new, and move what now lies under another name.

        With `sync`, drop the enrolled recordings that the corpus lacks.
        """
        keys, table = [self.key_of(one) for one in corpus], self.roster.recordings
        known = take(table, among(table["key"], set(keys) - {""}))
        places = dict(zip(known["key"], places_of(known), strict=True))
        pairs = list(zip(corpus, keys, strict=True))
        self.found = [Usable(one, places[key], key) for one, key in pairs if key in places]
        self.found += self._hear([one for one, key in pairs if key not in places], Counter())
        self._leave_out_enrolled_background()
        self._refuse_doubled(self.found)
        self._move(sync)
        self._drop_or_tell(sync)
        self._hear_what_is_lacking(self._add(self.found))

    def key_of(self, one: Utterance) -> str:
        """A digest of the bytes and of what part of them is heard; empty if they cannot be read."""
        content = "" if isinstance(one.source, Command) else self._file_digest(one.source)
        about = f"{content} {one.channel or self.channel} {one.start} {one.end}"
        return content and hashlib.sha256(about.encode()).hexdigest()[:32]

    def _hear(self, utterances: Sequence[Utterance], heard: Counter[str]) -> list[Usable]:
        """Decode them all, and shelve the voices of as many as each person may have."""
        model = self.roster.old.model
        ensemble = model.ensemble
        wanted = {
            one
            for name, own in by_speaker(utterances).items()
            for one in spread(own, MOST_HEARD - heard[name])
        }

        def voice(one: Utterance, samples: Rows, rate: int) -> Voice | None:
            if one not in wanted:
                return None
            speech = speech_in(ensemble.segmenter, samples, rate)
            is_enough = speech.seconds >= LEAST_RECORDING_SECONDS
            return enrolled_voice(ensemble, speech) if is_enough else {}

        found, processed = [], list[Processed[None]]()
        for item in hear_each(
            model, utterances, voice, channel=self.channel, jobs=self.jobs, contours=True
        ):
            one = item.utterance
            processed.append(Processed(one, problem=item.problem))
            if item.problem:
                self._skipped.add(one.speaker)
            elif item.result == {}:
                log.warning("skipped %s: no speech, or only a moment of it", one.name)
            else:
                slot = self.roster.shelve(item.result) if item.result else -1
                place = (item.digest, one.start, item.end)
                found.append(Usable(one, place, self.key_of(one), item.contour, slot))
        if processed:
            usable = [Processed[None](one.utterance) for one in self.found[:1]]
            raise_or_skip(processed + usable, skip_bad=self.skip_bad)
        return found

    def _leave_out_enrolled_background(self) -> None:
        """A background voice whose audio is also enrolled is that person, and no stranger."""
        pairs = [(one.utterance.speaker, one.place[0]) for one in self.found]
        known = take(self.roster.recordings, self._same_audio())
        pairs += zip(known["speaker"], known["audio"], strict=True)
        enrolled = {audio for name, audio in pairs if not name.startswith(BACKGROUND)}
        doubles = {
            name for name, audio in pairs if name.startswith(BACKGROUND) and audio in enrolled
        }
        self.roster.remove(doubles & set(known["speaker"]))
        self.found = [one for one in self.found if one.utterance.speaker not in doubles]

    def _move(self, sync: bool) -> None:
        roster, owners = self.roster, {one.place: one.utterance.speaker for one in self.found}
        before, rows = roster.recordings["speaker"], np.flatnonzero(self._same_audio())
        after = before.copy()
        places = places_of(take(roster.recordings, rows))
        after[rows] = [owners.get(p, name) for p, name in zip(places, before[rows], strict=True)]
        moves = after != before
        pairs = Counter(zip(before[moves], after[moves], strict=True))
        whole = [(a, b) for (a, b), count in pairs.items() if count == (before == a).sum()]
        self.split = sorted({name for name, _ in pairs.keys() - whole})
        if roster.frozen:
            self._start_again(self.split, allowed=sync)
            roster.rename(dict(whole))
        else:
            roster.move(moves, after[moves])
        self.moved = int(moves.sum())
        for (name, new_name), count in pairs.items():
            if not name.startswith(BACKGROUND):
                log.warning("moved %s from %s to %s", counted(count, "recording"), name, new_name)

    def _drop_or_tell(self, sync: bool) -> None:
        table, present = self.roster.recordings, self._same_audio()
        places = {one.place for one in self.found}
        present[present] = [place in places for place in places_of(take(table, present))]
        if not (sync or present.any()):
            return
        lost = ~present & ~is_background(table["speaker"])
        if sync:
            if spared := sorted(self._skipped & set(table["speaker"][lost])):
                log.warning(
                    "nothing of %s is dropped, since some of the audio is unusable", some(spared)
                )
                lost &= ~among(table["speaker"], self._skipped)
            self.dropped = int(lost.sum())
            if self.roster.frozen:
                self._start_again(set(table["speaker"][lost]), allowed=True)
            else:
                self.roster.drop(lost)
            return
        lacking = int(lost.sum())
        if present.sum() <= lacking:  # This is not the folder of most of them.
            lost &= among(table["speaker"], set(table["speaker"][present]))
        if lost.any():
            log.warning(
                "%s: still enrolled, though not in this corpus: %s of %s; --sync would forget %s",
                *(
                    self.path,
                    counted(int(lost.sum()), "recording"),
                    some(sorted({*table["speaker"][lost]})),
                    f"other people too, {lacking} recordings" if lacking > lost.sum() else "that",
                ),
            )

    def _start_again(self, names: Collection[str], *, allowed: bool) -> None:
        """A frozen voice cannot give up one recording, so it is made anew from the corpus."""
        if names and not allowed:
            raise SidtoolError(
                f"{self.path}: some recordings of {some(sorted(names))} now lie under another "
                "name, but its voices are frozen and cannot be split; give --remove for each of "
                "these people, with a corpus that has all their audio"
            )
        self.roster.remove(names)

    def _add(self, found: Sequence[Usable]) -> Collection[Place]:
        """Take those that the roster lacks, or knows only from an older sidtool, and give them."""
        roster, table = self.roster, self.roster.recordings
        rows = np.flatnonzero(self._same_audio())
        known = dict(zip(places_of(take(table, rows)), rows.tolist(), strict=True))
        fresh: dict[Place, Usable] = {}
        outdated = np.zeros(len(table["slot"]), bool)
        for one in sorted(found, key=lambda one: one.slot < 0):
            if (row := known.get(one.place)) is None:
                fresh.setdefault(one.place, one)
            elif one.slot >= 0 and one.key and not table["key"][row] and not roster.frozen:
                fresh[one.place], outdated[row] = one, True
        self.new += len(fresh) - int(outdated.sum())
        roster.drop(outdated)
        self._refuse_enrolled_twice(list(fresh.values()))
        added = recording_table(
            (one.utterance.speaker, *one.place, one.contour, one.key, UNTESTED, 0)
            for one in fresh.values()
        )
        roster.add(added, [one.slot for one in fresh.values()])
        return fresh.keys()

    def _refuse_enrolled_twice(self, fresh: list[Usable]) -> None:
        """The enrolled recordings that this corpus lacks must not clash with its new ones."""
        sources = {one.place[0]: one.utterance.source for one in fresh}
        earlier = take(self.roster.recordings, among(self.roster.recordings["audio"], sources))
        listed = {one.place for one in self.found}
        stored = [
            Usable(
                Utterance(f"enrolled in {self.path}", name, sources[place[0]], *place[1:]),
                place,
                "",
            )
            for name, place in zip(earlier["speaker"], places_of(earlier), strict=True)
            if place not in listed
        ]
        self._refuse_doubled(stored + fresh)

    def _hear_what_is_lacking(self, added: Collection[Place]) -> None:
        """Hear those that were known by their bytes but now need a voice: the ones just `added`,
        and the ones passed over before, of people who have since lost others."""
        roster, table = self.roster, self.roster.recordings
        mine = take(table, table["slot"] >= 0)
        heard, done = Counter(mine["speaker"]), set(places_of(mine))
        remade = roster.changed - roster.bases.keys()
        lacking = [
            one.utterance
            for one in self.found
            if one.place in added or one.utterance.speaker in remade
            if heard[one.utterance.speaker] < MOST_HEARD and one.place not in done
        ]
        if found := [one for one in self._hear(lacking, heard) if one.slot >= 0]:
            places, count = {one.place for one in found}, self.new
            roster.drop(np.array([place in places for place in places_of(table)]))
            self._add(found)
            self.new = count

    def _same_audio(self) -> Array:
        return among(self.roster.recordings["audio"], {one.place[0] for one in self.found})

    @staticmethod
    def _refuse_doubled(found: Sequence[Usable]) -> None:
        digests, ends = ([one.place[i] for one in found] for i in (0, 2))
        raise_all(duplicate_problems([one.utterance for one in found], digests, ends))  # type: ignore[arg-type]


def places_of(recordings: dict[str, Array]) -> list[Place]:
    """Each row's `Place`."""
    return list(zip(*(recordings[n].tolist() for n in ("audio", "start", "end")), strict=True))


def _file_digest(path: str) -> str:
    with suppress(OSError, ValueError):  # Its turn to be decoded will say what is wrong.
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
