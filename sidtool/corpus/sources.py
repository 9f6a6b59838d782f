"""Where a recording's bytes come from: a file, a pipe, a command, or the caller's memory."""

import io
import os
import shutil
import stat
import sys
from contextlib import ExitStack
from typing import IO

from sidtool.corpus.commands import CommandFailed, run_command
from sidtool.corpus.headers import BadAudio
from sidtool.corpus.utterance import Command
from sidtool.errors import SidtoolError

STDIN = "-"

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]


def name_of(source: Source) -> str:
    """What a message calls `source`. Raises if it is of no type that holds a recording."""
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == STDIN else os.fsdecode(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return "the audio bytes"
    if not hasattr(source, "read"):
        raise SidtoolError(
            f"audio cannot be read from a {type(source).__name__}; "
            "give a path, bytes or an open binary file"
        )
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "the open file"


def open_source(source: Source, stack: ExitStack) -> IO[bytes]:
    """A file that can seek and that holds just the recording. `stack` closes it."""
    if isinstance(source, Command):
        try:
            return run_command(source, stack)
        except CommandFailed as error:
            raise BadAudio(str(error)) from None
    if isinstance(source, bytes | bytearray | memoryview):
        return _copied(io.BytesIO(source), stack)
    if not isinstance(source, str | os.PathLike):
        return _copied(source, stack)
    if source == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise BadAudio("nothing is piped to it; pipe audio in, or give a file's name")
        return _copied(sys.stdin.buffer, stack)
    return _open_path(source, stack)


def _open_path(path: str | os.PathLike[str], stack: ExitStack) -> IO[bytes]:
    try:
        mode = os.stat(path).st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode)):
            raise BadAudio("not a regular file or a pipe; give an audio file")
        file = stack.enter_context(open(path, "rb", buffering=0))  # noqa: SIM115
    except OSError as error:
        start = "" if os.path.isabs(path) else ", which starts at the current directory"
        raise BadAudio(f"{error.strerror}; check the path{start}") from None
    except UnicodeEncodeError:
        raise BadAudio("this locale cannot spell the name; set LC_ALL=C.UTF-8") from None
    except ValueError:
        raise BadAudio("a path cannot hold a zero byte; check the path") from None
    return file if stat.S_ISREG(mode) else _copied(file, stack)


def _copied(file: IO[bytes], stack: ExitStack) -> IO[bytes]:
    """The rest of `file`. Decoders seek, since many formats keep their index at the end."""
    import tempfile

    try:
        is_binary = isinstance(file.read(0), bytes)
    except (OSError, ValueError):
        is_binary = False
    if not is_binary:
        raise BadAudio("not open for reading bytes; open it with mode 'rb'")
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy
