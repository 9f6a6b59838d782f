"""Samples or feature vectors, of any length, in bounded memory."""

import os
import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from sidtool.arrays import Array, Rows

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

MEMORY_SAMPLES = 1 << 22  # Values kept in memory: as float32, 16 MB or nine minutes at 8 kHz.


class Spool:
    """Collects rows: in memory at first, then in an unnamed temporary file.

    A row is one value, or `width` of them. Slicing reads rows back, at any time, and in any thread
    or forked process. `contents` names the rows in the error for a full disk.
    """

    def __init__(
        self,
        dtype: "DTypeLike" = np.float32,
        width: int | None = None,
        *,
        contents: str = "long recordings",
    ) -> None:
        self._empty: Array = np.empty((0,) if width is None else (0, width), dtype)
        self._row_values = 1 if width is None else width
        self._contents = contents
        self._blocks: list[Array] = []
        self._length = 0
        self._file: BinaryIO | None = None

    def append(self, block: Array) -> None:
        """Add rows at the end. The caller must not change `block` afterwards."""
        self._blocks.append(block.astype(self._empty.dtype, copy=False))
        self._length += len(block)
        if self._length * self._row_values > MEMORY_SAMPLES:
            self._spill()

    def finish(self) -> Rows:
        """All the rows: an array if they fit in memory."""
        return self._joined() if self._file is None else Stretch(self, 0, self._length)

    def close(self) -> None:
        """Free the disk space now, rather than when the spool is garbage-collected."""
        if self._file is not None:
            _close(self._file)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, rows: slice, /) -> Array:
        return Stretch(self, 0, self._length)[rows]

    def read(self, start: int, count: int) -> Array:
        """`count` rows from row `start`."""
        if self._file is None:
            return self._joined()[start : start + count]
        rows = np.empty((count, *self._empty.shape[1:]), self._empty.dtype)
        rest = rows.reshape(-1).view(np.uint8).data
        position = start * self._row_values * rows.itemsize
        while rest:  # One read gives at most 2 GiB.
            done = os.preadv(self._file.fileno(), [rest], position)
            rest, position = rest[done:], position + done
        return rows

    def _joined(self) -> Array:
        if len(self._blocks) != 1:
            self._blocks = [np.concatenate([self._empty, *self._blocks])]
        return np.ascontiguousarray(self._blocks[0])

    def _spill(self) -> None:
        import tempfile

        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, _close, self._file)
            self._file.writelines(block.tobytes() for block in self._blocks)
            self._file.flush()
        except OSError as error:
            # Not a SidtoolError: the recording is not at fault, so --skip-bad must not skip it.
            place = f"{tempfile.gettempdir()} (TMPDIR, which holds {self._contents})"
            raise OSError(error.errno, error.strerror, place) from None
        self._blocks.clear()


def _close(file: BinaryIO) -> None:
    with suppress(OSError):  # After a failed write this fails too, and would hide the cause.
        file.close()


@dataclass(frozen=True)
class Stretch:
    """A run of spooled rows, read only when sliced."""

    spool: Spool
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, rows: slice, /) -> Array:
        start, stop, step = rows.indices(len(self))
        return self.spool.read(self.start + start, max(stop - start, 0))[::step]


def spooled(blocks: Iterable[Array]) -> Rows:
    """`blocks` of float32 samples, end to end."""
    spool = Spool()
    for block in blocks:
        spool.append(block)
    return spool.finish()


def part(samples: Rows, start: int, stop: int) -> Rows:
    """`samples[start:stop]`, left on disk if it is long."""
    if isinstance(samples, Stretch) and stop - start > MEMORY_SAMPLES:
        return Stretch(samples.spool, samples.start + start, samples.start + stop)
    return samples[start:stop]
