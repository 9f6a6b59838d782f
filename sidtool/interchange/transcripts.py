"""Putting speakers into a transcript: Whisper's JSON, SRT or WebVTT. All else in it is kept."""

import html
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sidtool.corpus.lists import read_text
from sidtool.corpus.turns import Turn
from sidtool.errors import SidtoolError
from sidtool.files import StrPath

Span = tuple[float, float]
Speakers = Sequence[str | None]

_KINDS = "give Whisper's JSON, SRT or WebVTT"
_VOICE_TAG = re.compile(r"^<v[ .][^>]*>")
# SRT has no escapes, and players obey <i> and {\an8}: a name gets look-alikes of these.
_SRT_INERT = str.maketrans("<>{}\\", "＜＞｛｝＼")


@dataclass(frozen=True)
class Transcript:
    """The seconds of each segment, and how to write the file with a speaker for each."""

    suffix: str  # The usual one of its kind.
    spans: Sequence[Span]
    write: Callable[[Speakers], str]

    def with_speakers(self, turns: Sequence[Turn]) -> str:
        """A segment goes to whoever talks most during it, or else to the nearest turn."""
        if not turns:
            return self.write([None] * len(self.spans))
        names, owners = np.unique(np.array([t.speaker for t in turns], object), return_inverse=True)
        starts, ends = np.array([(turn.start, turn.end) for turn in turns]).T
        speakers = []
        for start, end in self.spans:
            shared = np.minimum(ends, end) - np.maximum(starts, start)  # Negative: a distance.
            totals = np.bincount(owners, shared.clip(0))
            speakers.append(names[totals.argmax() if totals.any() else owners[shared.argmax()]])
        return self.write(speakers)


def read_transcript(path: StrPath) -> Transcript:
    """The transcript in a file, whose kind is told by its content."""
    text = read_text(path)
    return _whisper(text, path) if text.lstrip().startswith(("{", "[")) else _subtitles(text, path)


def _whisper(text: str, path: StrPath) -> Transcript:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SidtoolError(f"{path}: not valid JSON ({error}); {_KINDS}") from None
    # openai-whisper and its ports, whisper.cpp, and the transformers pipeline.
    keys = ("segments", "transcription", "chunks")
    segments = whole if isinstance(whole, list) else next((whole[k] for k in keys if k in whole), 0)
    if not isinstance(segments, list):
        raise SidtoolError(f'{path}: no list of "segments" with times; {_KINDS}')
    timed = list(_timed_parts(segments, path))

    def write(speakers: Speakers) -> str:
        for (part, _), speaker in zip(timed, speakers, strict=True):
            part["speaker"] = speaker
        written = json.dumps(whole, ensure_ascii=False, indent=1) + "\n"
        return written.encode(errors="backslashreplace").decode()  # Half a surrogate pair.

    return Transcript(".json", [span for _, span in timed], write)


def _timed_parts(segments: list[Any], path: StrPath) -> Iterator[tuple[dict[str, Any], Span]]:
    """Each segment, and each of its words that has times."""
    for number, segment in enumerate(segments, 1):
        if (span := _span(segment)) is None:
            raise SidtoolError(
                f'{path}: segment {number} needs "start" and "end" in seconds, in that order'
            )
        yield segment, span
        words = segment.get("words")
        for word in words if isinstance(words, list) else []:
            if span := _span(word):
                yield word, span


def _span(part: Any) -> Span | None:
    try:
        if "offsets" in part:
            start, end = (float(part["offsets"][key]) / 1000 for key in ("from", "to"))
        elif "timestamp" in part:
            start, end = (
                float(part["timestamp"][0] if t is None else t) for t in part["timestamp"]
            )
        else:
            start, end = float(part["start"]), float(part["end"])
    except (TypeError, ValueError, LookupError, OverflowError):
        return None
    return (start, end) if -math.inf < start <= end < math.inf else None


def _subtitles(text: str, path: StrPath) -> Transcript:
    """pysubs2 reads the times. Its writer would lose cue names, positions and notes."""
    from pysubs2.formats.subrip import SubripFormat
    from pysubs2.formats.webvtt import WebVTTFormat

    kind = WebVTTFormat if WebVTTFormat.guess_format(text) else SubripFormat
    lines, cues = text.split("\n"), {}
    for number, line in enumerate(lines):
        if "-->" not in line or not line.lstrip()[:1].isdigit():
            continue
        times = [kind.timestamp_to_ms(stamp) / 1000 for stamp in kind.TIMESTAMP.findall(line)]
        if len(times) != 2 or times[0] > times[1]:
            example = " --> ".join(kind.ms_to_timestamp(ms) for ms in (1500, 4000))
            raise SidtoolError(
                f"{path}:{number + 1}: expected rising times such as `{example}`, but found "
                f"{line[:80]!r}"
            )
        cues[number + 1] = times[0], times[1]
    if not cues and kind is SubripFormat:
        raise SidtoolError(f"{path}: no segments with times; {_KINDS}")
    suffix, label = (".vtt", _with_voice) if kind is WebVTTFormat else (".srt", _with_name)
    return Transcript(suffix, list(cues.values()), partial(_labelled, lines, list(cues), label))


def _labelled(
    lines: list[str], places: list[int], label: Callable[[str, str], str], speakers: Speakers
) -> str:
    named = dict(zip(places, speakers, strict=True))
    return "\n".join(
        label(speaker, line) if (speaker := named.get(number)) and line.strip() else line
        for number, line in enumerate(lines)
    )


def _with_voice(speaker: str, line: str) -> str:
    return f"<v {html.escape(speaker, quote=False)}>{_VOICE_TAG.sub('', line)}"


def _with_name(speaker: str, line: str) -> str:
    return f"{speaker.translate(_SRT_INERT)}: {line.lstrip()}"
