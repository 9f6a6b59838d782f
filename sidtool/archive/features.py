"""Feature archives: one matrix of vectors, cut into utterances."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from sidtool.archive.base import Archive, Config, append, check_rows, create, read, write
from sidtool.arrays import Array, offsets_of, take_rows
from sidtool.errors import SidtoolError, some
from sidtool.files import StrPath
from sidtool.tables import Table, concatenate, positions, text

IMPORTED = "imported"  # The front end's name for features that another program made.

LABELS = ("id", "speaker", "gender", "region", "source", "audio", "start", "end", "problem")
"""The utterance table: `audio` is a digest of the recording's samples, `start` and `end` are in
seconds, and `problem` says why a skipped utterance has no vectors. Imported features have no
samples, so their `audio` is "imported:" and a digest of the vectors. A column `contour`, which may
be absent, is for telling copies of the audio."""


def is_of_audio(digests: Array) -> Array:
    """Which digests are of samples: unreadable audio has none, and imported features their own."""
    return np.array([bool(digest) and not digest.startswith(IMPORTED) for digest in digests])


class FeatureArchive(Archive):
    kind = "features"
    members = ("vectors", "offsets", "columns", *(f"utterances/{label}" for label in LABELS))
    config_keys = ("front_end",)

    def check_contents(self) -> None:
        self.offsets = read(self.file["offsets"])
        self.columns: list[str] = read(self.file["columns"]).tolist()
        self.vectors = self.rows("vectors")
        check_rows(self.offsets, self.file["utterances"], self.vectors)
        if self.vectors.shape[1:] != (len(self.columns),):
            raise ValueError("its column names do not fit its vectors")

    @cached_property
    def utterances(self) -> Table:
        return self.table("utterances")

    @cached_property
    def counts(self) -> Array:
        """Each utterance's number of vectors."""
        return np.diff(self.offsets)

    def read(self, rows: Array, columns: Array | None = None) -> list[Array]:
        """The vectors of each of the utterances `rows`, in all columns or some."""
        matrix = take_rows(self.vectors, self.offsets, rows)
        if columns is not None:
            matrix = np.ascontiguousarray(matrix[:, columns])
        edges = offsets_of(self.counts[rows]).tolist()
        return [matrix[edges[i] : edges[i + 1]] for i in range(len(rows))]

    def find_columns(self, names: Sequence[str]) -> Array | None:
        """The positions of the named columns, or None if that is all of them in order."""
        found = positions(text(self.columns), names)
        if missing := [name for name, at in zip(names, found, strict=True) if at < 0]:
            raise SidtoolError(
                f"{self.path}: no column {some(missing)}; it has {some(self.columns, 20)}"
            )
        return None if list(names) == self.columns else found

    def find(self, ids: Sequence[str], origin: StrPath) -> Array:
        """The rows of the utterances that `origin` lists."""
        rows = positions(self.utterances["id"], ids)
        if missing := [ids[i] for i in np.flatnonzero(rows < 0).tolist()]:
            raise SidtoolError(
                f"{self.path}: lacks {len(missing)} of the {len(ids)} utterances in {origin} "
                f"({some(missing, 3)}); extract them first"
            )
        return rows


def write_features(
    path: StrPath,
    config: Config,
    columns: Sequence[str],
    parts: Iterable[tuple[Table, Sequence[Array]]],
) -> None:
    """Write, part by part, utterances' `LABELS` and their float32 (vectors, columns)."""
    with create(path, "features", config) as file:
        tables: list[Table] = []
        counts: list[int] = []
        for labels, matrices in parts:
            tables.append(labels)
            counts += map(len, matrices)
            if len(matrices) != 1:  # One alone may be hours long, and is not copied.
                matrices = [np.concatenate([np.empty((0, len(columns)), np.float32), *matrices])]
            append(file, "vectors", matrices[0].astype(np.float32, copy=False))
        write(file, "offsets", offsets_of(counts))
        write(file, "columns", text(columns))
        write(file, "utterances", concatenate(tables))
