"""From audio to a feature archive."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sidtool.archive.base import Config
from sidtool.archive.features import write_features
from sidtool.archive.shards import Shard
from sidtool.arrays import Array
from sidtool.corpus.audio import read_audio
from sidtool.corpus.batch import Processed, map_utterances, raise_or_skip
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Utterance, by_recording
from sidtool.errors import SidtoolError
from sidtool.features.base import FrontEnd
from sidtool.files import StrPath
from sidtool.tables import Table, text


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
    corpus = read_corpus(data, allow_commands=allow_commands)
    recordings = by_recording(corpus)
    if native_rate:
        front_end = replace(front_end, rate=_first_rate(recordings) or front_end.rate)
    config = {"front_end": front_end.describe(), "data": os.fspath(data), "channel": channel}
    if shard:
        config = shard.mark(config, [(u.id, u.speaker, u.source, u.start, u.end) for u in corpus])
        recordings = recordings[shard.cut(len(recordings), "recordings")]
    parts = map_utterances(
        recordings,
        lambda _, samples, _rate: front_end.extract(samples),
        rate=front_end.rate,
        channel=channel,
        jobs=jobs,
        label="extract",
    )
    write_processed(output, config, front_end.columns(), parts, skip_bad=skip_bad)


def write_processed(
    output: StrPath,
    config: Config,
    columns: Sequence[str],
    parts: Iterable[Sequence[Processed[Array]]],
    *,
    skip_bad: bool,
) -> None:
    """Write the utterances' vectors as a feature archive, or raise for every bad or doubled one."""
    nothing = np.empty((0, len(columns)), np.float32)

    def stored() -> Iterator[tuple[Table, list[Array]]]:
        processed: list[Processed[None]] = []
        for part in parts:
            processed += [
                Processed(one.utterance, None, one.digest, one.end, one.problem) for one in part
            ]
            yield _labels(part), [nothing if one.result is None else one.result for one in part]
        raise_or_skip(processed, skip_bad=skip_bad, is_shard="shard" in config)

    write_features(output, config, columns, stored())


def _labels(part: Sequence[Processed[Array]]) -> Table:
    """The rows of a feature archive's utterance table."""
    given = ("id", "speaker", "gender", "region", "source")
    return {name: text(str(getattr(one.utterance, name)) for one in part) for name in given} | {
        "audio": text(one.digest for one in part),
        "start": np.array([one.utterance.start for one in part], np.float64),
        "end": np.array([one.end for one in part], np.float64),
        "problem": text(one.problem for one in part),
    }


def _first_rate(recordings: Sequence[Sequence[Utterance]]) -> int | None:
    """The sample rate of the first recording that can be read."""
    for utterances in recordings:
        with suppress(SidtoolError):  # It is reported with the other bad files.
            return read_audio(utterances[0].source, rate=None, channel="0").rate
    return None
