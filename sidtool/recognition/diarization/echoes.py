"""What one channel only repeats of another: a line's echo, or a neighbour's voice."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from sidtool.arrays import Array
from sidtool.recognition.diarization.speech import FRAMES_PER_TICK, NOISE_QUANTILE

LONGEST_DELAY = 50  # Frames: a second.
WINDOW = 25  # Frames over which two channels' rises and falls are compared.
ALIKE = 0.6  # Their correlation, where one repeats the other.
LEAST_SHARE = 0.15  # Of the time in which both seem to speak, for that to be more than chance.
MARGIN_DB = 6.0  # A channel's own speech is louder than the expected echo by this.
TAIL, SMOOTHING = 9, 11  # Frames: an echo's spread in time, and the span of a decision.


@dataclass(frozen=True)
class _Echo:
    delay: int  # Frames.
    gain: float  # dB.


def own_speech(levels: Sequence[Array], speech: Sequence[Array]) -> list[Array]:
    """For each channel, the ticks of `speech` that are no copy of another channel's.

    `levels` are (ticks, frames) in dB. Microphones that hear everybody about equally are one
    channel, so all but the first of them get no speech.
    """
    from scipy.ndimage import maximum_filter1d, uniform_filter1d

    def smooth(decibels: Array) -> Array:
        power: Array = uniform_filter1d(10 ** (decibels.astype(np.float64) / 10), SMOOTHING)
        return power

    frames, own = [one.ravel() for one in levels], [one.copy() for one in speech]
    active, doubles = [one.repeat(FRAMES_PER_TICK) for one in speech], set[int]()
    for source, copy in permutations(range(len(levels)), 2):
        if doubles & {source, copy}:
            continue
        pair = frames[source], frames[copy], active[source], active[copy]
        if source < copy and _is_one_sound(*pair):
            doubles.add(copy)
            own[source], own[copy] = speech[source] | speech[copy], np.zeros_like(speech[copy])
        elif echo := _echo(*pair):
            sent = maximum_filter1d(_delayed(frames[source], echo.delay), TAIL, origin=TAIL // 4)
            noise = 10 ** (np.quantile(frames[copy], NOISE_QUANTILE) / 10)
            expected = smooth(sent + echo.gain) + noise
            heard = smooth(frames[copy])
            most = np.minimum(expected * 10 ** (MARGIN_DB / 10), smooth(sent) + 4 * noise)
            own[copy] &= (heard > most).reshape(-1, FRAMES_PER_TICK).mean(axis=1) > 0.5
    return own


def _echo(source: Array, copy: Array, sends: Array, hears: Array) -> _Echo | None:
    """How `copy` repeats `source` more weakly, if it does. All four have a value for each frame."""
    sent, heard = _swings(source) * sends, _swings(copy) * hears
    delay = int(np.argmax([_delayed(sent, lag) @ heard for lag in range(LONGEST_DELAY + 1)]))
    both, gains = _delayed(sends, delay) & hears, copy - _delayed(source, delay)
    sent = _delayed(sent, delay)
    repeats = both & (_correlations(sent, heard) > ALIKE) & (gains < 0)
    share = repeats.sum() / max(both.sum(), 1)
    peaks = repeats & (sent > 0)
    if share < LEAST_SHARE or peaks.sum() < WINDOW:
        return None
    return _Echo(delay, float(np.median(gains[peaks])))


def _is_one_sound(first: Array, second: Array, in_first: Array, in_second: Array) -> bool:
    """Whether the two rise and fall together most of the time, with one ratio of levels."""
    swings = _swings(first), _swings(second)
    alike = (_correlations(*swings) > ALIKE) & in_first & in_second
    peaks = alike & (swings[0] > 0)
    if not peaks.any() or alike.sum() < 0.6 * (in_first | in_second).sum():
        return False
    return bool(np.median(np.abs(first - second)[peaks]) < MARGIN_DB)


def _swings(levels: Array) -> Array:
    """Levels less their running mean: the rhythm of the syllables."""
    from scipy.ndimage import uniform_filter1d

    floored = levels.clip(levels.max() - 70).astype(np.float64)
    swings: Array = floored - uniform_filter1d(floored, WINDOW // 2)
    return swings


def _correlations(first: Array, second: Array) -> Array:
    from scipy.ndimage import uniform_filter1d

    both, one, other = uniform_filter1d([first * second, first**2, second**2], WINDOW)
    correlations: Array = both / np.sqrt((one + 0.1) * (other + 0.1))
    return correlations


def _delayed(values: Array, frames: int) -> Array:
    return np.pad(values, (frames, 0), mode="edge")[: len(values)]
