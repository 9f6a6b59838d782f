"""Who spoke when: from recordings to turns, and to the files that hold them."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TextIO

from sidtool import networks
from sidtool.arguments import public
from sidtool.conversation import conversation_in
from sidtool.corpus.batch import raise_unless_skipped
from sidtool.corpus.channels import check_channel
from sidtool.corpus.reader import Paths, each_path, find_audio
from sidtool.corpus.turns import Conversation, Turn
from sidtool.errors import SettingError, SidtoolError, raise_all, some
from sidtool.files import StrPath, refuse_input_as_output, text_file
from sidtool.interchange.rttm import stem_of
from sidtool.interchange.transcripts import read_transcript
from sidtool.interchange.turn_formats import TURN_FORMATS, TurnFormat
from sidtool.parallel import ordered_map
from sidtool.recognition.diarization import Speakers, speaker_bounds
from sidtool.recognition.model import built_in
from sidtool.recognizer import Recognizer
from sidtool.report.conversations import as_table, require_picture_name, write_timeline
from sidtool.sounds import Sound

TABLE = "table"
FORMATS = {TABLE: TurnFormat(".table", lambda file, some: _write_tables(file, some))} | TURN_FORMATS
LATE_SECONDS = 30.0  # Whisper works on windows this long, so its last time may overshoot by that.
_OFFLINE = "the speakers are told apart without the speaker network, with more errors"


@public
def diarize(
    audio: Sound,
    rate: int | None = None,
    *,
    people: StrPath | None = None,
    speakers: Speakers = None,
    channel: int | str | None = None,
    false_accept: float | None = None,
    threshold: float | None = None,
    network: networks.Choice = None,
    jobs: int | None = None,
) -> list[Turn]:
    """Say who spoke when. Nobody need be enrolled.

    Args:
        audio: A recording, in any form that a `Recognizer` takes.
        rate: That of an array, in Hz.
        people: An archive from `enroll`, whose people get their names.
        speakers: Their number, or a pair (least, most) in which either may be None.
        channel: The one channel to use, from 0, or "mix". By default, each that differs.
        false_accept: The percentage of strangers that may be named; by default, as enrolled.
        threshold: A log likelihood ratio to use instead of that rate.
        network: The speaker network's file, or "none". By default it is downloaded once.
        jobs: Workers; by default, one for each usable core.

    Returns:
        The turns in the order of time; none for silence or music.

    Raises:
        SidtoolError: For any bad input.

    Examples:
        >>> [(turn.start, turn.end, turn.speaker) for turn in sidtool.diarize("interview.mp3")]
        [(0.3, 6.1, 'speaker1'), (6.4, 21.0, 'speaker2')]
    """
    with _listener(people, network, false_accept, threshold) as listen:
        return list(listen(audio, rate, speakers=speakers, channel=channel, jobs=jobs).turns)


@public
def diarize_files(
    *audio: Paths,
    output: StrPath = "-",
    format: str | None = None,
    transcript: StrPath | None = None,
    picture: StrPath | None = None,
    people: StrPath | None = None,
    speakers: Speakers = None,
    channel: str | None = None,
    false_accept: float | None = None,
    threshold: float | None = None,
    network: networks.Choice = None,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> list[Conversation]:
    """`diarize` each file in `audio` (files or folders), and write the turns to `output`.

    That is a file, "-" for standard output, or a folder that gets a file for each recording.
    `format` is one of `FORMATS`, by default the one that the output's name suggests. A `transcript`
    is written instead, with its speakers. An unusable file is an error after the rest are written.
    """
    paths = find_audio(each_path(audio))
    check_channel(channel)
    speaker_bounds(speakers)
    if transcript is not None and format is not None:
        raise SettingError("a `transcript` is written in its own format; leave out `format`")
    kind = _format_of(output, format) if transcript is None else _of_transcript(transcript, output)
    targets = _targets(paths, output, kind, has_transcript=transcript is not None)
    for target in {*targets.values(), picture or output}:
        refuse_input_as_output(target, [*paths, transcript, people])
    if picture is not None:
        require_picture_name(picture)
    with ExitStack() as stack:
        listen = stack.enter_context(_listener(people, network, false_accept, threshold))
        # A single output is opened first, so that a bad name does not waste the long work.
        single = None if _is_folder(output) else stack.enter_context(_opened(output, kind))

        def attempt(path: str) -> Conversation | str:
            try:
                heard = listen(path, None, speakers=speakers, channel=channel, jobs=jobs)
            except SidtoolError as error:
                return str(error)
            return replace(heard, path=path)

        found, problems = [], []
        for one in ordered_map(attempt, paths, jobs=jobs, label="diarize", threads=True):
            if isinstance(one, str):
                problems.append(one)
                continue
            found.append(one)
            if single is None:
                with _opened(targets[one.path], kind) as file:
                    kind.write(file, [one])
        if not found:
            raise_all(problems)
        if single is not None:
            kind.write(single, found)
    if picture is not None:
        write_timeline(picture, found)
    raise_unless_skipped(problems, skip_bad=skip_bad)
    return found


@contextmanager
def _listener(
    people: StrPath | None,
    network: networks.Choice,
    false_accept: float | None,
    threshold: float | None,
) -> Iterator[Callable[..., Conversation]]:
    """`conversation_in`, with its model and any people loaded."""
    if people is None and (false_accept, threshold) != (None, None):
        given = "false_accept" if threshold is None else "threshold"
        raise SettingError(f"`{given}` is for naming enrolled people; give `people` too")
    if people is None:
        yield partial(conversation_in, built_in(networks.for_new_work(network, offline=_OFFLINE)))
    else:
        with Recognizer(people, network=network) as known:
            yield known.listener(false_accept, threshold)


def _format_of(output: StrPath, name: str | None) -> TurnFormat:
    if name is None and _is_folder(output):
        name = "rttm"
    if name is None:
        suffix = Path(output).suffix.lower()
        if suffix in (".srt", ".vtt"):
            raise SettingError(f"{output}: subtitles need words; give them as `transcript`")
        # A .txt may be anything, so Audacity's labels must be asked for.
        names = {one.suffix.lower(): n for n, one in FORMATS.items()} | {"": TABLE, ".txt": TABLE}
        if (name := names.get(suffix)) is None:
            raise SettingError(
                f"{output}: its name suggests none of {', '.join(FORMATS)}; give one as `format`"
            )
    if name not in FORMATS:
        raise SettingError(f"`format` must be one of {', '.join(FORMATS)}, not {name!r}")
    return FORMATS[name]


def _of_transcript(path: StrPath, output: StrPath) -> TurnFormat:
    transcript = read_transcript(path)
    suffixes = ("", transcript.suffix, Path(path).suffix.lower())
    if not _is_folder(output) and Path(output).suffix.lower() not in suffixes:
        raise SettingError(
            f"{output}: a `transcript` is written in its own format; end this name in "
            f"{transcript.suffix}, or give a transcript of that other kind"
        )

    def write(file: TextIO, conversations: Sequence[Conversation]) -> None:
        (one,) = conversations
        last = max((start for start, _ in transcript.spans), default=0)
        if last > one.seconds + LATE_SECONDS:
            raise SidtoolError(
                f"{path}: a segment starts at {last:g} s, but {one.path} ends at "
                f"{one.seconds:g} s; give that recording's transcript, with times in seconds"
            )
        file.write(transcript.with_speakers(one.turns))

    return TurnFormat(transcript.suffix, write, holds_many=False)


def _targets(
    paths: Sequence[str], output: StrPath, kind: TurnFormat, *, has_transcript: bool
) -> dict[str, str]:
    """Where each recording's turns go."""
    if len(paths) > 1 and has_transcript:
        raise SettingError(f"a `transcript` is of one recording, but there are {len(paths)}")
    if not _is_folder(output):
        if len(paths) > 1 and not kind.holds_many:
            raise SettingError("such a file holds one recording; give a folder/ as `output`")
        return dict.fromkeys(paths, os.fspath(output))
    owners: dict[str, list[str]] = {}
    for path in paths:
        name = stem_of(path) + kind.suffix
        owners.setdefault(os.path.join(output, name), []).append(path)
    raise_all(
        [f"{some(own)} would all be written to {to}" for to, own in owners.items() if len(own) > 1],
        "rename them, or write one file",
    )
    targets = {path: target for target, (path,) in owners.items()}
    # Transcripts and annotations lie beside their audio, under just these names.
    raise_all(
        [
            f"{target}: it lies beside its recording, and may be other work"
            for path, target in targets.items()
            if os.path.exists(target) and Path(path).parent.resolve() == Path(output).resolve()
        ],
        "remove it, or write to another folder",
    )
    return targets


def _opened(target: StrPath, kind: TurnFormat) -> AbstractContextManager[TextIO]:
    return nullcontext(sys.stdout) if target == "-" else text_file(target, encoding=kind.encoding)


def _is_folder(output: StrPath) -> bool:
    return os.path.isdir(output) or os.fspath(output).endswith(os.sep)


def _write_tables(file: TextIO, conversations: Sequence[Conversation]) -> None:
    file.write("\n\n".join(map(as_table, conversations)) + "\n")
