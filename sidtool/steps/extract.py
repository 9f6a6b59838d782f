"""From audio to a feature archive."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sidtool.archive.extraction import extract_recordings
from sidtool.archive.shards import Shard
from sidtool.arguments import public
from sidtool.corpus.audio import read_audio
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Utterance, by_recording
from sidtool.errors import SidtoolError
from sidtool.features.base import FrontEnd
from sidtool.files import StrPath


@public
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
    recordings, front_end = by_recording(corpus), front_end.ready()
    if native_rate:
        front_end = replace(front_end, rate=_first_rate(recordings) or front_end.rate)
    config = {"front_end": front_end.describe(), "data": os.fspath(data), "channel": channel}
    if shard:
        config = shard.mark(config, [(u.id, u.speaker, u.source, u.start, u.end) for u in corpus])
        recordings = recordings[shard.cut(len(recordings), "recordings")]
    extract_recordings(
        recordings, output, front_end, config, channel=channel, skip_bad=skip_bad, jobs=jobs
    )


def _first_rate(recordings: Sequence[Sequence[Utterance]]) -> int | None:
    """The sample rate of the first recording that can be read."""
    for utterances in recordings:
        with suppress(SidtoolError):  # It is reported with the other bad files.
            return read_audio(utterances[0].source, rate=None, channel="0").rate
    return None
