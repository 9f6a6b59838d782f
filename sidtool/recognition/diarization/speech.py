"""A recording's speech on a grid of tenths of a second, and the places where its voice changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidtool.arrays import Array, Rows, blocks, offsets_of
from sidtool.features.detector import runs_of
from sidtool.features.mfcc import Mfcc
from sidtool.models.algebra import whitener

TICKS_PER_SECOND = 10
FRAMES_PER_TICK = 5
CEPSTRA = 32
DEPTH_DB = 30.0  # A frame this far below loud speech tells more of the room than of the voice.
CLEAR_DB = 20.0  # Above the noise.
LOUD_QUANTILE, NOISE_QUANTILE = 0.95, 0.1
TICK_BLOCK = 6000
RIDGE = 1e-3  # Keeps a covariance invertible, whatever the sound.

REACH = 10  # Ticks on each side of a possible change whose mean cepstra are compared.
SHORTEST, USUAL, LONGEST = 4, 15, 30  # Ticks in a segment.
PAUSE_WEIGHT, QUIET_WEIGHT, CUT_COST = 2.0, 0.02, 0.9  # Against a change of one deviation.


def tick_frames(samples: Rows, rate: int) -> tuple[Array, Array]:
    """The levels in dB (ticks, 5) and the cepstra (ticks, 5, CEPSTRA) of a whole recording."""
    shift_ms = 1000 / TICKS_PER_SECOND / FRAMES_PER_TICK
    front_end = Mfcc(
        rate=rate,
        frame_ms=2 * shift_ms,
        shift_ms=shift_ms,
        coefficients=CEPSTRA,
        filters=2 * CEPSTRA,
        low_hz=60.0,
        high_hz=0.475 * rate,
    )
    ticks = -(-len(samples) * TICKS_PER_SECOND // rate)
    levels = np.full(ticks * FRAMES_PER_TICK, -120, np.float32)
    cepstra, done = np.zeros((len(levels), CEPSTRA), np.float16), 0
    for frames in front_end.framer.blocks(samples):
        rows = slice(done, done := done + len(frames))
        levels[rows] = 10 * np.log10(np.square(frames).mean(axis=1) + 1e-12)
        cepstra[rows] = front_end.transform(frames)
    return levels.reshape(ticks, FRAMES_PER_TICK), cepstra.reshape(ticks, FRAMES_PER_TICK, CEPSTRA)


def ticks_in(times: Array, count: int) -> Array:
    """(count,): whether each tick lies in one of the stretches `times` (n, 2), in seconds."""
    inside = np.zeros(count, bool)
    for start, stop in np.rint(times * TICKS_PER_SECOND).astype(np.int64).tolist():
        inside[start:stop] = True
    return inside


def times_of(ticks: Array) -> Array:
    """The stretches (n, 2), in seconds, that some rising tick numbers cover."""
    if not len(ticks):
        return np.zeros((0, 2))
    present = np.bincount(ticks - ticks[0]) > 0
    times: Array = (runs_of(present) + ticks[0]) / TICKS_PER_SECOND
    return times


def in_foreground(runs: Array, levels: Array) -> Array:
    """Those `runs` (n, 2) of ticks that are no murmur from the next room.

    A murmur is far below the loud speech and also barely above the noise, so that a speaker who is
    only recorded quietly stays.
    """
    if not len(runs):
        return runs
    each = [levels[start:stop].ravel() for start, stop in runs.tolist()]
    peaks = np.array([np.quantile(own, LOUD_QUANTILE) for own in each])
    loud, noise = (
        np.quantile(np.concatenate(each), LOUD_QUANTILE),
        np.quantile(levels, NOISE_QUANTILE),
    )
    kept: Array = runs[peaks > min(loud - DEPTH_DB, noise + CLEAR_DB)]
    return kept


@dataclass(frozen=True)
class Speech:
    """One channel's speech, without its pauses: a row for each tick, of which there is one at
    least. `ticks` gives their numbers in the recording."""

    ticks: Array
    levels: Array
    cepstra: Array

    def __len__(self) -> int:
        return len(self.ticks)

    @cached_property
    def depths(self) -> Array:
        """(ticks, 5): each frame's dB below loud speech."""
        depths: Array = np.quantile(self.levels, LOUD_QUANTILE) - self.levels
        return depths

    @cached_property
    def pauses(self) -> Array:
        """(ticks,): the ticks of silence before each."""
        return np.diff(self.ticks, prepend=self.ticks[0] - 1) - 1

    @cached_property
    def edges(self) -> Array:
        """The offsets that cut the ticks into segments, nearly all of which hold one voice.

        A cut is cheap at a pause, in a quiet moment, and where the mean cepstrum jumps. There are
        far more cuts than changes of speaker, since a missed change cannot be mended.
        """
        jumps = np.concatenate([self._jumps(block) for block in blocks(len(self), TICK_BLOCK)])
        around = np.hstack([np.roll(self.depths, 1, axis=0)[:, -3:], self.depths[:, :3]])
        gains = jumps + PAUSE_WEIGHT * np.log1p(self.pauses) - CUT_COST
        return _best_cuts(gains + QUIET_WEIGHT * around.mean(axis=1).clip(0, DEPTH_DB))

    @property
    def seconds(self) -> Array:
        """Of each segment."""
        return np.diff(self.edges) / TICKS_PER_SECOND

    def frames(self, rows: slice | Array) -> tuple[Array, Array]:
        """The cepstra (frames, CEPSTRA) of some ticks, and whether each frame is loud enough."""
        cepstra = self.cepstra[rows].reshape(-1, CEPSTRA).astype(np.float64)
        return cepstra, self.depths[rows].ravel() < DEPTH_DB

    def colours(self) -> Array:
        """(segments, CEPSTRA): mean cepstra, scaled by how they vary from one segment to the next.

        Neighbours are mostly one speaker's, so this plays down what the words alone change.
        """
        means, scatter = np.empty((len(self.seconds), CEPSTRA)), RIDGE * np.eye(CEPSTRA)
        for segment in range(len(means)):
            cepstra, loud = self.frames(slice(*self.edges[segment : segment + 2]))
            kept = cepstra[loud] if loud.any() else cepstra
            means[segment] = kept.mean(axis=0)
            scatter += (kept - means[segment]).T @ (kept - means[segment]) / len(kept)
        means = (means - means.mean(axis=0)) @ whitener(scatter / len(means))
        moves, prior = np.diff(means, axis=0) / np.sqrt(2), 20
        spread = np.square(moves).sum() / max(1, moves.size) + RIDGE
        covariance = (moves.T @ moves + prior * spread * np.eye(CEPSTRA)) / (len(moves) + prior)
        colours: Array = means @ whitener(covariance)
        return colours

    def _jumps(self, block: slice) -> Array:
        """Hotelling's T² between the sound before and after each tick's start, standardised."""
        first = max(0, min(block.start - REACH, len(self) - TICK_BLOCK))
        cepstra = self.frames(slice(first, block.stop + REACH))[0]
        cepstra -= cepstra.mean(axis=0)
        white = cepstra @ whitener(cepstra.T @ cepstra / len(cepstra) + RIDGE * np.eye(CEPSTRA))
        means = white.reshape(-1, FRAMES_PER_TICK, CEPSTRA).mean(axis=1)
        sums, here = np.vstack([np.zeros(CEPSTRA), means.cumsum(axis=0)]), np.arange(len(means))
        before, after = np.minimum(here, REACH), np.minimum(len(here) - here, REACH)
        earlier = (sums[here] - sums[here - before]) / np.maximum(before, 1)[:, None]
        later = (sums[here + after] - sums[here]) / after[:, None]
        jumps = np.square(later - earlier).sum(axis=1) * before * after / (before + after)
        standard: Array = (jumps - np.median(jumps)) / (jumps.std() + RIDGE)
        return standard[block.start - first : block.stop - first]


def _best_cuts(gains: Array) -> Array:
    """The offsets with the most gain, less a cost for segments of unusual length."""
    lengths = np.arange(LONGEST, 0, -1)
    costs = np.log(lengths / USUAL) ** 2 + 1e3 * (lengths < SHORTEST)
    best = np.concatenate([np.full(LONGEST - 1, -np.inf), [0.0], gains[1:], [0.0]])
    chosen = np.zeros(len(gains), np.int64)
    for last in range(len(gains)):
        totals = best[last : last + LONGEST] - costs
        place = totals.argmax()
        best[last + LONGEST] += totals[place]
        chosen[last] = LONGEST - place
    backwards, stop = [], len(gains)
    while stop:
        backwards.append(chosen[stop - 1])
        stop -= backwards[-1]
    return offsets_of(backwards[::-1])
