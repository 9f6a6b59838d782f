"""From the samples of a recording's channels to each speaker's turns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sidtool.arrays import Array, Rows, blocks
from sidtool.corpus.signals import resampled
from sidtool.corpus.spool import Spool
from sidtool.features.detector import bridged, runs_of
from sidtool.features.pieces import NARROW_RATE, Segmenter
from sidtool.parallel import ordered_map
from sidtool.recognition.diarization.echoes import own_speech
from sidtool.recognition.diarization.speakers import Side, find_speakers
from sidtool.recognition.diarization.speech import (
    TICKS_PER_SECOND,
    Speech,
    in_foreground,
    tick_frames,
    ticks_in,
    times_of,
)
from sidtool.recognition.embedder import Embedder
from sidtool.recognition.model import Model

LONGEST_PAUSE = 10  # Ticks. A longer one ends a turn.
LEAST_TICKS = 2  # Of a stretch of speech.
OWN_CHANNEL = 0.15  # Less likeness is needed on the side of a call, which is mostly one person.
BATCH_SEGMENTS = 16


@dataclass(frozen=True)
class Found:
    """One speaker. Times are (n, 2) starts and ends in seconds."""

    side: int  # The place of the speaker's channel among those given.
    turns: Array
    speech: Array  # The turns without their pauses.


def find_turns(
    sides: Sequence[Rows],
    rate: int,
    model: Model,
    *,
    least: int = 1,
    most: int | None = None,
    jobs: int | None = None,
) -> list[Found]:
    """The speakers of a recording, in the order in which they first speak.

    `sides` are the mono samples, at 8 or 16 kHz, of each channel that has a sound of its own.
    """
    embedder = Embedder.of(model)
    speech, is_narrow = speech_of(sides, rate, model.ensemble.segmenter)
    if not speech:
        return []
    heard = [Side(own, embedded(own, sides[n], rate, embedder, jobs)) for n, own in speech.items()]
    change = embedder.tuning.narrow * is_narrow - OWN_CHANNEL * (len(heard) > 1)
    tuning = replace(embedder.tuning, likeness=embedder.tuning.likeness + change)
    labels = find_speakers(heard, tuning, least, most)
    seconds = max(map(len, sides)) / rate
    found = [
        Found(number, turns.clip(0, seconds), times_of(own.ticks[ticks == speaker]))
        for (number, own), ticks in zip(speech.items(), labels, strict=True)
        for speaker, turns in turns_of(own.ticks, ticks).items()
    ]
    return sorted(found, key=lambda one: (one.turns[0, 0], one.side))


def speech_of(
    sides: Sequence[Rows], rate: int, segmenter: Segmenter
) -> tuple[dict[int, Speech], bool]:
    """The speech of each side that has some of its own, and whether all is telephone speech."""
    times = [segmenter.speech_times(samples, rate) for samples in sides]
    if not any(map(len, times)):
        return {}, True
    band = max(segmenter.pieces(s, rate, own).rate for s, own in zip(sides, times, strict=True))
    levels, cepstra = zip(
        *(tick_frames(resampled(s, rate, band), band) for s in sides), strict=True
    )
    active = [ticks_in(own, len(levels[0])) for own in times]
    speech = {}
    for number, own in enumerate(own_speech(levels, active) if len(sides) > 1 else active):
        runs = bridged(runs_of(own), LEAST_TICKS + 1)
        runs = in_foreground(runs[runs[:, 1] - runs[:, 0] >= LEAST_TICKS], levels[number])
        if len(ticks := np.flatnonzero(ticks_in(runs / TICKS_PER_SECOND, len(own)))):
            speech[number] = Speech(ticks, levels[number][ticks], cepstra[number][ticks])
    return speech, band == NARROW_RATE


def embedded(
    speech: Speech, samples: Rows, rate: int, embedder: Embedder, jobs: int | None = None
) -> Rows:
    """An embedding for each segment. Those of a long recording wait on disk."""
    segments = np.split(speech.ticks, speech.edges[1:-1])

    def some(batch: slice) -> Array:
        spans = (np.rint(times_of(ticks) * rate).astype(np.int64) for ticks in segments[batch])
        pieces = [np.concatenate([samples[a:b] for a, b in own.tolist()]) for own in spans]
        return embedder.embed(pieces, rate)

    batches, spool = list(blocks(len(segments), BATCH_SEGMENTS)), None
    for vectors in ordered_map(some, batches, jobs=jobs, label="listening", threads=True):
        spool = spool or Spool(np.float16, vectors.shape[1])
        spool.append(vectors)
    assert spool is not None
    return spool.finish()


def turns_of(ticks: Array, speakers: Array) -> dict[int, Array]:
    """Each speaker's turns (n, 2) in seconds, from the speaker of each of some rising ticks."""
    ends = np.flatnonzero((np.diff(speakers) != 0) | (np.diff(ticks) > LONGEST_PAUSE + 1))
    firsts, lasts = np.append(0, ends + 1), np.append(ends, len(ticks) - 1)
    times = np.column_stack([ticks[firsts], ticks[lasts] + 1]) / TICKS_PER_SECOND
    return {one: times[speakers[firsts] == one] for one in np.unique(speakers).tolist()}
