"""Conversations for people to read: tables of turns, a timeline, and the errors of turns."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sidtool.corpus.turns import Conversation, talk_time
from sidtool.errors import SidtoolError, counted
from sidtool.files import StrPath, atomic_file
from sidtool.report.sheets import Cell, Sheet, printable

PICTURES = (".png", ".svg", ".pdf")
MOST_ROWS = 200  # Of a picture.
_PARTS = {"der": "DER", "missed": "missed", "false_alarm": "false alarm", "confusion": "confusion"}


def clock(seconds: float, *, tenths: bool = True) -> str:
    """As a player shows a time: 1:05.3, or 2:01:05.3."""
    minutes, rest = divmod(round(seconds * 10), 600)
    text = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{text}:{rest // 10:02}" + (f".{rest % 10}" if tenths else "")


def as_table(conversation: Conversation) -> str:
    """The turns, and then each speaker's talk time."""
    if not conversation.turns:
        return f"{printable(conversation.path)}: no speech"
    turns: list[Mapping[str, Cell]] = [
        {"start": clock(t.start), "end": clock(t.end), "channel": t.channel, "speaker": t.speaker}
        for t in conversation.turns
    ]
    speakers: list[Mapping[str, Cell]] = [
        {"speaker": own[0].speaker, "channel": own[0].channel, "turns": len(own)}
        | {"talk time": clock(talk_time(own))}
        | {"share %": 100 * talk_time(own) / talk_time(conversation.turns)}
        for own in conversation.by_speaker()
    ]
    count = counted(len({turn.speaker for turn in conversation.turns}), "speaker")
    sheets = Sheet.of(conversation.path, turns), Sheet.of(count, speakers)
    return "\n\n".join(sheet.as_text() for sheet in sheets)


def error_sheet(figures: Mapping[str, Any]) -> Sheet:
    """The table of what `evaluate_turns` gives."""
    rows = [*figures["recordings"], {"recording": "all", **figures}]
    records = [
        {"recording": row["recording"], "speech s": row["speech"]}
        | {f"{title} %": row[key] for key, title in _PARTS.items()}
        | {"speakers": row.get("speakers"), "found": row.get("speakers_found")}
        for row in rows
    ]
    overlap = "scored" if figures["overlap"] else "not scored"
    note = f"The collar is {figures['collar']:g} s on each side, and overlap is {overlap}."
    formats = {f"{title} %": ".2f" for title in _PARTS.values()}
    return Sheet.of("Diarization error rate", records, formats, [note])


def require_picture_name(path: StrPath) -> None:
    """Raise unless the name says what kind of picture to write."""
    if Path(path).suffix.lower() not in PICTURES:
        raise SidtoolError(f"{path}: a picture's name must end in one of {', '.join(PICTURES)}")


def write_timeline(path: StrPath, conversations: Sequence[Conversation]) -> None:
    """A picture with a panel for each recording, and in it a row of bars for each speaker."""
    import matplotlib
    from matplotlib.figure import Figure

    from sidtool.report.plots import STYLE, saved

    require_picture_name(path)
    rows = [len(one.by_speaker()) + 3 for one in conversations]
    if sum(rows) > MOST_ROWS:
        raise SidtoolError(f"{path}: too many speakers for one picture; give fewer recordings")
    kind = Path(path).suffix.lower()[1:]
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure((11, 0.3 * sum(rows)), dpi=150, layout="constrained")
        panels = figure.subplots(len(rows), squeeze=False, height_ratios=[n - 2 for n in rows])
        for axes, one in zip(panels[:, 0], conversations, strict=True):
            _draw(axes, one)
        with atomic_file(path) as draft:
            draft.write_bytes(saved(figure, kind))


def _draw(axes: Any, conversation: Conversation) -> None:
    from matplotlib.ticker import MultipleLocator

    from sidtool.report.plots import COLOURS, LABEL_LENGTH

    speakers = conversation.by_speaker()
    for row, own in enumerate(speakers):
        bars = [(turn.start, turn.end - turn.start) for turn in own]
        axes.broken_barh(bars, (row - 0.35, 0.7), color=COLOURS[row % len(COLOURS)], linewidth=0.3)
    names = [printable(own[0].caption)[:LABEL_LENGTH] for own in speakers]
    axes.set_yticks(range(len(speakers)), names)
    axes.set(xlim=(0, max(conversation.seconds, 1)), ylim=(max(len(speakers), 1) - 0.5, -0.5))
    steps = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
    step = next((step for step in steps if conversation.seconds <= 14 * step), 7200)
    axes.xaxis.set_major_locator(MultipleLocator(step))
    axes.xaxis.set_major_formatter(lambda seconds, _: clock(max(seconds, 0), tenths=False))
    axes.set_title(printable(conversation.path)[-3 * LABEL_LENGTH :], loc="left")
