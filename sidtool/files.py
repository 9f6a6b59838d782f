"""Writing outputs so that a failure, at any moment, leaves the earlier ones whole."""

import errno
import fcntl
import glob
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from sidtool.errors import SidtoolError

StrPath = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
MAX_LINKS = 40
SNIFF_BYTES = 1 << 13  # Archives and audio have a byte that is not text well within this.
_NOT_TEXT = re.compile(rb"[\0-\x08\x0e-\x1a\x7f\xff]")
_CORPUS_LIST = re.compile(r"(utt|spk|reco)2[a-z_]+(\.partial)?|\w+\.scp|segments|text|trials")
_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/([0-9]{1,9})|/dev/std(in|out|err)")
_ACCESS_LIST = "system.posix_acl_access"


def refuse_input_as_output(output: StrPath, inputs: Iterable[StrPath | None]) -> None:
    """Raise if `output` is one of `inputs`, under any name."""
    if os.path.exists(output):
        for path in inputs:
            if path is not None and os.path.exists(path) and os.path.samefile(path, output):
                raise SidtoolError(f"{output}: the output is also an input; choose another name")


def refuse_read_only(target: StrPath) -> None:
    """Raise if `target` is protected from writing. A rename would replace it all the same."""
    if os.path.isfile(target) and not (
        os.stat(target).st_mode & 0o222 and os.access(target, os.W_OK)
    ):
        raise SidtoolError(
            f"{target}: read-only, so it is not rewritten; use `chmod u+w`, or another name"
        )


def refuse_full_folder(target: StrPath) -> None:
    """Raise unless `target` is absent or an empty folder."""
    if Path(target).exists() and (not Path(target).is_dir() or any(Path(target).iterdir())):
        raise SidtoolError(f"{target}: already exists; remove it or choose another name")


@contextmanager
def atomic_file(target: StrPath, *, private: bool = False, lock: bool = True) -> Iterator[Path]:
    """Give a path beside `target` to write; it becomes `target` if the block succeeds.

    It gets the mode, owner and group of the file that it replaces. A new `private` one can be read
    by its owner alone. Without `lock`, the block must lock the file itself while it writes.
    """
    path = _place(target)
    if path.exists() and not path.is_file():
        raise SidtoolError(f"{target}: not a regular file; give the name of a file to write")
    refuse_read_only(target)
    replacing = path.exists() and not (private and not path.stat().st_size)
    mode = 0o600 if private or replacing else 0o666
    with _draft(path, mode=mode, lock=lock) as (draft, descriptor):
        yield draft
        if replacing:
            _copy_access(path, descriptor)
            os.fsync(descriptor)  # Or a power cut could lose the old file and the new.
        draft.replace(path)


@contextmanager
def atomic_folder(target: StrPath) -> Iterator[Path]:
    """Give a folder to fill; it becomes `target`, which must be absent or empty, on success."""
    path = _place(target)
    refuse_full_folder(target)
    with _draft(path, mode=None) as (draft, _):
        yield draft
        draft.replace(path)


@contextmanager
def text_file(target: StrPath, *, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Give a file to write atomically; or a stream, if `target` is "-", /dev/stdout or a pipe.

    A slip in the arguments cannot cost an archive, audio or a corpus's lists.
    """
    with ExitStack() as stack:
        place: Path | int | None = _open_stream(target)
        if place is None:
            _refuse_to_overwrite(target)
            place = stack.enter_context(atomic_file(target))
        yield stack.enter_context(open(place, "w", encoding=encoding, newline=""))


def write_text(target: StrPath, text: str) -> None:
    """Write a UTF-8 text file atomically."""
    with text_file(target) as file:
        file.write(text)


def _descriptor_named(target: StrPath) -> int | None:
    """The open file of this process that `target` stands for, perhaps through links."""
    if os.fspath(target) == "-":
        return 1
    name = os.path.abspath(target)
    for _ in range(MAX_LINKS):
        if found := _DESCRIPTOR.fullmatch(name):
            return int(found[1]) if found[1] else ("in", "out", "err").index(found[2])
        if not os.path.islink(name):
            break
        name = os.path.normpath(os.path.join(os.path.dirname(name), os.readlink(name)))
    return None


def _open_stream(target: StrPath) -> int | None:
    """A new descriptor for `target`, if it is a stream and not a file to replace."""
    try:
        if (descriptor := _descriptor_named(target)) is not None:
            if descriptor == 1 and sys.__stdout__ is None:
                raise OSError(errno.EBADF, "it is closed")
            sys.stdout.flush()
            return os.dup(descriptor)  # Opening it again by name would undo a shell's >>.
        if Path(target).is_fifo() or Path(target).is_char_device():
            descriptor = os.open(target, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
            os.set_blocking(descriptor, True)
    except OSError as error:
        cause = "nothing reads it" if error.errno == errno.ENXIO else error.strerror
        raise SidtoolError(
            f"{target}: not a regular file, nor open to writing ({cause}); give a file's name"
        ) from None
    return descriptor


def _place(target: StrPath) -> Path:
    """Where a file or folder called `target` really lies."""
    if _descriptor_named(target) is not None:
        raise SidtoolError(f"{target}: only text can go to a stream; give this output a name")
    return Path(target).resolve()


def _refuse_to_overwrite(target: StrPath) -> None:
    for path in (Path(target), Path(target).resolve()):
        if _CORPUS_LIST.fullmatch(path.name) and (
            any((path.parent / name).exists() for name in ("wav.scp", "utt2spk"))
            or (path.exists() and path.name.startswith("spk2"))
        ):
            raise SidtoolError(f"{target}: the name of one of a corpus's lists; use another name")
    if os.path.isfile(target):
        with open(target, "rb") as old:
            if _NOT_TEXT.search(old.read(SNIFF_BYTES)):
                raise SidtoolError(
                    f"{target}: will not replace a file that is not text; remove it or use "
                    "another name"
                )


def _copy_access(old: Path, descriptor: int) -> None:
    """Give an open file the owner, group and permissions of `old`, as far as we may."""
    with suppress(OSError):  # Some file systems have none of these.
        status = old.stat()
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.fchown(descriptor, owner, group)
        if os.fstat(descriptor).st_gid != status.st_gid:  # Our own group must not gain access.
            others = status.st_mode & 0o7
            os.fchmod(descriptor, status.st_mode & 0o707 | others << 3)
            return
        os.fchmod(descriptor, status.st_mode & 0o777)
        if sys.platform == "linux":
            os.setxattr(descriptor, _ACCESS_LIST, os.getxattr(old, _ACCESS_LIST))


@contextmanager
def _draft(path: Path, *, mode: int | None, lock: bool = True) -> Iterator[tuple[Path, int]]:
    """A hidden sibling of `path`: a file of that `mode`, or with None a folder.

    It is locked while in use, so that an abandoned one can be told.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{path.name[:50]}."
    for old in path.parent.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 12}.partial"):
        with suppress(OSError), _opened(old, os.O_RDONLY) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            _remove(old)
    draft = path.with_name(f"{prefix}{os.urandom(6).hex()}.partial")
    try:
        if mode is None:
            draft.mkdir()
        flags = os.O_RDONLY if mode is None else os.O_RDWR | os.O_CREAT
        with _opened(draft, flags, mode or 0) as descriptor:
            if lock:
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
def _opened(path: Path, flags: int, mode: int = 0) -> Iterator[int]:
    descriptor = os.open(path, flags, mode)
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
