"""NIST's Rich Transcription Time Marked (RTTM) files: a turn on each line."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sidtool.corpus.lists import as_key, from_key, raise_for_lists, read_lines
from sidtool.corpus.sources import STDIN
from sidtool.corpus.turns import Turn
from sidtool.errors import SidtoolError
from sidtool.files import StrPath

FORM = "SPEAKER recording channel start duration <NA> <NA> name <NA> <NA>"
NOTHING = "<NA>"
OTHER_TYPES = (  # The format's other kinds of line, which are not turns.
    *("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
)
_SIDES = {"A": "1", "B": "2", NOTHING: "1"}


def is_rttm(path: StrPath) -> bool:
    """Whether a file, or the files in a folder, are named or begin like RTTM."""
    if os.path.isdir(path):
        return bool(_files_in(path))
    if Path(path).suffix.lower() == ".rttm":
        return True
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return bool(re.match(r"\s*(SPEAKER|SPKR-INFO|;;)\s", file.read(64)))


def is_rttm_file(path: StrPath) -> bool:
    """As `is_rttm`, where a folder would be one of recordings."""
    return not os.path.isdir(path) and is_rttm(path)


def recording_ids(paths: Sequence[str]) -> list[str]:
    """What RTTM calls each recording: its file's stem, or its path if another has that stem."""
    stems = Counter(map(stem_of, paths))
    return [stem_of(path) if stems[stem_of(path)] == 1 else path for path in paths]


def stem_of(path: str) -> str:
    """A recording's name without its folder and extension."""
    return "stdin" if path == STDIN else Path(path).stem


def rttm_lines(recording: str, turns: Sequence[Turn]) -> Iterator[str]:
    """RTTM counts channels from 1, and its fields hold no spaces: `Ann Lee` is `Ann%20Lee`."""
    for turn in turns:
        times = f"{turn.start:.3f} {turn.end - turn.start:.3f}"
        place = f"{as_key(recording)} {(turn.channel or 0) + 1} {times}"
        yield f"SPEAKER {place} <NA> <NA> {as_key(turn.speaker)} <NA> <NA>\n"


def read_rttm(path: StrPath) -> dict[str, list[Turn]]:
    """Each recording's turns in the order of time, from a file or from a folder's .rttm files.

    Most tools write channel 1 whatever the audio is, so that alone counts as no channel.
    """
    recordings: dict[str, list[Turn]] = {}
    problems: list[str] = []
    for file in _files_in(path) if os.path.isdir(path) else [path]:
        for line, origin in read_lines(file):
            fields = line.partition(";;")[0].split()
            if not fields or fields[0].upper() in OTHER_TYPES or line.startswith("#"):
                continue
            try:
                turn = _turn(fields)
            except SidtoolError as error:
                problems.append(f"{origin}: {error}, but found {line[:80]!r}")
                continue
            if turn.end > turn.start:
                recordings.setdefault(from_key(fields[1]), []).append(turn)
    raise_for_lists(problems)
    return {name: _in_order(turns) for name, turns in recordings.items()}


def _turn(fields: Sequence[str]) -> Turn:
    # A word in the ninth place is the rest of a name, which would merge `Ann Lee` and `Ann Ray`.
    whole = 8 <= len(fields) <= 10 and all(map(_is_number_or_nothing, fields[8:]))
    if fields[0].upper() != "SPEAKER" or not whole or fields[7] == NOTHING:
        raise SidtoolError(f"expected `{FORM}`, with %20 for a space in a name")
    channel = _SIDES.get(fields[2].upper(), fields[2])
    if not (channel.isascii() and channel.isdecimal() and len(channel) < 5):
        raise SidtoolError("expected a channel such as 1 in the third field")
    try:
        start, duration = float(fields[3]), float(fields[4])
    except ValueError:
        start = duration = math.nan
    if not (start >= 0 and duration >= 0 and math.isfinite(start + duration)):
        raise SidtoolError("expected a start and a duration in seconds, such as 0.5 3.25")
    return Turn(start, round(start + duration, 6), from_key(fields[7]), int(channel))


def _is_number_or_nothing(field: str) -> bool:
    return field.upper() == NOTHING or re.fullmatch(r"[01]|-?[0-9]*\.[0-9]+", field) is not None


def _in_order(turns: list[Turn]) -> list[Turn]:
    """With channels counted from 0, as a few tools already do."""
    used = {turn.channel or 0 for turn in turns}
    numbers = {n: None if used in ({0}, {1}) else n - (0 not in used) for n in used}
    counted = (replace(turn, channel=numbers[turn.channel or 0]) for turn in turns)
    return sorted(counted, key=lambda turn: (turn.start, turn.end, turn.speaker))


def _files_in(folder: StrPath) -> list[Path]:
    found = Path(folder).glob("[!.]*")
    return sorted(path for path in found if path.suffix.lower() == ".rttm")
