"""Loudness contours, by which a copy of a recording is known after its samples have changed.

A contour is the level of two bands of the telephone's range, every 20 ms. Resampling, a codec, a
gain or a noisy line hardly change its shape, and nobody says anything twice with the same one. It
is kept as text, a letter for each level, so that it is a column of a table like any other label.
"""

import math
from functools import cache

import numpy as np

from sidtool.arrays import Array, Rows, blocks, offsets_of

STEPS_PER_SECOND = 50
BANDS_HZ = ((500, 700, 900), (1500, 1700, 1900, 2100, 2300))
RANGE_DB = 60  # How far below an utterance's loudest moment levels are told apart.

LEAST_SHARE = 0.5  # Of the shorter utterance. Calls may share a greeting, and are no copies.
CHANGE_STEPS = 2  # What is compared is each band's rise or fall over this many steps,
COMPARED_DB = 30  # down to this far below its peak.
LEAST_CORRELATION = 0.6
SURE_CORRELATION = 0.96  # More than this does not make up for being short.
LEAST_EVIDENCE = 11.0  # Different recordings of real speech were seen to reach 7.
MOST_REPETITION = 0.55  # A contour so like itself a little later is a rhythm, not speech.
LEAST_PERIOD = 4  # Steps.

_SILENT_POWER = 1e-24
_QUIETEST = ord("0")
_BLOCK_FRAMES = 1 << 12
_BLENDS = np.maximum(0, 1 - np.abs(np.arange(-3, 4)[:, None] / 4 - [-1, 0, 1])).astype(np.float32)


def contour_of(samples: Rows, rate: int) -> str:
    """The contour of mono `samples` at `rate` Hz; "" if they are silent or very short."""
    basis, bands = _analysis(rate)
    size, frames = len(basis), 2 * (len(samples) * STEPS_PER_SECOND // rate)
    if frames < 4:
        return ""
    powers = np.empty((frames, basis.shape[1]), np.float32)
    for rows in blocks(frames, _BLOCK_FRAMES):
        np.matmul(_frames(samples, rows, rate, size), basis, out=powers[rows])
    powers *= powers
    halves = powers.reshape(frames // 2, -1) @ bands
    levels = halves[1:] + halves[:-1]  # Over 40 ms, or the pulses of a low voice would show.
    if not _SILENT_POWER < (loudest := float(levels.max())) < np.inf:
        return ""
    levels += loudest * 10 ** (-RANGE_DB / 10)
    offset = _QUIETEST + RANGE_DB + 0.5 - 10 * math.log10(loudest)
    letters: Array = (np.log(levels) * (10 / math.log(10)) + offset).astype(np.uint8)
    return letters.tobytes().decode()


def levels_of(contours: Array) -> tuple[Array, Array]:
    """The levels (bands, steps) in dB of all the contours end to end, and their offsets."""
    width = len(BANDS_HZ)
    steps = [len(contour) // width for contour in contours]
    text = "".join(one[: count * width] for one, count in zip(contours, steps, strict=True))
    codes = np.frombuffer(text.encode("ascii", "replace"), np.int8)
    return np.ascontiguousarray(codes.reshape(-1, width).T), offsets_of(steps)


def are_same_sound(first: Array, second: Array, delay: int) -> bool:
    """Whether two contours' levels rise and fall as one, if `second` starts `delay` steps in."""
    shorter = min(first.shape[1], second.shape[1])
    first, second = first[:, max(delay, 0) :], second[:, max(-delay, 0) :]
    shared = min(first.shape[1], second.shape[1])
    if shared <= max(LEAST_SHARE * shorter, CHANGE_STEPS + LEAST_PERIOD):
        return False
    levels = np.array([first[:, :shared], second[:, :shared]], np.float32)
    np.maximum(levels, levels.max(axis=2, keepdims=True) - COMPARED_DB, out=levels)
    one, other = levels[..., CHANGE_STEPS:] - levels[..., :-CHANGE_STEPS]
    return (
        (correlation := _correlation(one, other)) >= LEAST_CORRELATION
        and _evidence(correlation, one, other) >= LEAST_EVIDENCE
        and _repetition(one) < MOST_REPETITION
    )


def _correlation(one: Array, other: Array) -> float:
    """The true delay is seldom a whole number of steps, so blends of neighbours are tried."""
    neighbours = np.array([other[:, :-2], other[:, 1:-1], other[:, 2:]]).reshape(3, -1)
    middle, blends = one[:, 1:-1].ravel(), _BLENDS @ neighbours
    sizes = np.sqrt((middle @ middle) * np.vecdot(blends, blends))
    return float((blends @ middle / (sizes + 1e-6)).max())


def _evidence(correlation: float, one: Array, other: Array) -> float:
    """Fisher's z of their `correlation`, times the root of the number of steps that move."""
    moving = np.count_nonzero((one * other)[:, 1:-1]) / len(BANDS_HZ)
    return math.atanh(min(correlation, SURE_CORRELATION)) * math.sqrt(moving)


def _repetition(changes: Array) -> float:
    """The highest autocorrelation at any period."""
    steps = changes.shape[1]
    products = np.fft.irfft(np.square(np.abs(np.fft.rfft(changes, 2 * steps))).sum(axis=0))[:steps]
    return float(products[LEAST_PERIOD:].max() / products[0])


def _frames(samples: Rows, rows: slice, rate: int, size: int) -> Array:
    """Those `rows` of the frames of 10 ms."""
    if rate % 100 == 0:
        return samples[rows.start * size : rows.stop * size].reshape(-1, size)
    starts = np.arange(rows.start, rows.stop) * rate // 100
    span = samples[starts[0] : starts[-1] + size]
    frames: Array = span[(starts - starts[0])[:, None] + np.arange(size)]
    return frames


@cache
def _analysis(rate: int) -> tuple[Array, Array]:
    """Windowed cosines and sines (samples in 10 ms, waves), and a matrix (2 x waves, bands).

    That adds up, for each band, the powers of two frames that lie side by side.
    """
    size = rate // 100
    times = np.arange(size) + 0.5
    phases = 2 * np.pi * np.outer(times / rate, np.concatenate(BANDS_HZ))
    waves = np.hstack([np.cos(phases), np.sin(phases)]) * np.sin(np.pi * times / size)[:, None]
    bands = np.repeat(np.eye(len(BANDS_HZ)), list(map(len, BANDS_HZ)), axis=0)
    waves -= waves.mean(axis=0)  # Deaf to a DC offset.
    return waves.astype(np.float32), np.tile(bands, (4, 1)).astype(np.float32)
