"""Features from outside a feature archive, such as a spool, read as if they were one."""

from collections.abc import Sequence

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
