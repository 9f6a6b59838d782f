"""Choosing part of a corpus, or combining corpora, as a new data directory. No audio is copied."""

import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from sidtool.arguments import public
from sidtool.corpus.audio import read_audio
from sidtool.corpus.datadir import refuse_output_among_speakers, write_datadirs
from sidtool.corpus.reader import describe, read_corpus
from sidtool.corpus.seeds import generator
from sidtool.corpus.utterance import Utterance, by_recording, by_speaker
from sidtool.errors import SidtoolError, raise_all, some
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.parallel import ordered_map

log = logging.getLogger(__name__)

BySpeaker = dict[str, list[Utterance]]


@public
def subset(
    data: Sequence[StrPath],
    out: StrPath,
    *,
    speakers: int | None = None,
    regions: Collection[str] = (),
    gender: str | None = None,
    utterances: Collection[int] | None = None,
    seconds: float | None = None,
    seed: int = 0,
    allow_commands: bool = False,
    jobs: int | None = None,
) -> None:
    """Write to `out` what is left of the corpora `data` after each choice, in this order.

    `regions` and `gender` choose speakers by label, and `speakers` draws that many of the rest.
    The draw depends only on `seed` and the names, and a larger one holds a smaller one.
    `utterances` are positions, from 0, in each speaker's sorted list. `seconds` shortens them.
    """
    if seconds is not None and not 0 < seconds < math.inf:
        raise SidtoolError(f"--seconds {seconds:g}: give a time above 0")
    refuse_input_as_output(out, data)
    refuse_output_among_speakers(out, data)
    chosen = _combine(data, allow_commands)
    if regions:
        chosen = _with_label(chosen, "region", regions)
    if gender:
        chosen = _with_label(chosen, "gender", [gender])
    if speakers is not None:
        if not 0 < speakers <= len(chosen):
            raise SidtoolError(f"--speakers {speakers}: give 1 to {len(chosen)}, all there are")
        drawn = sorted(chosen, key=lambda name: generator(seed, name).random())[:speakers]
        chosen = {name: chosen[name] for name in drawn}
    if utterances is not None:
        chosen = _at_positions(chosen, utterances)
    kept = [each for own in chosen.values() for each in own]
    if seconds is not None:
        groups = ordered_map(lambda group: _shorten(group, seconds), by_recording(kept), jobs=jobs)
        kept = [each for group in groups for each in group]
    write_datadirs({Path(out): kept}, maker="subset")
    log.info("%s: %s", out, describe(kept))


def _combine(data: Sequence[StrPath], allow_commands: bool) -> BySpeaker:
    """Every utterance once, with each speaker's labels from whichever corpus gives them."""
    known: dict[str, tuple[Utterance, StrPath]] = {}
    labels: dict[tuple[str, str], str] = {}
    problems = []
    for path in data:
        for each in read_corpus(path, allow_commands=allow_commands):
            first, place = known.setdefault(each.id, (each, path))
            if _content(first) != _content(each):
                problems.append(f"{path}: id {each.id!r} means other speech in {place}; rename one")
            for kind, label in (("gender", each.gender), ("region", each.region)):
                if label and labels.setdefault((each.speaker, kind), label) != label:
                    problems.append(f"{path}: {each.speaker} has another {kind} elsewhere; mend it")
    raise_all(list(dict.fromkeys(problems)))
    return by_speaker(
        replace(
            each,
            gender=labels.get((each.speaker, "gender"), ""),
            region=labels.get((each.speaker, "region"), ""),
        )
        for each, _ in known.values()
    )


def _content(utterance: Utterance) -> tuple[object, ...]:
    return utterance.speaker, utterance.source, utterance.start, utterance.end, utterance.channel


def _with_label(speakers: BySpeaker, kind: str, wanted: Collection[str]) -> BySpeaker:
    labels = {name: getattr(own[0], kind) for name, own in speakers.items()}
    present = sorted(set(labels.values()) - {""})
    if absent := sorted(set(wanted) - set(present)):
        remedy = f"choose from {some(present, 10)}" if present else f"add a spk2{kind} list"
        raise SidtoolError(f"--{kind} {some(absent)}: no such speakers; {remedy}")
    return {name: own for name, own in speakers.items() if labels[name] in wanted}


def _at_positions(speakers: BySpeaker, positions: Collection[int]) -> BySpeaker:
    wanted = set(positions)
    kept = {
        name: [each for position, each in enumerate(own) if position in wanted]
        for name, own in speakers.items()
    }
    if emptied := [name for name, own in kept.items() if not own]:
        raise SidtoolError(
            f"--utterances: nothing would be left of {some(emptied)}; "
            "give lower positions (they count from 0)"
        )
    if short := [name for name, own in kept.items() if len(own) < len(wanted)]:
        log.warning("fewer than %d utterances are left of %s", len(wanted), some(short))
    return kept


def _shorten(group: list[Utterance], seconds: float) -> list[Utterance]:
    """The first `seconds` of each utterance of one recording; a shorter one stays as it is."""
    length = math.inf
    if any(each.end is None for each in group):
        length = read_audio(group[0].source, rate=None, channel="0").seconds
    return [
        replace(each, end=each.start + seconds)
        if each.start + seconds < (each.end or length)
        else each
        for each in group
    ]
