"""Telling speech from hum, tones and noise, which a VAD of relative levels lets through.

Speech has a broad spectrum whose shape keeps changing. Hum and noise keep their shape, whatever
their level does; dial tones, beeps and sweeps are narrow. Music and babble pass for speech.
"""

import numpy as np

from sidtool.arrays import Array
from sidtool.features.base import NoSpeechError

LOUD_DB = 12.0  # Only frames this near the loud level are judged, so pauses do not count.
LOUD_QUANTILE = 0.95
PEAK_SHARE = 0.01  # A band with this share of the strongest band's power counts as occupied.
LEAST_BREADTH = 0.12
BREADTH_QUANTILE = 0.75
LAG = 3  # Frames between two that share no samples, and so no noise.
LEAST_CHANGE = 1.0
LEAST_PAIRS = 5


class NotSpeechError(NoSpeechError):
    """There is sound, but it is not a voice."""


def loud_level(levels: Array) -> float:
    """The level in dB of the loud frames, which a click does not move."""
    return float(np.sort(levels)[int(LOUD_QUANTILE * len(levels))])


def breadth(bands: Array) -> Array:
    """For each frame of (frames, bands) powers, the share of the bands that are occupied."""
    share: Array = (bands > PEAK_SHARE * bands.max(axis=1, keepdims=True)).mean(axis=1)
    return share


def change(shapes: Array, loud: Array) -> float:
    """How much the cepstra (frames, coefficients) of the `loud` frames move, apart from noise.

    It is the covariance of frames `LAG` apart, summed over the coefficients.
    """
    first = np.flatnonzero(loud[:-LAG] & loud[LAG:])
    if len(first) < LEAST_PAIRS:
        return 0.0
    early, late = shapes[first].astype(np.float32), shapes[first + LAG].astype(np.float32)
    return float(((early - early.mean(axis=0)) * (late - late.mean(axis=0))).mean(axis=0).sum())


def require_speech(levels: Array, breadths: Array, shapes: Array) -> None:
    """Raise `NotSpeechError` unless successive frames, with levels in dB, behave like speech."""
    loud = levels >= loud_level(levels) - LOUD_DB
    if np.sort(breadths[loud])[int(BREADTH_QUANTILE * loud.sum())] < LEAST_BREADTH:
        raise NotSpeechError("it holds only tones")
    if change(shapes, loud) < LEAST_CHANGE:
        raise NotSpeechError("it holds only hum or noise")
