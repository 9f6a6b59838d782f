"""Where a recording's bytes come from: a file, a pipe, a command, or the caller's memory."""

import io
import os
import re
import stat
import sys
from contextlib import ExitStack
from typing import IO

from sidtool.corpus.commands import CommandFailed, run_command
from sidtool.corpus.faults import BadAudio
from sidtool.corpus.formats.content import Content
from sidtool.corpus.utterance import Command
from sidtool.errors import SidtoolError

STDIN = "-"
MEMORY_BYTES = 1 << 24  # More than this from a pipe waits in a temporary file.
SMALL_BYTES = 1 << 17  # A file this small is read at once, which is quicker than seeking in it.
_ARK_ENTRY = re.compile(r"(.+):([0-9]{1,18})")  # Kaldi's wav.ark:10.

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


def path_of(source: Source) -> str:
    """The name of the file that `source` is, or "" if it is none."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    is_path = isinstance(name, str | os.PathLike) and not isinstance(name, Command)
    return os.fsdecode(name) if is_path and name != STDIN else ""


def open_source(source: Source, stack: ExitStack) -> Content:
    """The bytes of a recording, which can be read until `stack` is closed."""
    if isinstance(source, Command):
        try:
            return _whole(run_command(source, stack))
        except CommandFailed as error:
            raise BadAudio(str(error)) from None
    if isinstance(source, bytes | bytearray | memoryview):
        return _whole(io.BytesIO(source))
    if not isinstance(source, str | os.PathLike):
        return _copied(source, stack)
    if source == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise BadAudio("nothing is piped to it; pipe audio in, or give a file's name")
        return _copied(sys.stdin.buffer, stack)
    path = os.fsdecode(source)
    if (entry := _ARK_ENTRY.fullmatch(path)) and not os.path.lexists(path):
        return _ark_entry(_open_path(entry[1], stack), int(entry[2]))
    return _open_path(path, stack)


def _open_path(path: str, stack: ExitStack) -> Content:
    try:
        status = os.stat(path)
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISFIFO(status.st_mode)):
            raise BadAudio("not a regular file or a pipe; give an audio file")
        if 0 < status.st_size <= SMALL_BYTES and stat.S_ISREG(status.st_mode):
            with open(path, "rb", 0) as small:
                return Content([(data := small.readall(), 0, len(data))])
        file = stack.enter_context(open(path, "rb", io.DEFAULT_BUFFER_SIZE))  # noqa: SIM115
    except OSError as error:
        start = "" if os.path.isabs(path) else ", which starts at the current directory"
        raise BadAudio(f"{error.strerror}; check the path{start}") from None
    except UnicodeEncodeError:
        raise BadAudio("this locale cannot spell the name; set LC_ALL=C.UTF-8") from None
    except ValueError:
        raise BadAudio("a path cannot hold a zero byte; check the path") from None
    if stat.S_ISFIFO(status.st_mode):
        return _copied(file, stack)
    return Content([(file, 0, status.st_size)])


def _ark_entry(ark: Content, offset: int) -> Content:
    """The WAV file at `offset` in a Kaldi ark, without the entries that follow it."""
    header = ark.at(offset, 8)
    if not header.startswith(b"RIFF"):
        raise BadAudio(f"no WAV file starts at byte {offset}; write the ark and its list again")
    return ark.cut(offset, offset + 8 + int.from_bytes(header[4:], "little"))


def _whole(file: IO[bytes]) -> Content:
    return Content([(file, 0, file.seek(0, os.SEEK_END))])


def _copied(file: IO[bytes], stack: ExitStack) -> Content:
    """The rest of `file`. Decoders seek, since many formats keep their index at the end."""
    import shutil
    import tempfile

    try:
        is_binary = isinstance(file.read(0), bytes)
    except (OSError, ValueError):
        is_binary = False
    if not is_binary:
        raise BadAudio("not open for reading bytes; open it with mode 'rb'")
    copy = stack.enter_context(tempfile.SpooledTemporaryFile(MEMORY_BYTES))  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    return _whole(copy)
