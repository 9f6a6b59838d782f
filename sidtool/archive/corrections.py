"""Corrections to a roster that hear no speech: names changed, and recordings forgotten."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from sidtool.archive.intake import Place, places_of
from sidtool.corpus.audio import read_audio
from sidtool.corpus.names import Spellings, checked
from sidtool.corpus.utterance import Utterance, by_recording
from sidtool.errors import SidtoolError, counted, some
from sidtool.files import StrPath
from sidtool.recognition.people import BACKGROUND, is_background, scrambled
from sidtool.recognition.roster import Roster
from sidtool.tables import among

log = logging.getLogger(__name__)

SAME_END_SECONDS = 0.05  # A turn that runs past its recording is stored as ending with it.
_HANDLE = re.compile("[0-9a-f]{12}")


def remove_background(roster: Roster) -> int:
    """Forget every background voice, and give the number of their utterances."""
    owners = roster.recordings["speaker"]
    others = owners[is_background(owners)]
    roster.remove(set(others))
    return len(others)


def edit_names(
    path: StrPath, roster: Roster, remove: Sequence[str], rename: Mapping[str, str]
) -> None:
    """Remove, rename and merge people."""
    if not (remove or rename):
        return
    known = Spellings(roster.labels)
    if unknown := sorted({name for name in (*remove, *rename) if known.find(name) is None}):
        raise SidtoolError(f"{path}: not enrolled: {some(unknown)}; `info` lists who is")
    if twice := sorted({*remove, *rename.values()} & set(rename)):
        raise SidtoolError(f"{some(twice)}: renamed and also removed or taken; do one at a time")
    roster.remove({known.find(name) or name for name in remove})
    new_names = {}
    for given, wanted in rename.items():
        name, new_name = known.find(given) or given, known.find(checked(wanted, wanted)) or wanted
        if new_name.startswith(BACKGROUND) or name == new_name:
            raise SidtoolError(f"{name} cannot be renamed to {new_name}; choose another name")
        if like := set(known.like(new_name)) - {name, new_name, *remove}:
            raise SidtoolError(
                f"is {new_name} the same person as {min(like)}? If so, spell them alike"
            )
        new_names[name] = new_name
    roster.rename(new_names)


def drop(path: StrPath, roster: Roster, recording: StrPath, channel: str | None) -> int:
    """Forget a recording, or one segment of it, and give the number of utterances."""
    given, table = os.fspath(recording), roster.recordings
    if _HANDLE.fullmatch(given) and not os.path.exists(given):
        rows = np.array([handle(place) == given for place in places_of(table)], bool)
    else:
        rows = among(table["audio"], {read_audio(given, rate=None, channel=channel).digest})
    if not rows.any():
        raise SidtoolError(f"{given}: not enrolled in {path}, so it cannot be dropped")
    if len(owners := sorted(set(table["speaker"][rows]))) > 1:
        raise SidtoolError(
            f"{given}: it has segments of {some(owners)}; to drop only some, enroll those under "
            "a spare name, and --remove that name"
        )
    if roster.frozen:
        raise SidtoolError(
            f"{path}: its voices are frozen and cannot give up one recording; give --remove "
            f"{table['speaker'][rows][0]} with a corpus that has the rest of that person's audio"
        )
    roster.drop(rows)
    return int(rows.sum())


def drop_superseded(roster: Roster, turns: Sequence[Utterance], channel: str | None) -> int:
    """Forget the earlier turns that `turns` cut anew, and give their number.

    A second diarization corrects the first, whose turns may hold somebody else's speech.
    """
    table = roster.recordings
    gone = np.zeros(len(table["audio"]), bool)
    for own in by_recording(one for one in turns if len(gone) and os.path.isfile(one.source)):
        with suppress(SidtoolError):  # Its turn to be heard will say what is wrong.
            audio = read_audio(own[0].source, rate=None, channel=own[0].channel or channel)
            rows = np.flatnonzero(table["audio"] == audio.digest)
            old_start, old_end = table["start"][rows, None], table["end"][rows, None]
            start, end = np.array([(one.start, one.end) for one in own]).T
            shared = np.minimum(end, old_end) - np.maximum(start, old_start)
            mostly = shared > np.minimum(end - start, old_end - old_start) / 2
            same = (start == old_start) & (np.abs(end - old_end) < SAME_END_SECONDS)
            gone[rows] = mostly.any(axis=1) & ~same.any(axis=1)
    gone &= ~is_background(table["speaker"])
    losers = set(table["speaker"][gone])
    if lost := sorted(losers - {*table["speaker"][~gone], *(one.speaker for one in turns)}):
        raise SidtoolError(
            f"these turns would replace all the speech of {some(lost)}; name them with --speaker "
            "too, or --remove them"
        )
    if losers:
        owners = some(sorted(losers))
        log.warning("these turns replace %s of %s", counted(int(gone.sum()), "earlier one"), owners)
        roster.drop(gone)
    return int(gone.sum())


def handle(place: Place) -> str:
    """A digest that stands for a recording or a segment, whose file may be gone."""
    return scrambled(repr(place))
