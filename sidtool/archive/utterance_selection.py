"""The utterances of a feature archive that a step works on, grouped into speakers or trials."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import overload

import numpy as np

from sidtool.archive.checks import contours_in
from sidtool.archive.features import FeatureArchive, is_of_audio
from sidtool.arrays import Array, batches
from sidtool.corpus.datadir import read_speakers
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError, counted
from sidtool.files import StrPath
from sidtool.models.base import Speech
from sidtool.tables import Table, rows_by, take, text

log = logging.getLogger(__name__)

SAME_SECONDS = 0.025  # Lists round their times.


def subset_rows(features: FeatureArchive, subset: StrPath | None) -> Array:
    """The archive's rows for the utterances of the corpus `subset`, or all of them."""
    table = features.utterances
    if subset is None:
        speakers = counted(len(set(table["speaker"])), "speaker")
        log.info("%s: %s, %s", features.path, speakers, counted(len(table["id"]), "utterance"))
        return np.arange(len(table["id"]))
    return rows_of(features, listed_in(subset), subset)


def rows_of(features: FeatureArchive, corpus: Sequence[Utterance], subset: StrPath) -> Array:
    """The archive's rows for utterances of `subset`, whose speakers and times must agree."""
    table = features.utterances
    rows = features.find([one.id for one in corpus], subset)
    timed = is_of_audio(table["audio"][rows]) & (features.counts[rows] > 0)
    for one, row, has_times in zip(corpus, rows.tolist(), timed, strict=True):
        if one.speaker != table["speaker"][row]:
            raise SidtoolError(
                f"{subset}: {one.id} is by {one.speaker}, but by {table['speaker'][row]} in "
                f"{features.path}; extract it again"
            )
        if has_times and not _same_times(one, table["start"][row], table["end"][row]):
            raise SidtoolError(
                f"{subset}: {one.id} has other times than in {features.path}; extract it again"
            )
    return rows


def listed_in(subset: StrPath) -> list[Utterance]:
    """A corpus's utterances. Imported features have no audio, so `utt2spk` alone will do."""
    utt2spk, wav_scp = (os.path.join(subset, name) for name in ("utt2spk", "wav.scp"))
    if not os.path.exists(utt2spk) or os.path.exists(wav_scp):
        return read_corpus(subset, allow_commands=True)  # Nothing is decoded, so nothing is run.
    if not (utterances := list(read_speakers(utt2spk).values())):
        raise SidtoolError(f"{utt2spk}: lists no utterance")
    return utterances


def _same_times(listed: Utterance, start: float, end: float) -> bool:
    if listed.end is None:
        return listed.is_whole or abs(listed.start - start) <= SAME_SECONDS
    return max(abs(listed.start - start), abs(listed.end - end)) <= SAME_SECONDS


@dataclass(frozen=True)
class Selection(Sequence[Speech]):
    """Named groups of utterances, each read from the archive when it is asked for."""

    features: FeatureArchive
    ids: Sequence[str]
    rows: Sequence[Array]  # Of each group's utterances, skipped ones included.
    columns: Array | None = None

    @classmethod
    def of(
        cls,
        features: FeatureArchive,
        subset: StrPath | None = None,
        *,
        by: str,
        columns: Sequence[str] | None = None,
    ) -> "Selection":
        """A group for each "speaker" or each utterance "id", sorted so that order never matters."""
        chosen = subset_rows(features, subset)
        groups = rows_by(take(features.utterances, chosen), by)
        found = None if columns is None else features.find_columns(columns)
        return cls(features, list(groups), [chosen[rows] for rows in groups.values()], found)

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> Speech: ...

    @overload
    def __getitem__(self, index: slice) -> "Selection": ...

    def __getitem__(self, index: int | slice) -> "Speech | Selection":
        if isinstance(index, slice):
            return self.take(range(len(self))[index])
        return self.read([index])[0]

    def take(self, groups: Iterable[int]) -> "Selection":
        """Only some of the groups."""
        groups = list(groups)
        return replace(self, ids=[self.ids[i] for i in groups], rows=[self.rows[i] for i in groups])

    def singly(self) -> "Selection":
        """Each utterance as a group of its own."""
        rows = np.concatenate(self.rows)
        return replace(
            self, ids=self.features.utterances["id"][rows].tolist(), rows=[*rows[:, None]]
        )

    def read(self, groups: Sequence[int]) -> list[Speech]:
        """The speech of several groups, in as few reads as may be."""
        rows = np.concatenate([self.rows[i] for i in groups])
        matrices = iter(self.features.read(rows, self.columns))
        return [[m for _ in self.rows[i] if len(m := next(matrices))] for i in groups]

    def tasks(self, vectors: float) -> list[range]:
        """Runs of groups with about that many vectors each."""
        return batches(self.frames + 1, vectors)

    @cached_property
    def frames(self) -> Array:
        """Each group's number of vectors."""
        return np.array([self.features.counts[rows].sum() for rows in self.rows], np.int64)

    def labels(self, *names: str) -> Table:
        """A row for each group: its id, its frames, and the labels of its first utterance."""
        first = [rows[0] for rows in self.rows]
        chosen = {name: self.features.utterances[name][first] for name in names}
        return {"id": text(self.ids), **chosen, "frames": self.frames}

    def utterances(self, group: str) -> Table:
        """A row for each utterance: its id, its audio, and its group's id in column `group`.

        A skipped utterance gets an empty digest, so that it never counts as overlap.
        """
        rows = np.concatenate(self.rows)
        chosen = {n: self.features.utterances[n][rows] for n in ("id", "audio", "start", "end")}
        chosen["audio"][self.features.counts[rows] == 0] = ""
        owners = np.repeat(text(self.ids), [len(rows) for rows in self.rows])
        return {group: owners, **chosen}

    def sources(self) -> Table:
        """The `utterances` by speaker, with their contours: what tells whether audio recurs."""
        contours = contours_in(self.features.utterances)[np.concatenate(self.rows)]
        return self.utterances("speaker") | {"contour": contours}
