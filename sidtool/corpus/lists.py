"""The one reader of text lists: a record on each line, its fields apart by white space."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from sidtool.errors import SidtoolError, raise_all
from sidtool.files import StrPath

MAX_LIST_BYTES = 1 << 30
MAX_SCORE = 1e38  # What float32 holds.
MANY_PROBLEMS = 8  # Of a list with more than this, only
SHOWN_PROBLEMS = 3  # this many are shown.
TRIAL_LABELS = {
    **dict.fromkeys(("target", "tgt", "true", "1"), True),
    **dict.fromkeys(("nontarget", "non-target", "imp", "false", "0"), False),
}
# It sorts before every other character that a key may hold. See `datadir_lists.kaldi_ids`.
ID_SEPARATOR = "!"

_ORIGIN = re.compile(r"(.+?)(?::[0-9]+[: ]| \([^()]*\): )")  # "file:line: " or "file (key): ".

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
    is_ours = name != key and as_key(name) == key.replace("%21", ID_SEPARATOR)
    return name if is_ours and not NOT_IN_NAMES.search(name) else key


def _escape(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode("utf-8", "surrogateescape"))


def read_text(path: StrPath) -> str:
    """All of a UTF-8 file, with its lines ending in "\\n"."""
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
    return text


def read_lines(path: StrPath) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, stripped, with its "file:line"."""
    name = os.fspath(path)
    for number, line in enumerate(read_text(name).split("\n"), 1):
        if stripped := line.strip():
            yield stripped, f"{name}:{number}"


def read_table(path: StrPath, form: str, problems: list[str]) -> Listing:
    """A list keyed by its first field. Bad lines are left out and added to `problems`.

    `form` names the fields, as in "utterance speaker". A last name that ends in "..." takes the
    rest of the line, spaces and all, and one in square brackets may be left out.
    """
    width = len(form.split())
    widths = (width - 1, width - 1 - form.endswith("]"))
    splits = width - 1 if form.endswith("...") else -1
    table = Listing()
    for line, origin in read_lines(path):
        key, *fields = line.split(None, splits)
        if len(fields) not in widths:
            problems.append(misshapen(origin, form, line))
            table.unread.add(key)
        elif key in table:
            problems.append(f"{origin}: duplicate key {key!r}, also at {table[key][1]}; keep one")
        else:
            table[key] = fields, origin
    return table


class Trial(NamedTuple):
    """One line of a Kaldi trial list."""

    speaker: str
    test: str
    origin: str  # "file:line".
    is_target: bool | None = None  # None if the line does not say.


def read_trials(path: StrPath) -> list[Trial]:
    """Kaldi's trials, in the file's order."""
    return [trial for trial, _ in _read_pairs(path, "speaker utterance [target|nontarget]", 2)]


def read_scored_trials(path: StrPath) -> list[tuple[Trial, float]]:
    """Kaldi's `speaker test score` lines, each perhaps with its label too, in the file's order."""
    return _read_pairs(path, "speaker utterance score [target|nontarget]", 3)


def _read_pairs(path: StrPath, form: str, width: int) -> list[tuple[Trial, float]]:
    pairs: dict[tuple[str, str], tuple[Trial, float]] = {}
    problems: list[str] = []
    for line, origin in read_lines(path):
        fields = line.split()
        is_target = TRIAL_LABELS.get(fields[-1].lower()) if len(fields) == width + 1 else None
        try:
            speaker, test, *rest = fields if is_target is None else fields[:-1]
            (score,) = map(float, rest if width > 2 else [*rest, "0"])
        except ValueError:
            problems.append(misshapen(origin, form, line))
            continue
        if not abs(score) < MAX_SCORE:
            problems.append(f"{origin}: the score {rest[0]} is out of range; correct it")
        elif (speaker, test) in pairs:
            first = pairs[speaker, test][0].origin
            problems.append(f"{origin}: duplicate trial, also at {first}; keep one")
        else:
            pairs[speaker, test] = Trial(from_key(speaker), test, origin, is_target), score
    raise_for_lists(problems)
    if not pairs:
        raise SidtoolError(f"{path}: no trials; write `{form}` on each line")
    return list(pairs.values())


def condensed(problems: Sequence[str]) -> list[str]:
    """`problems`, but only the first few and the count for a list that has many."""
    files = [found[1] if (found := _ORIGIN.match(problem)) else None for problem in problems]
    totals, shown, lines = Counter(files), Counter[str | None](), []
    for file, problem in zip(files, problems, strict=True):
        shown[file] += 1
        if file is None or totals[file] <= MANY_PROBLEMS or shown[file] <= SHOWN_PROBLEMS:
            lines.append(problem)
        elif shown[file] == SHOWN_PROBLEMS + 1:
            lines.append(f"{file}: and so on, {totals[file]} in all; is it in the right format?")
    return lines


def raise_for_lists(problems: Sequence[str], remedy: str = "") -> None:
    """Raise one error for the problems of some lists, which start with "file:line", if any."""
    raise_all(condensed(problems), remedy, count=len(problems))


def misshapen(origin: str, form: str, line: str) -> str:
    return f"{origin}: expected `{form}`, separated by spaces or tabs, but found {line[:80]!r}"
