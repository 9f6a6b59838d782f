"""From audio to a feature archive."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sidtool.archive.features import write_features
from sidtool.arrays import Array, batches
from sidtool.corpus.audio import read_audio
from sidtool.corpus.channels import check_channel
from sidtool.corpus.duplicates import duplicate_problems
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Utterance, by_recording
from sidtool.errors import SidtoolError, raise_all
from sidtool.features.base import FrontEnd
from sidtool.files import StrPath
from sidtool.parallel import ordered_map
from sidtool.steps.shards import Shard
from sidtool.tables import Table, text

log = logging.getLogger(__name__)

TASK_BYTES = 1 << 20  # Of audio files, for a worker at a time.


@dataclass(frozen=True)
class Analysed:
    """An utterance's vectors, or none and the problem."""

    utterance: Utterance
    vectors: Array
    audio: str = ""  # The digest of its recording.
    end: float = 0.0
    problem: str = ""


def extract(
    data: StrPath,
    output: StrPath,
    front_end: FrontEnd,
    *,
    native_rate: bool = False,
    channel: str | None = None,
    allow_commands: bool = False,
    skip_bad: bool = False,
    shard: Shard | None = None,
    jobs: int | None = None,
) -> None:
    """Write the features of the corpus `data`, a Kaldi data directory or a folder per speaker.

    With `native_rate`, the analysis rate is that of the corpus's first recording. With `skip_bad`,
    an utterance that cannot be analysed is kept with no vectors, and counts as a failure in tests.
    """
    check_channel(channel)
    corpus = read_corpus(data, allow_commands=allow_commands)
    if native_rate:
        first = read_audio(corpus[0].source, rate=None, channel=channel)
        front_end = replace(front_end, rate=first.rate)
    config = {"front_end": front_end.describe(), "data": os.fspath(data), "channel": channel}
    recordings = by_recording(corpus)
    if shard:
        config = shard.mark(config, [(u.id, u.speaker, u.source, u.start, u.end) for u in corpus])
        recordings = recordings[shard.cut(len(recordings), "recordings")]
    parts = analyse(recordings, front_end, channel=channel, jobs=jobs)
    write_features(
        output,
        config,
        front_end.columns(),
        (
            (labels(part), [one.vectors for one in part])
            for part in checked(parts, skip_bad=skip_bad)
        ),
    )


def analyse(
    recordings: Sequence[Sequence[Utterance]],
    front_end: FrontEnd,
    *,
    channel: str | None = None,
    jobs: int | None = None,
) -> Iterator[list[Analysed]]:
    """Analyse the utterances of each recording, decoding it once; some recordings at a time."""
    nothing = np.empty((0, len(front_end.columns())), np.float32)

    def one_recording(utterances: Sequence[Utterance]) -> Iterator[Analysed]:
        try:
            audio = read_audio(utterances[0].source, rate=front_end.rate, channel=channel)
        except SidtoolError as error:
            yield from (Analysed(one, nothing, problem=str(error)) for one in utterances)
            return
        for one in utterances:
            end, where = one.start, ""
            try:
                end, where = audio.end_of(one), f"{one.name}: "
                yield Analysed(one, front_end.extract(audio.cut(one)), audio.digest, end)
            except SidtoolError as error:
                yield Analysed(one, nothing, audio.digest, end, f"{where}{error}")

    def task(some: range) -> list[Analysed]:
        return [result for i in some for result in one_recording(recordings[i])]

    sizes = [_size(utterances[0].source) for utterances in recordings]
    return ordered_map(task, batches(sizes, TASK_BYTES), jobs=jobs, label="extract")


def checked(parts: Iterator[list[Analysed]], *, skip_bad: bool) -> Iterator[list[Analysed]]:
    """Pass `parts` on; after the last, raise for every bad utterance and every doubled one."""
    problems: list[str] = []
    good: list[tuple[Utterance, str, float]] = []
    for part in parts:
        problems += [one.problem for one in part if one.problem]
        good += [(one.utterance, one.audio, one.end) for one in part if not one.problem]
        yield part
    distinct = list(dict.fromkeys(problems))  # A bad recording is the problem of all its segments.
    if not (skip_bad and good):
        raise_all(distinct, "no utterance is usable" if skip_bad else "--skip-bad goes on without")
    raise_all(duplicate_problems(*zip(*good, strict=True)))
    for problem in distinct:
        log.warning("skipped %s", problem)


def labels(part: Sequence[Analysed]) -> Table:
    """The rows of a feature archive's utterance table."""
    given = ("id", "speaker", "gender", "region", "source")
    return {name: text(str(getattr(one.utterance, name)) for one in part) for name in given} | {
        "audio": text(one.audio for one in part),
        "start": np.array([one.utterance.start for one in part], np.float64),
        "end": np.array([one.end for one in part], np.float64),
        "problem": text(one.problem for one in part),
    }


def _size(source: str) -> int:
    try:
        return os.stat(source).st_size
    except (OSError, ValueError):  # A command, or a file whose turn will say what is wrong.
        return TASK_BYTES // 8
