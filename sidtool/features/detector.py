"""Finding the speech in a recording, and leaving out tones, noise, music and silence."""

from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array, Rows, blocks
from sidtool.features import speech_network as network
from sidtool.settings import Settings, setting

RATE = network.RATE
STEPS_PER_SECOND = 100
_STEP = RATE // STEPS_PER_SECOND
_BLOCK_FRAMES = 2000
_NEAR_STEPS = STEPS_PER_SECOND


@dataclass(frozen=True, kw_only=True)
class SpeechDetector(Settings):
    """How probabilities become stretches of speech. The defaults keep a sentence whole."""

    name = "speech"

    threshold: float = setting(
        0.4, "Speech lasts while its probability is above this.", least=0, most=1
    )
    certainty: float = setting(
        0.9, "Speech must reach this probability within a second.", least=0, most=1
    )
    shortest_speech: float = setting(0.15, "Seconds below which a stretch is dropped.", least=0)
    shortest_pause: float = setting(0.3, "Seconds below which a pause is bridged.", least=0)
    padding: float = setting(0.06, "Seconds added at each end of a stretch.", least=0)


DEFAULT_DETECTOR = SpeechDetector()


def find_speech(samples: Rows, settings: SpeechDetector = DEFAULT_DETECTOR) -> Array:
    """The start and end in seconds (n, 2) of each stretch of speech, in order and apart.

    `samples` are mono float32 at 8 kHz, in memory or on disk. With no speech, n is 0.

    >>> find_speech(np.zeros(8000, np.float32)).shape
    (0, 2)
    """
    return speech_times(speech_probabilities(samples), settings)


def speech_probabilities(samples: Rows, weights: network.Weights | None = None) -> Array:
    """The probability of speech (len(samples) // 80,) in each whole 10 ms of 8 kHz samples.

    A value depends on 1.2 s of sound on each side, and on neither gain nor DC offset. `weights`
    replace the built-in ones, to try a new fit.
    """
    framer = network.FRAMER
    frames, steps = framer.count(samples), len(samples) // _STEP
    if not frames:
        return np.zeros(steps, np.float32)
    weights = weights or network.builtin_weights()
    odds = np.empty(frames, np.float32)
    for block in blocks(frames, _BLOCK_FRAMES):
        first, last = max(block.start - network.REACH, 0), block.stop + network.REACH
        span = samples[first * framer.shift : (last - 1) * framer.shift + framer.length]
        found = network.log_odds(network.network_input(network.band_powers(span)), weights)
        odds[block] = found[block.start - first : block.stop - first]
    centres = np.arange(frames) * framer.shift + framer.length / 2
    at_steps = np.interp((np.arange(steps) + 0.5) * _STEP, centres, odds)
    return np.asarray(0.5 + 0.5 * np.tanh(at_steps / 2), np.float32)  # The logistic function.


def speech_times(probabilities: Array, settings: SpeechDetector = DEFAULT_DETECTOR) -> Array:
    """What `find_speech` gives, from `speech_probabilities` that are already at hand."""
    # Music can seem a little like speech for long, but is seldom taken for it with certainty.
    certain = np.pad(probabilities >= settings.certainty, (_NEAR_STEPS + 1, _NEAR_STEPS)).cumsum()
    near_certain = certain[2 * _NEAR_STEPS + 1 :] > certain[: len(probabilities)]
    runs = runs_of(near_certain & (probabilities > settings.threshold))
    runs = bridged(runs, round(settings.shortest_pause * STEPS_PER_SECOND))
    long_enough = runs[:, 1] - runs[:, 0] >= round(settings.shortest_speech * STEPS_PER_SECOND)
    times = runs[long_enough] / STEPS_PER_SECOND
    times += [-settings.padding, settings.padding]
    return bridged(np.clip(times, 0, len(probabilities) / STEPS_PER_SECOND), 1 / RATE)


def runs_of(flags: Array) -> Array:
    """The start and stop index (n, 2) of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def bridged(runs: Array, shortest_gap: float) -> Array:
    """Ordered `runs` (n, 2), joined wherever less than `shortest_gap` lies between two."""
    keep = np.ones(runs.shape, bool)
    keep[1:, 0] = keep[:-1, 1] = runs[1:, 0] - runs[:-1, 1] >= shortest_gap
    joined: Array = runs[keep].reshape(-1, 2)
    return joined
