"""Voice activity from frame energies, relative to each recording's own levels."""

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.errors import SidtoolError
from sidtool.features.framing import Framer

SILENCE_DB = -120.0  # Below full scale: the rounding error of a constant signal.
DIGITAL_SILENCE_DB = 70.0  # This far below the loudest frame is padding, not background noise.
NOISE_QUANTILE = 0.05
SPEECH_QUANTILE = 0.95
WIDEST_RANGE_DB = 45.0  # In a very quiet room, noise counts as being this far below speech.


class NoSpeechError(SidtoolError):
    """An utterance with nothing to analyse. The caller adds the name of the file."""

    def __init__(self, cause: str = "it is silent") -> None:
        super().__init__(f"no speech found: {cause}")


def frame_levels(samples: Rows, framer: Framer) -> Array:
    """Each frame's variance, in dB relative to full scale."""
    if not framer.count(samples):
        raise NoSpeechError("it is shorter than one frame")
    levels: Array = 10 * np.log10(framer.variances(samples) + 1e-30)
    return levels


def active_frames(levels: Array, threshold: float | None) -> Array:
    """Mask of frames at least `threshold` of the way, in dB, from the noise to loud speech.

    Digital silence is never kept, nor taken for the noise; with None, all else is kept.
    """
    sounding: Array = levels > max(SILENCE_DB, levels.max() - DIGITAL_SILENCE_DB)
    if threshold is None or not len(ordered := levels[sounding]):
        return sounding
    ordered.sort()
    noise = ordered[int(NOISE_QUANTILE * len(ordered))]
    # The speech level comes from the louder frames alone, so that long pauses do not lower it.
    louder = ordered[ordered.searchsorted(noise + (ordered[-1] - noise) / 4) :]
    speech = louder[int(SPEECH_QUANTILE * len(louder))]
    noise = max(noise, speech - WIDEST_RANGE_DB)
    active: Array = sounding & (levels >= noise + threshold * (speech - noise))
    return active
