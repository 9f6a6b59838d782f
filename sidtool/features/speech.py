"""Telling speech from hum, tones and noise, which a VAD of relative levels lets through.

Speech has a broad spectrum whose shape keeps changing. Hum and noise keep their shape, whatever
their level does; dial tones, beeps and sweeps are narrow. Music and babble pass for speech.
"""

import numpy as np

from sidtool.arrays import Array, blocks

LOUD_DB = 12.0  # Only frames this near the loud level are judged, so pauses do not count.
LOUD_QUANTILE = 0.95
PEAK_BANDS = 6  # Enough to hold two tones.
LEAST_BREADTH = 0.056  # -12.5 dB. The narrowest voices that were measured have -11.6 dB.
LEAST_CHANGE = 3.0  # Steady noise has about 2, and speech 30, or 6 at an SNR of 5 dB.
STRETCH_FRAMES = 200
FEWEST_STRETCHES = 2  # One may be only a change from one noise to another.


def loud_level(levels: Array) -> float:
    """The level in dB of the loud frames, which a click does not move."""
    return _quantile(levels, LOUD_QUANTILE)


def breadth(bands: Array) -> Array:
    """For each frame of (frames, bands) powers, the share outside its strongest few bands."""
    share: Array = np.sort(bands, axis=1)[:, :-PEAK_BANDS].sum(axis=1) / (bands.sum(axis=1) + 1e-30)
    return share


def is_speech(levels: Array, breadths: Array, shapes: Array) -> bool:
    """Whether successive frames, with levels in dB and low cepstra `shapes`, hold speech.

    They do if they behave like speech as a whole, or in a few stretches: a ring tone or a burst of
    noise may be louder than the talk that follows.
    """
    if _like_speech(levels, breadths, shapes):
        return True
    stretches = blocks(len(levels) // STRETCH_FRAMES * STRETCH_FRAMES, STRETCH_FRAMES)
    found = sum(_like_speech(levels[some], breadths[some], shapes[some]) for some in stretches)
    return found >= FEWEST_STRETCHES


def _like_speech(levels: Array, breadths: Array, shapes: Array) -> bool:
    loud = levels >= loud_level(levels) - LOUD_DB
    smooth = (shapes[2:] + shapes[1:-1] + shapes[:-2])[loud[1:-1]] / 3
    if not len(smooth) or _quantile(breadths[loud], 0.5) < LEAST_BREADTH:
        return False
    typical = np.sort(smooth, axis=0)[len(smooth) // 2]
    return _quantile(((smooth - typical) ** 2).sum(axis=1), 0.5) >= LEAST_CHANGE


def _quantile(values: Array, share: float) -> float:
    return float(np.sort(values)[int(share * len(values))])
