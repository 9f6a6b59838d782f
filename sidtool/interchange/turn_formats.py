"""Conversations as the files that scoring tools, editors and spreadsheets open."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TextIO

from sidtool.corpus.turns import Conversation, Turn, talk_time
from sidtool.interchange import spreadsheet
from sidtool.interchange.rttm import recording_ids, rttm_lines


@dataclass(frozen=True)
class TurnFormat:
    """How to write one. Unless `holds_many`, a file is for one recording."""

    suffix: str
    write: Callable[[TextIO, Sequence[Conversation]], None]
    holds_many: bool = True
    encoding: str = "utf-8"


def _rttm(file: TextIO, conversations: Sequence[Conversation]) -> None:
    names = recording_ids([one.path for one in conversations])
    for name, one in zip(names, conversations, strict=True):
        file.writelines(rttm_lines(name, one.turns))


def _csv(file: TextIO, conversations: Sequence[Conversation]) -> None:
    rows = [
        (one.path, turn.channel, turn.start, turn.end, turn.speaker)
        for one in conversations
        for turn in one.turns
    ]
    spreadsheet.write_csv(file, [("path", "channel", "start", "end", "speaker"), *rows])


def _json(file: TextIO, conversations: Sequence[Conversation]) -> None:
    for one in conversations:
        speakers = [
            {"speaker": own[0].speaker, "channel": own[0].channel, "known": own[0].known}
            | {"seconds": talk_time(own)}
            for own in one.by_speaker()
        ]
        about = {"path": one.path, "seconds": round(one.seconds, 3), "speakers": speakers}
        file.write(json.dumps(about | {"turns": [asdict(turn) for turn in one.turns]}) + "\n")


def _audacity(file: TextIO, conversations: Sequence[Conversation]) -> None:
    (one,) = conversations
    file.writelines(f"{turn.start:.6f}\t{turn.end:.6f}\t{turn.caption}\n" for turn in one.turns)


def _textgrid(file: TextIO, conversations: Sequence[Conversation]) -> None:
    """Praat's long text form, with a tier for each speaker. It needs at least one tier."""
    (one,) = conversations
    tiers, end = one.by_speaker() or [[]], max([one.seconds, *(turn.end for turn in one.turns)])
    extent = ["xmin = 0", f"xmax = {end:.3f}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, turns in enumerate(tiers, 1):
        intervals = list(_without_gaps(turns, end))
        name = _quoted(turns[0].caption if turns else "nobody")
        head = ['class = "IntervalTier"', f"name = {name}", *extent]
        body = [*head, f"intervals: size = {len(intervals)}"]
        for place, (start, stop, text) in enumerate(intervals, 1):
            fields = [f"xmin = {start:.3f}", f"xmax = {stop:.3f}", f"text = {_quoted(text)}"]
            body += [f"intervals [{place}]:", *_indented(fields)]
        lines += _indented([f"item [{number}]:", *_indented(body)])
    file.writelines(f"{line}\n" for line in lines)


def _without_gaps(turns: Sequence[Turn], end: float) -> Iterator[tuple[float, float, str]]:
    now = 0.0
    for turn in [*turns, Turn(end, end, "")]:
        for stop, text in ((round(turn.start, 3), ""), (round(turn.end, 3), turn.speaker)):
            if stop > now:
                yield now, stop, text
                now = stop


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


TURN_FORMATS = {
    "rttm": TurnFormat(".rttm", _rttm),
    "csv": TurnFormat(".csv", _csv, encoding=spreadsheet.ENCODING),
    "json": TurnFormat(".json", _json),
    "audacity": TurnFormat(".txt", _audacity, holds_many=False),
    "textgrid": TurnFormat(".TextGrid", _textgrid, holds_many=False),
}
