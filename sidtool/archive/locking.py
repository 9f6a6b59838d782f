"""Taking turns at an archive that is changed by rewriting it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sidtool.files import StrPath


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
