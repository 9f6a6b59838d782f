"""Samples of any length in bounded memory."""

import os
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from sidtool.arrays import Array, Rows

MEMORY_SAMPLES = 1 << 22  # 16 MB: about nine minutes at 8 kHz.
_SAMPLE_BYTES = 4


class Spool:
    """Collects float32 samples: in memory at first, then in an unnamed temporary file."""

    def __init__(self) -> None:
        self._blocks: list[Array] = []
        self._length = 0
        self._file: BinaryIO | None = None

    def append(self, block: Array) -> None:
        """Add samples (n,) at the end."""
        self._blocks.append(block)
        self._length += len(block)
        if self._length > MEMORY_SAMPLES:
            self._spill()

    def _spill(self) -> None:
        import tempfile

        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.writelines(block.tobytes() for block in self._blocks)
            self._file.flush()
        except OSError as error:
            # Not a SidtoolError: the recording is not at fault, so --skip-bad must not skip it.
            place = f"{tempfile.gettempdir()} (TMPDIR, which holds long recordings)"
            raise OSError(error.errno, error.strerror, place) from None
        self._blocks.clear()

    def finish(self) -> Rows:
        """All the samples: an array if they fit in memory."""
        if self._file is not None:
            return Stretch(self, 0, self._length)
        if len(self._blocks) == 1:
            return np.ascontiguousarray(self._blocks[0])
        return np.concatenate([np.empty(0, np.float32), *self._blocks])

    def read(self, start: int, count: int) -> Array:
        """Samples (count,) from the file."""
        assert self._file is not None
        samples = np.empty(count, np.float32)
        rest, position = samples.data.cast("B"), start * _SAMPLE_BYTES
        while rest:  # One read gives at most 2 GiB.
            done = os.preadv(self._file.fileno(), [rest], position)
            rest, position = rest[done:], position + done
        return samples


@dataclass(frozen=True)
class Stretch:
    """A run of spooled samples, read only when sliced."""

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
