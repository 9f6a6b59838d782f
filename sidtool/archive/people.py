"""Archives of people: a models archive with what `enroll` needs to grow it, and a threshold."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py

from sidtool.archive.base import append, check_rows, read, write
from sidtool.archive.models import ModelArchive
from sidtool.archive.pieces import FeatureView
from sidtool.arrays import Array, offsets_of
from sidtool.decision.threshold import LOG_HAZARDS
from sidtool.errors import SidtoolError
from sidtool.features import FRONT_ENDS
from sidtool.features.stack import Stack
from sidtool.files import StrPath
from sidtool.models.fusion import Fusion
from sidtool.tables import Table

KEPT_LABELS = ("id", "speaker", "gender", "region", "audio", "start", "end", "turn")
"""The kept pieces: `audio`, `start` and `end` are those of the utterance that a piece is from,
and its pieces are given up from the highest `turn` down when room runs short."""


class PeopleArchive(ModelArchive):
    """Its group `people` holds `thresholds` and, until the shared parts freeze, `kept` features.

    Its configuration adds `score_type` and `false_accept`.
    """

    def check_contents(self) -> None:
        super().check_contents()
        if "people" not in self.file:
            raise SidtoolError(
                f"{self.path}: models from `train`, not people from `enroll`; use it with `score`"
            )
        front_end, fusion = FRONT_ENDS.build(self.config["front_end"]), self.back_end
        self.thresholds = read(self.file["people/thresholds"])
        self.false_accept = float(self.config["false_accept"])
        self.frozen = "kept" not in self.file["people"]
        if not isinstance(front_end, Stack) or not isinstance(fusion, Fusion):
            raise ValueError("it is not the system of `enroll`")
        if self.thresholds.shape != LOG_HAZARDS.shape:
            raise ValueError("its thresholds are incomplete")
        self.front_end, self.fusion = front_end, fusion
        if not self.frozen:
            kept = self.file["people/kept"]
            labels = {name: kept["utterances"][name] for name in KEPT_LABELS}
            check_rows(read(kept["offsets"]), labels, kept["vectors"])

    def kept(self) -> FeatureView:
        """The features from which the shared parts are fitted again."""
        kept, labels = self.file["people/kept"], self.table("people/kept/utterances")
        vectors = self.rows("people/kept/vectors")
        return FeatureView(self.path, vectors, read(kept["offsets"]), labels, self.columns)


def store_people(file: h5py.File, thresholds: Array) -> None:
    """Make a new models archive one of people."""
    write(file, "people", {"thresholds": thresholds})


def store_kept(file: h5py.File, labels: Table, counts: Array, vectors: Iterable[Array]) -> None:
    """Add the kept pieces: their labels and lengths, and their int8 rows some at a time."""
    kept = file.create_group("people/kept")
    for rows in vectors:
        append(kept, "vectors", rows)
    write(kept, "offsets", offsets_of(counts))
    write(kept, "utterances", labels)


@contextmanager
def sole_writer(target: StrPath) -> Iterator[None]:
    """Wait until no other run is changing `target`, and keep others out during the block."""
    path = Path(target).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name[:50]}.lock")
    while True:
        with lock.open("ab") as file:
            with suppress(OSError):  # Without locks, `version_of` still tells of another run.
                fcntl.flock(file, fcntl.LOCK_EX)
            if not os.fstat(file.fileno()).st_nlink:  # The run before removed this one.
                continue
            try:
                yield
            finally:
                lock.unlink(missing_ok=True)
            return


def version_of(path: StrPath) -> tuple[int, int] | None:
    """A value that changes when `path` is replaced; None if there is nothing in it."""
    with suppress(FileNotFoundError):
        status = os.stat(path)
        if status.st_size:
            return status.st_ino, status.st_mtime_ns
    return None
