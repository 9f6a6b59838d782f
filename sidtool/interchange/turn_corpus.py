"""The turns of an RTTM file as a corpus, so that they can be identified or enrolled."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sidtool.corpus.folders import is_audio
from sidtool.corpus.lists import as_key
from sidtool.corpus.names import checked
from sidtool.corpus.reader import find_audio
from sidtool.corpus.utterance import Utterance, by_recording, by_speaker
from sidtool.errors import SidtoolError, raise_all, some
from sidtool.files import StrPath
from sidtool.interchange.rttm import read_rttm

LEAST_TURN_SECONDS = 1.0  # A shorter turn is the likeliest to be somebody else's.
_LABEL = re.compile(r"(speaker|spk|unknown)?[ _-]?[0-9]+", re.IGNORECASE)


def read_turn_corpus(rttm: StrPath, audio: Sequence[StrPath] = ()) -> list[Utterance]:
    """An utterance for each turn, whose speaker is its label.

    The recordings are the files and folders `audio`, and turns of others are passed over. If there
    are none, each is the file of its name beside `rttm`.
    """
    recordings = read_rttm(rttm)
    if not recordings:
        raise SidtoolError(f"{rttm}: it holds no turns")
    sources = _given(rttm, list(recordings), audio) if audio else _beside(rttm, list(recordings))
    return [
        Utterance(
            f"{as_key(name)}-{number:05}",
            *(turn.speaker, source, turn.start, turn.end),
            origin=os.fspath(rttm),
            channel=None if turn.channel is None else str(turn.channel),
        )
        for name, source in sources.items()
        for number, turn in enumerate(recordings[name], 1)
    ]


def named_speech(turns: Sequence[Utterance], names: Mapping[str, str]) -> list[Utterance]:
    """What to enroll of some turns: where the speakers that `names` maps to people talk alone.

    With no `names`, that is everyone who has a name already, and not a label such as speaker2.
    """
    labels, origin = sorted({one.speaker for one in turns}), turns[0].origin
    names = names or {label: label for label in labels if not _LABEL.fullmatch(label)}
    if not names:
        raise SidtoolError(f"{origin}: its speakers have no names; give --speaker {labels[0]} NAME")
    if absent := sorted(names.keys() - set(labels)):
        raise SidtoolError(f"{origin}: it has no speaker {some(absent)}, only {some(labels, 12)}")
    alone = by_speaker(one for own in by_recording(turns) for one in _without_overlap(own))
    chosen = []
    for label, name in names.items():
        own = alone.get(label, [])
        if _LABEL.fullmatch(label) and len({one.source for one in own}) > 1:
            raise SidtoolError(
                f"{origin}: {label} is somebody else in each recording; give the one that you mean"
            )
        if not own:
            raise SidtoolError(f"{origin}: {label} never talks alone, so cannot be enrolled")
        long = [one for one in own if (one.end or 0) - one.start >= LEAST_TURN_SECONDS]
        chosen += [replace(one, speaker=checked(name, name)) for one in long or own]
    return chosen


def _without_overlap(turns: Sequence[Utterance]) -> Iterator[Utterance]:
    """The parts of one channel's turns in which no other turn runs."""
    events = sorted((time or 0.0, n) for n, t in enumerate(turns) for time in (t.start, t.end))
    running, since = set[int](), 0.0
    for place, (time, number) in enumerate(events):
        if len({turns[n].speaker for n in running}) == 1 and time > since:
            turn = turns[min(running)]
            yield replace(turn, id=f"{turn.id}-{place}", start=since, end=time)
        running, since = running ^ {number}, time


def _given(rttm: StrPath, names: list[str], audio: Sequence[StrPath]) -> dict[str, str]:
    paths = find_audio(audio)
    # Turns must not be cut from another recording. A stream has no name to tell that by.
    if len(paths) == len(names) == 1 and (
        Path(paths[0]).stem == Path(rttm).stem or not os.path.isfile(paths[0])
    ):
        return {names[0]: paths[0]}
    sources: dict[str, str] = {}
    for path in paths:
        name = next((n for n in (path, Path(path).stem, Path(path).name) if n in names), None)
        if name is None:
            raise SidtoolError(
                f"{path}: {rttm} has no turns of it, only of {some(names)}; if that is the same "
                "recording, give the two files one name"
            )
        if sources.setdefault(name, path) != path:
            raise SidtoolError(f"{rttm}: {name} could be {sources[name]} or {path}; give one")
    return sources


def _beside(rttm: StrPath, names: list[str]) -> dict[str, str]:
    files: dict[str, list[str]] = {name: [] for name in names}
    for path in Path(rttm).parent.iterdir():
        if (called := {path.stem, path.name} & files.keys()) and is_audio(os.fspath(path)):
            files[called.pop()].append(os.fspath(path))
    raise_all(
        [
            f"{rttm}: {len(own) or 'no'} recordings called {name} lie beside it"
            for name, own in files.items()
            if len(own) != 1
        ],
        "give the audio too, after the RTTM",
    )
    return {name: own[0] for name, own in files.items()}
