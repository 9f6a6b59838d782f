"""Script files, which say where each utterance's features are: Kaldi's scp, and HTK's lists."""

import os
import re
import stat
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import ExitStack
from functools import lru_cache
from io import BufferedReader

from sidtool.arrays import Array
from sidtool.corpus.commands import CommandFailed, refusal, run_command
from sidtool.corpus.lists import as_key, raise_for_lists, read_lines, read_table
from sidtool.corpus.utterance import Command
from sidtool.errors import raise_all
from sidtool.files import StrPath
from sidtool.interchange.ark import read_matrix
from sidtool.interchange.htk import read_htk
from sidtool.interchange.matrices import BadMatrix, Entry, Stored
from sidtool.interchange.numpy_files import NPY_MAGIC, as_matrix, read_npy

HTK_SUFFIXES = (".htk", ".fea", ".mfc", ".mfcc", ".plp", ".fbk", ".fbank", ".lpc")
ROW_SLACK = 3  # Kaldi lets a range end this far past the last row, since segments are rounded.

Script = Mapping[str, tuple[str, str]]
"""For each key, its location and its "file:line". A location is `file`, `file:offset` or
`command |`, and may end in inclusive ranges, `[first:last]` or `[first:last,first:last]`."""

_SPAN = r"(?::|[0-9]{1,18}:[0-9]{1,18})"
_RANGES = re.compile(rf"(.*?)(?:\[({_SPAN}(?:,{_SPAN})?)\])?", re.DOTALL)
_OFFSET = re.compile(r"(.*?)(?::([0-9]{1,18}))?", re.DOTALL)
_HTK_LINE = re.compile(r"(?:([^=]+)=)?(.+?)(?:\[([0-9]{1,18}),([0-9]{1,18})\])?")


def read_scp(path: StrPath, *, allow_commands: bool) -> Script:
    """Kaldi's `key location` lines."""
    problems: list[str] = []
    table = read_table(path, "utterance location...", problems)
    script = {key: (location, origin) for key, ((location,), origin) in table.items()}
    return _checked(script, problems, allow_commands)


def read_htk_script(path: StrPath, known: Container[str], *, allow_commands: bool) -> Script:
    """Kaldi's `key location` lines, or HTK's `file` and `name=file[first,last]`.

    HTK quotes a line that has spaces. Its key comes from the name, or else the file's path: as
    much of its end as is among the `known` ids, with or without the suffix.
    """
    script: dict[str, tuple[str, str]] = {}
    problems: list[str] = []
    for line, origin in read_lines(path):
        key, *rest = line.split(None, 1)
        if rest and not line.startswith('"'):
            location = rest[0]
        elif match := _HTK_LINE.fullmatch(line.strip('"')):
            name, file, first, last = match.groups()
            if name and os.path.exists(f"{name}={file}"):
                name, file = None, f"{name}={file}"
            key = _key_of(name or file, known)
            location = f"{file}[{first}:{last}]" if first else file
        else:
            problems.append(f"{origin}: expected `utterance file` or `file`, but found {line!r}")
            continue
        if key in script:
            problems.append(f"{origin}: duplicate key {key!r}, also at {script[key][1]}; keep one")
        script[key] = location, origin
    return _checked(script, problems, allow_commands)


def _key_of(path: str, known: Container[str]) -> str:
    names = [as_key(name).split("/") for name in (os.path.splitext(path)[0], path)]
    ends = ("/".join(parts[first:]) for parts in names for first in range(len(parts)))
    return next((end for end in ends if end in known), names[0][-1])


def find_files(folder: StrPath, suffixes: tuple[str, ...]) -> Script:
    """Such files under a folder, each keyed by its path from there, less the suffix."""
    script: dict[str, tuple[str, str]] = {}
    problems: list[str] = []
    for parent, _, names in sorted(os.walk(folder)):
        for name in sorted(names):
            if name.lower().endswith(suffixes) and not name.startswith("."):
                path = os.path.join(parent, name)
                key = as_key(os.path.splitext(os.path.relpath(path, folder))[0])
                if key in script:
                    problems.append(f"{path} and {script[key][0]} are both {key!r}; keep one")
                script[key] = path, path
    raise_all(problems)
    return script


def reader(script: Script, *, htk: bool = False) -> Callable[[str], Entry]:
    """The function that reads a key's matrix. A bad one is an entry with a problem."""

    @lru_cache(maxsize=1)  # The segments of one recording are usually neighbours.
    def whole(place: str) -> Stored:
        with ExitStack() as stack:
            stream = stack.enter_context(_open(place, stack))
            if stream.peek(len(NPY_MAGIC)).startswith(NPY_MAGIC):
                return Stored(as_matrix(read_npy(stream)), place)
            if htk:
                matrix, kind = read_htk(stream, os.fstat(stream.fileno()).st_size)
                return Stored(matrix, place, kind)
            return Stored(read_matrix(stream), place)

    def read(key: str) -> Entry:
        location, origin = script[key]
        place, ranges = _split(_RANGES, location)
        where = origin if origin == location else f"{origin} ({location})"
        try:
            stored = whole(place)
            return Entry(key, where, stored, _slices(ranges, stored.matrix) if ranges else ())
        except (BadMatrix, CommandFailed) as error:
            return Entry(key, where, problem=str(error))
        except OSError as error:
            return Entry(key, where, problem=f"{error.strerror}; check the path")

    return read


def entries(script: Script, *, htk: bool = False) -> Iterator[Entry]:
    """Each matrix of a script, in the order of the keys."""
    return map(reader(script, htk=htk), sorted(script))


def _checked(script: Script, problems: list[str], allow_commands: bool) -> Script:
    if not allow_commands:
        problems += refusal(
            [origin for place, origin in script.values() if _split(_RANGES, place)[0].endswith("|")]
        )
    raise_for_lists(problems)
    return script


def _split(pattern: re.Pattern[str], location: str) -> tuple[str, str | None]:
    match = pattern.fullmatch(location)
    assert match is not None  # The ending is optional.
    return match[1], match[2]


def _open(place: str, stack: ExitStack) -> BufferedReader:
    if place.endswith("|"):  # `_checked` has let it through.
        return open(run_command(Command(place), stack).fileno(), "rb", closefd=False)
    path, offset = _split(_OFFSET, place)
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise BadMatrix("not a regular file; check the path")
    if int(offset or 0) >= status.st_size:
        raise BadMatrix(f"the file ends after {status.st_size} bytes; copy it again")
    stream = open(path, "rb")  # noqa: SIM115
    stream.seek(int(offset or 0))
    return stream


def _slices(ranges: str, matrix: Array) -> tuple[slice, ...]:
    spans = []
    for span, size, slack in zip(ranges.split(","), matrix.shape, (ROW_SLACK, 0), strict=False):
        first, last = (0, size - 1) if span == ":" else map(int, span.split(":"))
        if not first <= last < size + slack or first >= size:
            raise BadMatrix(
                f"[{ranges}] is not within a matrix of {matrix.shape[0]} by {matrix.shape[1]}; "
                "correct the range"
            )
        spans.append(slice(first, last + 1))
    return tuple(spans)
