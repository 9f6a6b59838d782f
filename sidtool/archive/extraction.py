"""Storing what a front end or an importer made of a corpus, as a feature archive."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sidtool.archive.base import Config
from sidtool.archive.features import write_features
from sidtool.arrays import Array
from sidtool.corpus.batch import Processed, map_utterances, raise_or_skip
from sidtool.corpus.utterance import Utterance
from sidtool.features.base import FrontEnd
from sidtool.files import StrPath
from sidtool.tables import Table, text


def extract_recordings(
    recordings: Sequence[Sequence[Utterance]],
    output: StrPath,
    front_end: FrontEnd,
    config: Config,
    *,
    channel: str | None,
    skip_bad: bool,
    jobs: int | None,
) -> None:
    """Write what a front end that is `ready` makes of some recordings' utterances."""
    parts = map_utterances(
        recordings,
        lambda _, samples, rate: front_end.of_recording(samples, rate),
        rate=front_end.rates,
        threads=not front_end.forks,
        channel=channel,
        jobs=jobs,
        label="extract",
        contours=True,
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
        "contour": text(one.contour for one in part),
    }
