"""The one reader of text lists: a record on each line, its fields apart by white space."""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from sidtool.errors import SidtoolError, raise_all
from sidtool.files import StrPath

MAX_LIST_BYTES = 1 << 30
TRIAL_KINDS = ("target", "nontarget")

NOT_IN_NAMES = re.compile(r"[\x00-\x1f\udc80-\udcff]")  # Controls, and bytes that are not UTF-8.
# White space, control characters, bytes that are not UTF-8, and a % that would look like an escape.
_UNFIT_FOR_KEY = re.compile(r"[\s\x00-\x1f\x7f\ufeff\udc80-\udcff]|%(?=[0-9A-F]{2})")


class Listing(dict[str, tuple[list[str], str]]):
    """For each key of a list, its other fields and its "file:line"."""

    def __init__(self) -> None:
        self.unread: set[str] = set()  # The first fields of lines that had the wrong form.

    def lacks(self, key: str) -> bool:
        """Whether no line, good or bad, starts with `key`."""
        return key not in self and key not in self.unread


def as_key(name: str) -> str:
    """`name` as one field of a list: `Ann Lee` is `Ann%20Lee`. Different names stay different."""
    return _UNFIT_FOR_KEY.sub(_escape, name)


def from_key(key: str) -> str:
    """The name that `as_key` writes as `key`; or `key` itself, if there is none."""
    name = unquote(key)
    return name if name != key and as_key(name) == key and not NOT_IN_NAMES.search(name) else key


def _escape(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode("utf-8", "surrogateescape"))


def read_lines(path: StrPath) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, stripped, with its "file:line"."""
    name = os.fspath(path)
    try:
        if os.path.getsize(name) > MAX_LIST_BYTES:
            raise SidtoolError(f"{name}: a list may hold at most 1 GiB; split it")
        with open(name, encoding="utf-8-sig") as file:
            text = file.read()
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise SidtoolError(f"{name}:{number}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise SidtoolError(f"{name}: {error.strerror}; check the path") from None
    if "\0" in text:
        raise SidtoolError(f"{name}: not UTF-8 text (it holds zero bytes); save it as UTF-8")
    for number, line in enumerate(text.split("\n"), 1):
        if stripped := line.strip():
            yield stripped, f"{name}:{number}"


def read_table(path: StrPath, form: str, problems: list[str]) -> Listing:
    """A list keyed by its first field. Bad lines are left out and added to `problems`.

    `form` names the fields, as in "utterance speaker". A last name that ends in "..." takes the
    rest of the line, spaces and all.
    """
    width = len(form.split())
    splits = width - 1 if form.endswith("...") else -1
    table = Listing()
    for line, origin in read_lines(path):
        key, *fields = line.split(None, splits)
        if len(fields) != width - 1:
            problems.append(_misshapen(origin, form, line))
            table.unread.add(key)
        elif key in table:
            problems.append(f"{origin}: duplicate key {key!r}, also at {table[key][1]}; keep one")
        else:
            table[key] = fields, origin
    return table


def read_trials(path: StrPath) -> list[tuple[str, str, str]]:
    """Kaldi's trials, as (enrolled speaker, test id, "file:line") in the file's order."""
    origins: dict[tuple[str, str], str] = {}
    problems: list[str] = []
    for line, origin in read_lines(path):
        fields = line.split()
        if len(fields) != 2 and (len(fields) != 3 or fields[2].lower() not in TRIAL_KINDS):
            problems.append(_misshapen(origin, "speaker utterance [target|nontarget]", line))
        elif (first := origins.setdefault((fields[0], fields[1]), origin)) != origin:
            problems.append(f"{origin}: duplicate trial, also at {first}; keep one")
    raise_all(problems)
    if not origins:
        raise SidtoolError(f"{path}: no trials; write `speaker utterance` on each line")
    return [(from_key(speaker), test, origin) for (speaker, test), origin in origins.items()]


def _misshapen(origin: str, form: str, line: str) -> str:
    return f"{origin}: expected `{form}`, separated by spaces or tabs, but found {line[:80]!r}"
