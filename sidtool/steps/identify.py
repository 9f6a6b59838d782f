"""Who is speaking in recordings, among the people of an archive from `enroll`."""

import logging
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sidtool.archive.base import read
from sidtool.archive.people import PeopleArchive
from sidtool.arrays import Array, Rows
from sidtool.corpus.batch import map_utterances, problems_of
from sidtool.corpus.datadir import is_datadir
from sidtool.corpus.reader import find_audio
from sidtool.corpus.spool import part
from sidtool.corpus.utterance import Utterance
from sidtool.decision.ranking import Ranking, search
from sidtool.decision.threshold import threshold_at
from sidtool.errors import SidtoolError, raise_all
from sidtool.features.stack import FRAMES_PER_SECOND
from sidtool.features.vad import NoSpeechError
from sidtool.files import StrPath
from sidtool.models.fusion import SCREEN

log = logging.getLogger(__name__)

TOP = 3
LEAST_FRAMES = FRAMES_PER_SECOND * 3 // 4
SHORTEST_WINDOW = 1.0  # Seconds.
SHORT_LIST = 1000
MOST_SEARCHED = 5000  # In a larger population, only a short list meets the costly members.


@dataclass(frozen=True)
class Candidate:
    """An enrolled person, and how well the speech fits."""

    speaker: str
    score: float


@dataclass(frozen=True)
class Identification:
    """The answer for a recording, or for its stretch from `start` to `end` seconds."""

    path: str
    speaker: str | None = None  # None is unknown, and then `reason` says why.
    score: float | None = None  # Of the best candidate.
    candidates: tuple[Candidate, ...] = ()
    start: float = 0.0
    end: float = 0.0
    reason: str | None = None


def identify(
    people: StrPath,
    *audio: StrPath,
    closed_set: bool = False,
    false_accept: float | None = None,
    window: float | None = None,
    top: int = TOP,
    channel: str | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> list[Identification]:
    """An answer for each file in `audio` (files or folders), or for each `window` seconds of it.

    The best candidate is named if his or her score reaches the threshold that names
    `false_accept` percent of strangers (by default, as given to `enroll`); with `closed_set`,
    whatever it is. With `skip_bad`, an unusable file is unknown instead of an error.
    """
    if closed_set and false_accept is not None:
        raise SidtoolError("--closed-set has no threshold; leave out --false-accept")
    if window is not None and not SHORTEST_WINDOW <= window < math.inf:
        raise SidtoolError(f"--window must be at least {SHORTEST_WINDOW:g} s, not {window:g}")
    if top < 1:
        raise SidtoolError(f"--top must be at least 1, not {top}")
    for path in audio:
        if is_datadir(os.fspath(path)):
            raise SidtoolError(f"{path}: a Kaldi data directory; give it to `sidtool score`")
    with PeopleArchive(people) as archive:
        judge = _Judge(archive, -math.inf if closed_set else _threshold(archive, false_accept), top)
        recordings = [[Utterance(path, "", path)] for path in find_audio(audio)]
        parts = map_utterances(
            recordings,
            lambda one, samples, _rate: list(judge.answers(one.source, samples, window)),
            rate=archive.front_end.rate,
            channel=channel,
            jobs=jobs,
            label="identify",
        )
        processed = [item for some in parts for item in some]
    problems = problems_of(processed)[0]
    if not skip_bad:
        raise_all(problems, "--skip-bad goes on without")
    for problem in problems:
        log.warning("skipped %s", problem)
    return [
        answer
        for item in processed
        for answer in item.result or [Identification(item.utterance.source, reason="unusable")]
    ]


def _threshold(archive: PeopleArchive, false_accept: float | None) -> float:
    if not archive.config["calibrated"]:
        log.warning(
            "%s: too few speakers for a calibrated threshold, so answers err towards unknown; "
            "`enroll --background` helps",
            archive.path,
        )
    percent = archive.false_accept if false_accept is None else false_accept
    return threshold_at(archive.thresholds, false_accept=percent, enrolled=len(archive.bank))


class _Judge:
    """Turns samples into answers."""

    def __init__(self, archive: PeopleArchive, threshold: float, top: int) -> None:
        self.front_end, self.threshold, self.top = archive.front_end, threshold, top
        self.names = read(archive.file["speakers/id"])
        self.scorer = archive.fusion.scorer(archive.shared, archive.bank)
        self.screen = None
        if len(archive.bank) > MOST_SEARCHED:
            self.screen = archive.fusion.member_scorer(archive.shared, archive.bank, SCREEN)

    def answers(self, path: str, samples: Rows, window: float | None) -> Iterator[Identification]:
        rate = self.front_end.rate
        for start, stop in _windows(len(samples), window and round(window * rate)):
            unknown = Identification(path, start=start / rate, end=stop / rate)
            try:
                vectors, is_speech = self.front_end.analyse(part(samples, start, stop))
            except NoSpeechError:
                if window is None:
                    raise  # A silent file is a fault; a silent stretch is not.
                is_speech = False
            if not is_speech:
                yield replace(unknown, reason="no speech")
            elif len(vectors) < LEAST_FRAMES:
                yield replace(unknown, reason="too little speech")
            else:
                yield self._decide(unknown, self._rank(vectors))

    def _rank(self, vectors: Array) -> Ranking:
        short_lists = None
        if self.screen:
            screened = search(self.screen, [[vectors]], top=max(SHORT_LIST, self.top))
            short_lists = [np.sort(screened.candidates)]
        return search(self.scorer, [[vectors]], short_lists, top=self.top)

    def _decide(self, unknown: Identification, ranking: Ranking) -> Identification:
        best = tuple(map(Candidate, self.names[ranking.candidates], ranking.scores.tolist()))
        scored = replace(unknown, score=best[0].score, candidates=best)
        if best[0].score < self.threshold:
            return replace(scored, reason="below the threshold")
        return replace(scored, speaker=best[0].speaker)


def _windows(length: int, size: float | None) -> Iterable[tuple[int, int]]:
    """Stretches of `size` samples, or the whole. A rest of under half joins the last stretch."""
    count = max(1, round(length / size)) if size else 1
    return pairwise([*(int(i * (size or 0)) for i in range(count)), length])
