"""What the readers of Kaldi's and HTK's matrices share: limits, and trust in no header."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from sidtool.archive.features import IMPORTED
from sidtool.arrays import Array

MAX_COLUMNS = 8191  # The most that an HTK header can state.
MAX_VALUES = 1 << 28  # Of one matrix: 1 GiB, or 24 hours of 31 dimensions.
READ_BYTES = 1 << 24


class BadMatrix(Exception):
    """The cause and the remedy. The caller adds the file and the utterance."""


@dataclass(frozen=True)
class Stored:
    """A float32 (rows, columns) matrix as a file holds it."""

    matrix: Array
    place: str = ""
    kind: str = ""  # What the file calls its features, if it does.

    @cached_property
    def digest(self) -> str:
        """What stands for the audio, which features from another program do not come with."""
        digest = hashlib.sha256(np.ascontiguousarray(self.matrix).data).hexdigest()
        return f"{IMPORTED}:{digest[:32]}"


NOTHING = Stored(np.empty((0, 0), np.float32))


@dataclass(frozen=True)
class Entry:
    """One utterance of a list or an ark file: all or part of a matrix, or a problem."""

    key: str
    origin: str
    stored: Stored = NOTHING
    ranges: tuple[slice, ...] = ()  # Of rows, and then of columns.
    problem: str = ""

    @property
    def matrix(self) -> Array:
        return self.stored.matrix[self.ranges]


def check_shape(rows: int, columns: int) -> None:
    """Raise unless a matrix may have this shape."""
    if min(rows, columns) < 0 or columns > MAX_COLUMNS or rows * max(columns, 1) > MAX_VALUES:
        raise BadMatrix(
            f"a matrix of {rows} by {columns}, where the limits are {MAX_COLUMNS} columns and "
            f"{MAX_VALUES} values; cut it into segments, or copy it again if it is damaged"
        )


def read_values(stream: IO[bytes], dtype: DTypeLike, count: int) -> Array:
    """`count` values. Memory grows with the bytes that arrive, not with those that are promised."""
    size = count * np.dtype(dtype).itemsize
    data = bytearray()
    while len(data) < size:
        if not (piece := stream.read(min(READ_BYTES, size - len(data)))):
            raise BadMatrix(f"cut short, with {len(data)} of {size} bytes; copy it again")
        data += piece
    return np.frombuffer(data, dtype)
