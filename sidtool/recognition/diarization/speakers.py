"""From the embeddings of a recording's segments to a speaker for each tick.

Segments are grouped a block at a time, and then the blocks' groups are joined. So time grows in
proportion to the recording, and a speaker keeps one label throughout.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidtool.arrays import Array, Rows, offsets_of
from sidtool.recognition.diarization.boundaries import tick_speakers
from sidtool.recognition.diarization.groups import (
    UNIT_SECONDS,
    Groups,
    first_groups,
    renumbered,
    speakers_among,
)
from sidtool.recognition.diarization.speech import TICKS_PER_SECOND, Speech
from sidtool.recognition.embedder import Tuning

BLOCK_SEGMENTS = 300
ALONE_FIT = 0.7  # A speaker's only segment cannot be checked against others; this is a fair fit.
LEAST_SPEAKER_SECONDS = 2.0  # Less is a cough, a laugh or two voices at once, and not a speaker.


@dataclass(frozen=True)
class Side:
    """One channel's speech, and an embedding at length one for each of its segments."""

    speech: Speech
    vectors: Rows

    def blocks(self, tuning: Tuning) -> Iterator[Groups]:
        """The segments, in blocks of about one size."""
        seconds = self.speech.seconds
        for rows in np.array_split(np.arange(len(seconds)), -(-len(seconds) // BLOCK_SEGMENTS)):
            vectors = self.vectors[rows[0] : rows[-1] + 1] / tuning.voice_lengths(seconds[rows])
            yield Groups.of(vectors, seconds[rows] / UNIT_SECONDS, self._colours[rows])

    @cached_property
    def _colours(self) -> Array:
        return self.speech.colours()


def find_speakers(
    sides: Sequence[Side], tuning: Tuning, least: int = 1, most: int | None = None
) -> list[Array]:
    """For each side, a speaker's number for each tick. No speaker is on two sides.

    There are from `least` to `most` speakers, unless there are too few segments or too many sides.
    """
    parts, owners, places = [], [], []
    for number, side in enumerate(sides):
        for segments in side.blocks(tuning):
            first = first_groups(segments, tuning, least)
            places.append(speakers_among(segments, first, tuning, least=least))
            parts.append(segments.joined(places[-1]))
            owners += [number] * len(parts[-1])
    groups, side_of = Groups.together(parts), np.array(owners)
    labels = speakers_among(
        groups, np.arange(len(groups)), tuning, least=least, most=most, sides=side_of
    )
    starts = offsets_of([len(part) for part in parts])
    of_segments = np.concatenate(
        [labels[at + own] for at, own in zip(starts, places, strict=False)]
    )
    cuts = offsets_of([len(side.vectors) for side in sides])[1:-1]
    speakers, spare, found = groups.joined(labels), labels.max() + 1 - least, []
    for side, own in zip(sides, np.split(of_segments, cuts), strict=True):
        found.append(_refined(side, speakers, own, tuning, spare))
        spare -= len(np.unique(own)) - len(np.unique(found[-1]))
    return found


def _refined(side: Side, speakers: Groups, labels: Array, tuning: Tuning, spare: int) -> Array:
    """A speaker for each tick, from one for each segment. At most `spare` speakers are lost."""
    squares, rows, done = np.square(speakers.vectors).sum(axis=1), [], 0
    for segments in side.blocks(tuning):
        own = labels[done : (done := done + len(segments))]
        rows.append(speakers.fits(segments, segments.vectors @ speakers.vectors.T, own, squares))
    present = np.unique(labels)
    fits = np.nan_to_num(np.concatenate(rows)[:, present], nan=ALONE_FIT) * tuning.say
    before, kept = renumbered(labels), np.ones(len(present), bool)
    novelty = (speakers.evidence(squares) / speakers.weights)[present]  # Below 1 if it repeats.
    while True:
        ticks = tick_speakers(side.speech, before, np.where(kept, fits, -np.inf))
        seconds = np.bincount(ticks, minlength=len(present)) * novelty / TICKS_PER_SECOND
        slight = [one for one in np.argsort(seconds)[:-1] if seconds[one] < LEAST_SPEAKER_SECONDS]
        dropped = np.array(slight[: max(spare, 0)], np.int64)
        if not seconds[dropped].any() or not kept.all():
            break
        kept[dropped] = False
    if len(present) - np.count_nonzero(seconds) > max(spare, 0):
        ticks = before.repeat(np.diff(side.speech.edges))
    result: Array = present[ticks]
    return result
