"""Audio in any form that the Python API takes."""

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.audio import Audio, audio_from_array, read_audio, read_sides, sides_of_array
from sidtool.corpus.sources import Source, name_of, path_of
from sidtool.errors import SidtoolError
from sidtool.features.pieces import RATES

Sound = Source | Array
"""A path, the bytes of an audio file, a file open in binary mode, or samples."""


def load(audio: Sound, rate: object, channel: int | str | None) -> Audio:
    """Audio in any of its forms, as mono samples at 8 or 16 kHz."""
    chosen = None if channel is None else str(channel)
    if isinstance(audio, np.ndarray):
        if rate is None:
            raise SidtoolError("an array of samples needs its rate; give rate=16000, for example")
        return audio_from_array(audio, rate, rate=RATES, channel=chosen)  # type: ignore[arg-type]
    if rate is not None:
        raise SidtoolError(f"{name_of(audio)}: a file gives its own rate; `rate` is for arrays")
    return read_audio(audio, rate=RATES, channel=chosen)


def sides_of(
    audio: Sound, rate: int | None, channel: int | str | None
) -> list[tuple[int | None, Audio]]:
    """As `load`; but unless a channel is chosen, each that has a sound of its own."""
    if channel is None and isinstance(audio, np.ndarray) and rate is not None:
        return sides_of_array(audio, rate, rate=RATES)
    if channel is None and not isinstance(audio, np.ndarray) and rate is None:
        return read_sides(audio, rate=RATES)
    return [(None, load(audio, rate, channel))]


def path_in(audio: Sound) -> str:
    """The file that it is, or "" if it is none."""
    return "" if isinstance(audio, np.ndarray) else path_of(audio)


def name_in(audio: Sound) -> str:
    """What a message calls it."""
    return "the samples" if isinstance(audio, np.ndarray) else name_of(audio)
