"""What one channel only repeats of another: a line's echo, or a neighbour's voice."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from sidtool.arrays import Array
from sidtool.recognition.diarization.speech import FRAMES_PER_TICK, NOISE_QUANTILE

LONGEST_DELAY = 50  # Frames: a second.
LEAST_DELAY = 3  # From here on the later sound is the copy; before, the weaker one.
WINDOW = 25  # Frames over which two channels' rises and falls are compared.
ALIKE = 0.6  # Their correlation, where one repeats the other.
LEAST_SHARE = 0.15  # Of the time in which both seem to speak.
LOUD_DB, LOUD_SHARE = -12.0, 0.3  # An echo this loud shows in this much of its source's speech.
MARGIN_DB = 6.0  # A channel's own speech is louder than the expected echo by this.
TAIL, SMOOTHING = 9, 11  # Frames: an echo's spread in time, and the span of a decision.


@dataclass(frozen=True)
class _Echo:
    delay: int  # Frames.
    gain: float  # dB.
    repeated: Array  # Whether each frame of the source is plainly heard again.


def own_speech(levels: Sequence[Array], speech: Sequence[Array]) -> list[Array]:
    """For each channel, the ticks of `speech` that are no copy of another channel's.

    `levels` are (ticks, frames) in dB. Microphones that hear everybody about equally are one
    channel, so all but the loudest of them get no speech.
    """
    from scipy.ndimage import maximum_filter1d

    frames, own = [one.ravel() for one in levels], [one.copy() for one in speech]
    active, doubles = [one.repeat(FRAMES_PER_TICK) for one in speech], set[int]()
    # A loud echo would make its own origin seem an echo of it.
    origins = [np.zeros_like(one) for one in speech]
    for source, copy in permutations(range(len(levels)), 2):
        if doubles & {source, copy}:
            continue
        pair = frames[source], frames[copy], active[source], active[copy]
        if source < copy and _is_one_sound(*pair):
            weak, strong = sorted((source, copy), key=lambda n: (_power(frames[n]).sum(), -n))
            doubles.add(weak)
            own[strong], own[weak] = speech[source] | speech[copy], np.zeros_like(speech[copy])
        elif echo := _echo(*pair):
            sent = maximum_filter1d(_delayed(frames[source], echo.delay), TAIL, origin=TAIL // 4)
            noise = 10 ** (np.quantile(frames[copy], NOISE_QUANTILE) / 10)
            expected = _power(sent + echo.gain) + noise
            heard = _power(frames[copy])
            most = expected * 10 ** (MARGIN_DB / 10)
            if echo.delay < LEAST_DELAY:
                most = np.minimum(most, _power(sent) + 4 * noise)
            own[copy] &= _by_tick(heard > most)
            if echo.delay >= LEAST_DELAY and echo.gain > LOUD_DB:
                origins[source] |= _by_tick(echo.repeated)
    return [one | origins[n] & speech[n] & (n not in doubles) for n, one in enumerate(own)]


def _by_tick(flags: Array) -> Array:
    most: Array = flags.reshape(-1, FRAMES_PER_TICK).mean(axis=1) > 0.5
    return most


def _echo(source: Array, copy: Array, sends: Array, hears: Array) -> _Echo | None:
    """How `copy` repeats `source`, if it does. All four have a value for each frame."""
    sent, heard = _swings(source) * sends, _swings(copy) * hears
    # Where `source` is itself a weaker copy, it has no echo, and that must not count.
    back = _delay(heard, sent)
    is_weaker = _power(source) < _delayed(_power(copy), back)
    sends = sends & ~(is_weaker & (_correlations(_delayed(heard, back), sent) > ALIKE))
    delay = _delay(sent * sends, heard)
    both, gains = _delayed(sends, delay) & hears, copy - _delayed(source, delay)
    sent = _delayed(sent, delay)
    repeats = both & (_correlations(sent, heard) > ALIKE) & ((gains < 0) | (delay >= LEAST_DELAY))
    share = repeats.sum() / max(both.sum(), 1)
    peaks = repeats & (sent > 0)
    if share < LEAST_SHARE or peaks.sum() < WINDOW:
        return None
    gain = float(np.median(gains[peaks]))
    if gain > LOUD_DB and repeats.sum() < LOUD_SHARE * sends.sum():
        return None  # Two people who talk at once, and for a moment in one rhythm.
    return _Echo(delay, gain, np.roll(repeats, -delay))


def _delay(sent: Array, heard: Array) -> int:
    """The lag, in frames, at which `heard` is most like `sent`."""
    return int(np.argmax([_delayed(sent, lag) @ heard for lag in range(LONGEST_DELAY + 1)]))


def _is_one_sound(first: Array, second: Array, in_first: Array, in_second: Array) -> bool:
    """Whether the two rise and fall together most of the time, with one ratio of levels."""
    swings = _swings(first), _swings(second)
    alike = (_correlations(*swings) > ALIKE) & in_first & in_second
    peaks = alike & (swings[0] > 0)
    if not peaks.any() or alike.sum() < 0.6 * (in_first | in_second).sum():
        return False
    ratios = _power(first, WINDOW)[peaks] / _power(second, WINDOW)[peaks]
    least, most = 10 * np.log10(np.quantile(ratios, [0.03, 0.97]))
    return bool(most - least < 2 * MARGIN_DB)


def _power(levels: Array, frames: int = SMOOTHING) -> Array:
    """The running mean of the power."""
    return np.convolve(10 ** (levels.astype(np.float64) / 10), np.ones(frames) / frames)[
        frames // 2 :
    ][: len(levels)]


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
