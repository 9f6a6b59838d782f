"""Writing outputs so that a failure, at any moment, leaves the earlier ones whole."""

import errno
import fcntl
import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from sidtool.errors import SidtoolError

StrPath = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
SNIFF_BYTES = 1 << 13  # Archives and audio have a zero byte well within this.


def refuse_input_as_output(output: StrPath, inputs: Iterable[StrPath | None]) -> None:
    """Raise if `output` is one of `inputs`, under any name."""
    if os.path.exists(output):
        for path in inputs:
            if path is not None and os.path.exists(path) and os.path.samefile(path, output):
                raise SidtoolError(f"{output}: the output is also an input; choose another name")


@contextmanager
def atomic_file(target: StrPath) -> Iterator[Path]:
    """Give a path beside `target` to write; it becomes `target` if the block succeeds."""
    path = Path(target).resolve()
    if path.exists() and not path.is_file():
        raise SidtoolError(f"{target}: not a regular file; give the name of a file to write")
    with _draft(path, folder=False) as (draft, descriptor):
        replacing = path.exists()
        if replacing:
            os.chmod(draft, path.stat().st_mode | 0o600)
        yield draft
        if replacing:
            os.fsync(descriptor)  # Or a power cut could lose the old file and the new.
        draft.replace(path)


@contextmanager
def atomic_folder(target: StrPath) -> Iterator[Path]:
    """Give a folder to fill; it becomes `target`, which must be absent or empty, on success."""
    path = Path(target).resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise SidtoolError(f"{target}: already exists; remove it or choose another name")
    with _draft(path, folder=True) as (draft, _):
        yield draft
        draft.replace(path)


@contextmanager
def text_file(target: StrPath, *, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Give a file to write atomically. A slip in the arguments cannot cost an archive or audio."""
    if os.path.isfile(target):
        with open(target, "rb") as old:
            if b"\0" in old.read(SNIFF_BYTES):
                raise SidtoolError(
                    f"{target}: will not replace a file that is not text; remove it or use "
                    "another name"
                )
    with atomic_file(target) as draft, open(draft, "w", encoding=encoding, newline="") as file:
        yield file


def write_text(target: StrPath, text: str) -> None:
    """Write a UTF-8 text file atomically."""
    with text_file(target) as file:
        file.write(text)


@contextmanager
def _draft(path: Path, *, folder: bool) -> Iterator[tuple[Path, int]]:
    """A hidden sibling of `path`, locked while in use so that an abandoned one can be told."""
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{path.name[:50]}."
    for old in path.parent.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 12}.partial"):
        with suppress(OSError), _opened(old, os.O_RDONLY) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            _remove(old)
    draft = path.with_name(f"{prefix}{os.urandom(6).hex()}.partial")
    try:
        if folder:
            draft.mkdir()
        with _opened(draft, os.O_RDONLY if folder else os.O_RDWR | os.O_CREAT) as descriptor:
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield draft, descriptor
    except OSError as error:
        # A failed write names no file; one that names another file is not about this one.
        if str(error.filename).startswith(str(draft)) if error.filename else error.errno in NO_ROOM:
            cause = os.strerror(error.errno or 0)
            remedy = "make room" if error.errno in NO_ROOM else "check its folder"
            raise SidtoolError(
                f"{path}: cannot be written ({cause}); {remedy} or write elsewhere"
            ) from None
        raise
    finally:
        _remove(draft)


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o666)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):  # On a read-only disk even an absent file cannot be removed.
            path.unlink()
