"""The speech that `enroll` works on: the pieces it kept, and those of audio that is new to it."""

import hashlib
import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from sidtool.archive.models import SOURCE_LABELS
from sidtool.archive.people import KEPT_LABELS
from sidtool.archive.pieces import FeatureView, ScratchRows
from sidtool.arrays import Array, Rows, blocks, offsets_of
from sidtool.corpus.duplicates import duplicate_problems
from sidtool.corpus.survey import Visit, raise_or_skip, survey
from sidtool.corpus.utterance import Utterance, by_recording
from sidtool.errors import raise_all
from sidtool.features.stack import FRAMES_PER_SECOND, Stack
from sidtool.models.background import PIECE_FRAMES, pieces
from sidtool.steps.selection import Selection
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
        self.vectors = ScratchRows(len(front_end.columns()))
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

        def analyse(_: Utterance, samples: Rows) -> list[tuple[int, Array]]:
            vectors, is_speech = self.front_end.analyse(samples)
            cut = list(pieces([vectors])) if is_speech else []
            order = np.argsort(np.arange(len(cut)) * GOLDEN % 1)[: MOST_FRAMES // PIECE_FRAMES]
            return [(number, cut[number]) for number in order.tolist()]

        visits: list[Visit[range]] = []
        rate = self.front_end.rate
        for part in survey(
            by_recording(corpus), analyse, rate=rate, channel=channel, jobs=jobs, label="extract"
        ):
            visits += map(self._store, part)
        visits = self._without_enrolled_lenders(visits)
        raise_or_skip(visits, skip_bad=skip_bad)
        for visit in visits:
            if not visit.result and not visit.problem:
                log.warning("skipped %s: no speech, only hum, tones or noise", visit.utterance.name)
        return self._accept([visit for visit in visits if visit.result])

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

    def _store(self, visit: Visit[list[tuple[int, Array]]]) -> Visit[range]:
        """Put a visit's pieces away, not yet wanted, and give their rows in their place."""
        one, first = visit.utterance, len(self._counts)
        for turn, (number, piece) in enumerate(visit.result or ()):
            name = f"{visit.digest} {one.start:010.3f} {visit.end:010.3f} {number:05d}"
            who = (one.speaker, one.gender, one.region)
            self._labels.append((name, *who, visit.digest, one.start, visit.end, turn))
            self._counts.append(len(piece))
            self._wanted.append(False)
            self.vectors.append(piece)
        rows = range(first, len(self._counts))
        return Visit(one, rows, digest=visit.digest, end=visit.end, problem=visit.problem)

    def _without_enrolled_lenders(self, visits: Sequence[Visit[range]]) -> list[Visit[range]]:
        """A background voice whose audio is also enrolled is that person, and no stranger."""
        known = take(self.sources, self._same_recordings(visits))
        pairs = [(visit.utterance.speaker, visit.digest) for visit in visits if visit.digest]
        pairs += zip(known["speaker"], known["audio"], strict=True)
        enrolled = {audio for name, audio in pairs if not name.startswith(LENDER)}
        doubles = {name for name, audio in pairs if name.startswith(LENDER) and audio in enrolled}
        self.forget(doubles)
        return [visit for visit in visits if visit.utterance.speaker not in doubles]

    def _accept(self, visits: Sequence[Visit[range]]) -> int:
        """Want the pieces of the new utterances; raise if one is enrolled under another name."""
        known = take(self.sources, self._same_recordings(visits))
        earlier = list(zip(*(known[name] for name in SOURCE_LABELS), strict=True))
        seen, fresh, utterances = set(earlier), [], []
        for visit in visits:
            source = (visit.utterance.speaker, visit.digest, visit.utterance.start, visit.end)
            if source not in seen:
                seen.add(source)
                fresh.append(source)
                utterances.append(visit.utterance)
                for row in visit.result or ():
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

    def _same_recordings(self, visits: Sequence[Visit[range]]) -> Array:
        return among(self.sources["audio"], {visit.digest for visit in visits})


def _table(names: Sequence[str], rows: Sequence[tuple[object, ...]]) -> Table:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return {
        name: np.array(column, NUMBERS.get(name, object))
        for name, column in zip(names, columns, strict=True)
    }
