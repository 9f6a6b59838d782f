"""Features that are no archive of their own: cut finer, kept with people, or in a scratch file."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from sidtool.archive.features import FeatureArchive
from sidtool.arrays import Array, Rows
from sidtool.tables import Table


class FeatureView(FeatureArchive):
    """Any matrix with offsets and labels, read as a feature archive is. It opens no file."""

    def __init__(
        self, path: str, vectors: Rows, offsets: Array, utterances: Table, columns: Sequence[str]
    ) -> None:
        self.path, self.offsets = path, offsets
        self.vectors = vectors  # type: ignore[assignment]  # Only ever sliced.
        self.utterances, self.columns = utterances, list(columns)


class ScratchRows:
    """int8 rows in a file without a name, so that nothing of it outlives the process."""

    def __init__(self, width: int) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.width = width

    def close(self) -> None:
        with suppress(OSError):  # After a failed write this fails too, and would hide the cause.
            self.file.close()

    def append(self, rows: Array) -> None:
        try:
            self.file.write(rows.tobytes())
            self.file.flush()
        except OSError as error:
            place = f"{tempfile.gettempdir()} (TMPDIR, which holds the features while enrolling)"
            raise OSError(error.errno, error.strerror, place) from None

    def __len__(self) -> int:
        return self.file.tell() // self.width

    def __getitem__(self, rows: slice, /) -> Array:
        size = (rows.stop - rows.start) * self.width
        data = os.pread(self.file.fileno(), size, rows.start * self.width)
        return np.frombuffer(data, np.int8).reshape(-1, self.width)
