"""One whole audio file, alone or among several that were joined end to end."""

from collections.abc import Iterator
from typing import NamedTuple

from sidtool.arrays import Array
from sidtool.corpus.formats.content import Content

BLOCK_SAMPLES = 1 << 19

Track = Iterator[tuple[int, Array]]
"""Blocks of float32 (frames, channels) with full scale at 1, each after its rate in Hz."""


class Plain(NamedTuple):
    """How uncompressed samples are stored."""

    coding: str  # "ulaw", "alaw" or a type in NumPy's notation, such as "<i2".
    rate: int
    channels: int


class Part(NamedTuple):
    """What a decoder needs to know of a file whose structure has been checked."""

    content: Content  # What the decoder is shown.
    length: int  # How many bytes of the source it takes up.
    plain: Plain | None = None  # If so, `content` is nothing but samples.
    format: str | None = None  # FFmpeg's name for it, if FFmpeg is not to find that out.
    frames: int = 0  # How many samples of each channel its header promises, if it does.
    warning: str = ""
