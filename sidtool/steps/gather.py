"""The speech that `enroll` works on: the pieces it kept, and those of audio that is new to it."""

import hashlib
import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from sidtool.archive.models import SOURCE_LABELS
from sidtool.archive.people import KEPT_LABELS
from sidtool.archive.pieces import FeatureView
from sidtool.archive.utterance_selection import Selection
from sidtool.arrays import Array, Rows, blocks, offsets_of
from sidtool.corpus.batch import Processed, map_utterances, raise_or_skip
from sidtool.corpus.duplicates import duplicate_problems
from sidtool.corpus.spool import Spool
from sidtool.corpus.utterance import Utterance, by_recording
from sidtool.errors import raise_all
from sidtool.features.stack import FRAMES_PER_SECOND, Stack
from sidtool.models.background import PIECE_FRAMES, pieces
from sidtool.tables import Table, rows_by, take

log = logging.getLogger(__name__)

LENDER = "/background/"  # Starts the name of a background voice; no folder's name can.
MOST_FRAMES = 120 * FRAMES_PER_SECOND  # Of one voice.
COPY_PIECES = 256
GOLDEN = (5**0.5 - 1) / 2  # Its multiples, modulo one, are evenly spread however many are taken.
NUMBERS = {"start": np.float64, "end": np.float64, "turn": np.int64}


def lent(utterance: Utterance) -> Utterance:
    """A background utterance, under a name that says nothing of its speaker."""
    name = hashlib.sha256(utterance.speaker.encode(errors="replace")).hexdigest()[:12]
    return replace(utterance, speaker=LENDER + name, gender="", region="")


def is_lender(names: Sequence[str] | Array) -> Array:
    """Which of `names` are background voices."""
    return np.array([name.startswith(LENDER) for name in names], bool)


def among(column: Array, wanted: Collection[str]) -> Array:
    """Which of a text column's values are `wanted`."""
    return np.fromiter((value in wanted for value in column), bool, len(column))


class Gathered:
    """Pieces of speech in a scratch file, and the record of all the audio that was enrolled."""

    def __init__(self, path: str, front_end: Stack, sources: Table | None) -> None:
        self.path, self.front_end = path, front_end
        self.sources = sources or _table(SOURCE_LABELS, [])
        self.vectors = Spool(np.int8, len(front_end.columns()), contents="features while enrolling")
        self._labels: list[tuple[object, ...]] = []
        self._counts: list[int] = []
        self._wanted: list[bool] = []

    def close(self) -> None:
        self.vectors.close()

    def add_kept(self, kept: FeatureView) -> None:
        """Take the pieces that an archive kept."""
        rows = np.arange(len(kept.counts))
        for some in blocks(len(rows), COPY_PIECES):
            self.vectors.append(np.concatenate(kept.read(rows[some])))
        self._labels += zip(*(kept.utterances[name] for name in KEPT_LABELS), strict=True)
        self._counts += kept.counts.tolist()
        self._wanted += [True] * len(rows)

    def forget(self, names: Collection[str]) -> None:
        """Drop all that there is of some voices."""
        if names:
            self.sources = take(self.sources, ~among(self.sources["speaker"], names))
            for row, (_, speaker, *_) in enumerate(self._labels):
                self._wanted[row] &= speaker not in names

    def add_audio(
        self, corpus: Sequence[Utterance], *, channel: str | None, skip_bad: bool, jobs: int | None
    ) -> int:
        """Analyse `corpus`, take the utterances that are new, and give their number."""

        def analyse(_: Utterance, samples: Rows, _rate: int) -> list[tuple[int, Array]]:
            vectors, is_speech = self.front_end.analyse(samples)
            cut = list(pieces([vectors])) if is_speech else []
            order = np.argsort(np.arange(len(cut)) * GOLDEN % 1)[: MOST_FRAMES // PIECE_FRAMES]
            return [(number, cut[number]) for number in order.tolist()]

        processed: list[Processed[range]] = []
        rate = self.front_end.rate
        for part in map_utterances(
            by_recording(corpus), analyse, rate=rate, channel=channel, jobs=jobs, label="extract"
        ):
            processed += map(self._store, part)
        processed = self._without_enrolled_lenders(processed)
        raise_or_skip(processed, skip_bad=skip_bad)
        for item in processed:
            if not item.result and not item.problem:
                log.warning("skipped %s: no speech, only hum, tones or noise", item.utterance.name)
        return self._accept([item for item in processed if item.result])

    def voices(self, most_frames: int = MOST_FRAMES) -> Selection:
        """Each voice's pieces, at most `most_frames` of them and from as many files as may be.

        The choice depends on the audio alone, not on the order in which it was enrolled.
        """
        labels = _table(KEPT_LABELS, self._labels)
        offsets = offsets_of(self._counts)
        view = FeatureView(self.path, self.vectors, offsets, labels, self.front_end.columns())
        wanted = np.flatnonzero(self._wanted)
        groups = rows_by(take(labels, wanted), "speaker")
        chosen = []
        for rows in (wanted[group] for group in groups.values()):
            order = np.argsort(labels["turn"][rows], kind="stable")
            counts = view.counts[rows[order]]
            chosen.append(rows[np.sort(order[np.cumsum(counts) - counts < most_frames])])
        return Selection(view, list(groups), chosen)

    def _store(self, item: Processed[list[tuple[int, Array]]]) -> Processed[range]:
        """Put a item's pieces away, not yet wanted, and give their rows in their place."""
        one, first = item.utterance, len(self._counts)
        for turn, (number, piece) in enumerate(item.result or ()):
            name = f"{item.digest} {one.start:010.3f} {item.end:010.3f} {number:05d}"
            who = (one.speaker, one.gender, one.region)
            self._labels.append((name, *who, item.digest, one.start, item.end, turn))
            self._counts.append(len(piece))
            self._wanted.append(False)
            self.vectors.append(piece)
        rows = range(first, len(self._counts))
        return Processed(one, rows, digest=item.digest, end=item.end, problem=item.problem)

    def _without_enrolled_lenders(
        self, processed: Sequence[Processed[range]]
    ) -> list[Processed[range]]:
        """A background voice whose audio is also enrolled is that person, and no stranger."""
        known = take(self.sources, self._same_recordings(processed))
        pairs = [(item.utterance.speaker, item.digest) for item in processed if item.digest]
        pairs += zip(known["speaker"], known["audio"], strict=True)
        enrolled = {audio for name, audio in pairs if not name.startswith(LENDER)}
        doubles = {name for name, audio in pairs if name.startswith(LENDER) and audio in enrolled}
        self.forget(doubles)
        return [item for item in processed if item.utterance.speaker not in doubles]

    def _accept(self, processed: Sequence[Processed[range]]) -> int:
        """Want the pieces of the new utterances; raise if one is enrolled under another name."""
        known = take(self.sources, self._same_recordings(processed))
        earlier = list(zip(*(known[name] for name in SOURCE_LABELS), strict=True))
        seen, fresh, utterances = set(earlier), [], []
        for item in processed:
            source = (item.utterance.speaker, item.digest, item.utterance.start, item.end)
            if source not in seen:
                seen.add(source)
                fresh.append(source)
                utterances.append(item.utterance)
                for row in item.result or ():
                    self._wanted[row] = True
        old = [Utterance("", name, f"a recording in {self.path}") for name, *_ in earlier]
        old = [replace(one, start=source[2]) for one, source in zip(old, earlier, strict=True)]
        everything = _table(SOURCE_LABELS, earlier + fresh)
        raise_all(
            duplicate_problems(
                [*old, *utterances], everything["audio"].tolist(), everything["end"].tolist()
            )
        )
        added = _table(SOURCE_LABELS, fresh)
        self.sources = {n: np.concatenate([self.sources[n], added[n]]) for n in SOURCE_LABELS}
        return len(fresh)

    def _same_recordings(self, processed: Sequence[Processed[range]]) -> Array:
        return among(self.sources["audio"], {item.digest for item in processed})


def _table(names: Sequence[str], rows: Sequence[tuple[object, ...]]) -> Table:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return {
        name: np.array(column, NUMBERS.get(name, object))
        for name, column in zip(names, columns, strict=True)
    }
