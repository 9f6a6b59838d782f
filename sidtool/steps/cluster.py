"""Grouping recordings of one speaker each by voice."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sidtool import networks
from sidtool.arguments import public
from sidtool.arrays import Rows
from sidtool.corpus.batch import raise_unless_skipped
from sidtool.corpus.datadir import refuse_to_replace, write_datadirs
from sidtool.corpus.lists import as_key
from sidtool.corpus.reader import Paths, each_path, find_audio
from sidtool.corpus.sources import STDIN
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SettingError, counted
from sidtool.files import StrPath
from sidtool.hearing import hear_each
from sidtool.parallel import one_blas_thread
from sidtool.recognition.clustering import Sample, clusters, sample_of
from sidtool.recognition.embedder import Embedder
from sidtool.recognition.model import built_in

log = logging.getLogger(__name__)

_MAKER = "cluster"
_OFFLINE = "the recordings are grouped without the speaker network, with more errors"


@dataclass(frozen=True)
class Clustered:
    """A recording and its voice's number, from 1; or None, and then `problem` says why."""

    path: str
    cluster: int | None
    problem: str | None = None


@public
def cluster(
    *audio: Paths,
    data: StrPath | None = None,
    strictness: float = 0.0,
    network: networks.Choice = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> list[Clustered]:
    """Group recordings by voice. Each holds one speaker; nobody need be enrolled.

    Args:
        audio: Files, folders, or lists of them.
        data: A Kaldi data directory to write, with a speaker for each group.
        strictness: From -1 to 1. Above 0 the groups are purer and more; below 0, fewer.
        network: The speaker network's file, or "none". By default it is downloaded once.
        channel: The channel to use, from 0, or "mix".
        skip_bad: Give an unusable file no group, instead of raising.
        jobs: Workers; by default, one for each usable core.

    Returns:
        An answer for each file, in the order given.

    Raises:
        SidtoolError: For any bad input.

    Examples:
        >>> [one.cluster for one in sidtool.cluster("calls/")]
        [1, 2, 1, 3]
    """
    paths = each_path(audio)
    chosen = None if channel is None else str(channel)
    found = grouped(
        paths, data=data, strictness=strictness, network=network, channel=chosen, jobs=jobs
    )
    raise_unless_skipped([one.problem for one in found], skip_bad=skip_bad)
    return found


def grouped(
    audio: Iterable[StrPath],
    *,
    data: StrPath | None,
    strictness: float,
    network: networks.Choice,
    channel: str | None,
    jobs: int | None,
) -> list[Clustered]:
    """The answers of `cluster`, with one for each unusable file too."""
    paths = find_audio(audio)
    if not -1 <= strictness <= 1:
        raise SettingError(f"`strictness` must be from -1 to 1, not {strictness:g}")
    if data is not None:
        if STDIN in paths:
            raise SettingError("`data` lists files, which standard input is not; save it first")
        refuse_to_replace(Path(data), maker=_MAKER)
    model = built_in(networks.for_new_work(network, offline=_OFFLINE))
    embedder = Embedder.of(model)

    def hear(_: Utterance, samples: Rows, rate: int) -> Sample:
        return sample_of(embedder, samples, rate)

    recordings = [Utterance(path, "", path) for path in paths]
    heard = list(hear_each(model, recordings, hear, channel=channel, jobs=jobs, label="cluster"))
    with one_blas_thread:
        samples = [item.result for item in heard if item.result]
        labels = clusters(samples, embedder.tuning, strictness)
    numbers = iter((labels + 1).tolist())
    found = [
        Clustered(path, next(numbers) if item.result else None, item.problem or None)
        for path, item in zip(paths, heard, strict=True)
    ]
    if len(labels):
        log.info("%s in %s", counted(len(set(labels)), "voice"), counted(len(labels), "recording"))
        if data is not None:
            write_datadirs({Path(data): _corpus(found, channel)}, maker=_MAKER)
    return found


def _corpus(found: list[Clustered], channel: str | None) -> list[Utterance]:
    width, corpus = len(str(len(found))), []
    for number, one in enumerate(found, 1):
        if one.cluster:
            speaker = f"cluster{one.cluster:0{width}}"
            name = f"{speaker}-{number:0{width}}-{as_key(Path(one.path).stem)}"
            side = channel if channel and channel.isdecimal() else None
            corpus.append(Utterance(name, speaker, os.path.abspath(one.path), channel=side))
    return corpus
