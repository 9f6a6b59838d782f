"""Finding the utterances that are copies of others, whole or cut, from their loudness contours.

Comparing every pair at every delay would take hours. So the second around each onset is reduced to
a few numbers, whose signs are a key; only utterances that share a key are laid over each other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby

import numpy as np

from sidtool.arrays import Array, blocks, offsets_of
from sidtool.corpus.contours import are_same_sound, levels_of

ONSET_REACH = 6  # An onset is the steepest rise within this many steps.
LEAST_RISE_DB = 4
WINDOW = 48  # Steps around an onset that describe it.
COSINES = 12  # How many numbers describe each band there.
DEPTH_DB = 20  # Noise fills whatever is this far below the nearby peaks, so it is left out.
UNSURE_SIGNS = 6  # A key is also looked up with its weakest signs changed.
MOST_SHARING_A_KEY = 64  # More than this are tones or clicks, or copies of one another.
LEAST_LIKENESS = 0.8  # The cosine of two onsets' numbers, for them to vote for a delay.
LEAST_VOTES = 0.9  # The sum of those cosines: two onsets, or one that is very alike.
MOST_TRIES = 8
SHIFTS = (-1, 0, 1)  # A copy's onsets may fall on the next step.
_BLOCK_ONSETS = 1 << 10
_WAVES = np.cos(
    np.pi * np.outer(np.arange(2, COSINES + 2), (np.arange(WINDOW) + 0.5) / WINDOW)
).astype(np.float32)
# Keys are made in float32, which holds them exactly and has quick matrix products.
_BITS = np.exp2(np.arange(2 * COSINES), dtype=np.float32)
_CHOICES = (np.arange(1 << UNSURE_SIGNS) >> np.arange(UNSURE_SIGNS)[:, None] & 1).astype(np.float32)


def find_copies(known: Array, speakers: Array, tested: Array) -> dict[int, int]:
    """For each of the contours `tested` that has one, a row of `known` with the same sound.

    `speakers` are those of `known`. A sound that two of them share, such as a recorded
    announcement, is nobody's speech, and is passed over.
    """
    theirs = _Onsets.of(tested)
    if not len(theirs.steps) or not len((ours := _Onsets.of(known)).steps):
        return {}
    found: dict[int, int] = {}
    for test, tries in groupby(_candidates(ours, theirs).tolist(), lambda each: each[0]):
        same = [
            (row, delay)
            for _, row, delay in tries
            if are_same_sound(ours.of_row(row), theirs.of_row(test), delay)
        ]
        if same and not any(
            speakers[row] != speakers[other]
            and are_same_sound(ours.of_row(row), ours.of_row(other), delay - other_delay)
            for (row, delay), (other, other_delay) in combinations(same, 2)
        ):
            found[test] = same[0][0]
    return found


def find_twins(contours: Array, speakers: Array) -> list[tuple[int, int]]:
    """The pairs of rows of `contours` that are the same sound, but of different `speakers`."""
    onsets = _Onsets.of(contours)
    if not len(onsets.steps):
        return []
    pairs = {
        (min(one, other), max(one, other))
        for one, other, delay in _candidates(onsets, onsets).tolist()
        if speakers[one] != speakers[other]
        and are_same_sound(onsets.of_row(other), onsets.of_row(one), delay)
    }
    return sorted(pairs)


@dataclass(frozen=True)
class _Onsets:
    """The moments at which some utterances grow suddenly louder."""

    levels: Array  # (bands, steps) of all the utterances.
    offsets: Array
    steps: Array  # Where each onset is, in `levels`.
    owners: Array

    @classmethod
    def of(cls, contours: Array) -> "_Onsets":
        levels, offsets = levels_of(contours)
        total = levels[0].astype(np.int16) + levels[1]
        rise = np.zeros(len(total), np.int16)
        rise[1:-1] = total[2:] - total[:-2]
        padded, is_onset = np.pad(rise, ONSET_REACH), rise >= 2 * LEAST_RISE_DB
        for distance in range(1, ONSET_REACH + 1):
            is_onset &= rise > padded[ONSET_REACH - distance :][: len(rise)]
            is_onset &= rise >= padded[ONSET_REACH + distance :][: len(rise)]
        steps = np.flatnonzero(is_onset)
        return cls(levels, offsets, steps, np.searchsorted(offsets, steps, side="right") - 1)

    def of_row(self, row: int) -> Array:
        return self.levels[:, self.offsets[row] : self.offsets[row + 1]]

    def times(self, onsets: Array) -> Array:
        """How many steps into their own utterances these onsets are."""
        times: Array = self.steps[onsets] - self.offsets[self.owners[onsets]]
        return times

    def describe(self, onsets: slice, shifts: Sequence[int] = (0,)) -> Iterator[Array]:
        """For each shift, unit vectors (onsets, 2 x COSINES).

        They give the shapes of the bands' sum and difference.
        """
        owners = self.owners[onsets]
        reach = np.arange(shifts[0], shifts[-1] + WINDOW) - WINDOW // 2
        steps = self.steps[onsets] + reach[:, None]
        np.maximum(steps, self.offsets[owners], out=steps)
        np.minimum(steps, self.offsets[owners + 1] - 1, out=steps)
        around = np.array([band.take(steps) for band in self.levels], np.float32)
        for shift in shifts:
            bands = around[:, shift - shifts[0] :][:, :WINDOW]
            low, high = _WAVES @ np.maximum(bands, bands.max(axis=1, keepdims=True) - DEPTH_DB)
            vectors = np.concatenate([low + high, low - high])
            vectors /= np.linalg.norm(vectors, axis=0) + 1e-6
            yield np.ascontiguousarray(vectors.T)


class _Index:
    """Onsets, to be looked up by the signs of their numbers."""

    def __init__(self, onsets: _Onsets) -> None:
        spans = blocks(len(onsets.steps), _BLOCK_ONSETS)
        self.vectors = np.empty((len(onsets.steps), 2 * COSINES), np.float16)
        keys = np.empty(len(onsets.steps), np.int32)
        for span in spans:
            (vectors,) = onsets.describe(span)
            self.vectors[span], keys[span] = vectors, _keys(vectors)
        self.order = np.argsort(keys, kind="stable")
        self.keys = keys[self.order]
        self.is_key = np.zeros(1 << 2 * COSINES, bool)  # Far quicker than a search that fails.
        self.is_key[keys] = True

    def alike(self, wanted: Array) -> tuple[Array, Array, Array]:
        """The pairs that are alike: the rows of `wanted`, the onsets, and their cosines."""
        weakest = np.argpartition(np.abs(wanted), UNSURE_SIGNS, axis=1)[:, :UNSURE_SIGNS]
        probes = _keys(wanted)[:, None] ^ (_BITS[weakest] @ _CHOICES).astype(np.int32)
        found = np.flatnonzero(self.is_key.take(probes))
        rows, keys = found >> UNSURE_SIGNS, probes.take(found)
        starts = np.searchsorted(self.keys, keys)
        counts = np.minimum(np.searchsorted(self.keys, keys + 1) - starts, MOST_SHARING_A_KEY)
        rows = np.repeat(rows, counts)
        hits = self.order[
            np.repeat(starts - offsets_of(counts)[:-1], counts) + np.arange(len(rows))
        ]
        likeness = np.einsum("ij,ij->i", wanted[rows], self.vectors[hits].astype(np.float32))
        kept = likeness >= LEAST_LIKENESS
        return rows[kept], hits[kept], likeness[kept]


def _keys(vectors: Array) -> Array:
    keys: Array = ((vectors > 0).astype(np.float32) @ _BITS).astype(np.int32)
    return keys


def _candidates(ours: _Onsets, theirs: _Onsets) -> Array:
    """Rows of (tested row, known row, delay in steps): the likeliest few for each tested row."""
    index, found, weights = _Index(ours), [], []
    for span in blocks(len(theirs.steps), _BLOCK_ONSETS):
        for shift, vectors in zip(SHIFTS, theirs.describe(span, SHIFTS), strict=True):
            rows, hits, likeness = index.alike(vectors)
            rows += span.start
            delays = ours.times(hits) - theirs.times(rows) - shift
            found.append(np.column_stack([theirs.owners[rows], ours.owners[hits], delays]))
            weights.append(likeness)
    triples, which = np.unique(np.concatenate(found), axis=0, return_inverse=True)
    votes = np.bincount(which.ravel(), np.concatenate(weights), len(triples))
    order = np.lexsort((-votes, triples[:, 0]))
    triples, votes = triples[order], votes[order]
    places = np.arange(len(triples)) - np.searchsorted(triples[:, 0], triples[:, 0])
    best: Array = triples[(places < MOST_TRIES) & (votes >= LEAST_VOTES)]
    return best
