"""From a corpus of known people to the archive that `identify` uses; and growing that archive."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

import h5py
import numpy as np

from sidtool.archive.base import Config, create
from sidtool.archive.models import store_models
from sidtool.archive.people import PeopleArchive, sole_writer, store_kept, store_people, version_of
from sidtool.archive.training import TASK_VECTORS, fit_speakers
from sidtool.archive.utterance_selection import Selection
from sidtool.arrays import Array, blocks
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Utterance, by_speaker
from sidtool.decision.threshold import check_false_accept
from sidtool.errors import SidtoolError, raise_all, some
from sidtool.features.stack import FRAMES_PER_SECOND, Stack
from sidtool.files import StrPath
from sidtool.models.base import Bank, ScoreType
from sidtool.models.fusion import ISV_MEMBERS, Fusion
from sidtool.parallel import ordered_map
from sidtool.steps.calibrate import FEWEST_VOICES, calibrate
from sidtool.steps.gather import LENDER, MOST_FRAMES, Gathered, among, is_lender, lent
from sidtool.tables import concatenate, positions, take

log = logging.getLogger(__name__)

SEED = 0
FALSE_ACCEPT = 5.0
MOST_REFITTED = 1000  # With more people than this, the shared parts freeze.
MOST_LENDERS = 300  # Of one background corpus.
MANY = 100  # Voices. Fewer cannot train PLDA, but leave time for finer mixtures.
FOR_FEW, FOR_MANY = Fusion(members=ISV_MEMBERS, mixtures=128), Fusion()
KEPT_FRAMES = 36_000 * FRAMES_PER_SECOND  # Shared out among all the voices.
LEAST_FRAMES = FRAMES_PER_SECOND  # Of a person.
COPY_SPEAKERS = 2048


@dataclass(frozen=True)
class Enrollment:
    """What a run of `enroll` did."""

    speakers: int  # Enrolled now.
    added: int  # People who are new.
    removed: int
    utterances: int  # Those that were new, background included.
    frozen: bool


def enroll(
    data: StrPath | None,
    people: StrPath,
    *,
    background: StrPath | None = None,
    remove: Sequence[str] = (),
    false_accept: float | None = None,
    channel: str | None = None,
    allow_commands: bool = False,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> Enrollment:
    """Create the archive `people` from the corpus `data`, or add the audio that it lacks.

    The people in `remove` are deleted first. `background` is a corpus of others, who help to fit
    and calibrate the system but are never named. `false_accept` becomes the default of `identify`.
    """
    if false_accept is not None:
        check_false_accept(false_accept)
    corpus = [] if data is None else read_corpus(data, allow_commands=allow_commands)
    if background is not None:
        corpus += _lent(read_corpus(background, allow_commands=allow_commands))
    with sole_writer(people), ExitStack() as stack:
        version = version_of(people)
        old = stack.enter_context(PeopleArchive(people)) if version or data is None else None
        before = set(old.speakers["id"]) if old else set()
        if unknown := sorted(set(remove) - before):
            raise SidtoolError(f"{people}: {some(unknown)} not enrolled; `info` lists who is")
        frozen = old if old and old.frozen else None
        if frozen and background is not None:
            raise SidtoolError(f"{people}: its shared parts are frozen; leave out --background")
        front_end = old.front_end if old else Stack()
        speech = Gathered(os.fspath(people), front_end, old.sources if old else None)
        stack.enter_context(closing(speech))
        if old and not frozen:
            speech.add_kept(old.kept())
        speech.forget(set(remove))
        new = (
            speech.add_audio(corpus, channel=channel, skip_bad=skip_bad, jobs=jobs) if corpus else 0
        )
        voices, staying = speech.voices(), before - set(remove)
        added = _newcomers(corpus, voices, staying, skip_bad)
        total = len(staying) + added
        _require_company(people, total, len(voices) if not (frozen or remove) else None)
        freezes = bool(frozen) or total > MOST_REFITTED
        rate = false_accept or (old.false_accept if old else FALSE_ACCEPT)
        if not old or new or remove or rate != old.false_accept:
            config = dict(old.config) if old else {"front_end": front_end.describe(), "seed": SEED}
            config |= {"false_accept": rate, "frozen": freezes}
            with create(people, "models", config, replace_people=True, private=True) as file:
                if frozen:
                    _extend(file, frozen, speech, voices, set(remove), jobs)
                else:
                    config |= _refit(file, speech, len(voices), keep=not freezes, jobs=jobs)
                if version_of(people) != version:
                    raise SidtoolError(f"{people}: another run changed it meanwhile; run again")
    return Enrollment(total, added, len(set(remove)), new, freezes)


def _lent(corpus: Sequence[Utterance]) -> list[Utterance]:
    """The background speech to use: that of `MOST_LENDERS` voices, by their scrambled names."""
    voices = list(by_speaker(map(lent, corpus)).values())
    return [utterance for voice in voices[:MOST_LENDERS] for utterance in voice]


def _newcomers(
    corpus: Sequence[Utterance], voices: Selection, staying: set[str], skip_bad: bool
) -> int:
    """How many people are new; an error for each of them who has too little speech."""
    frames = dict(zip(voices.ids, voices.frames.tolist(), strict=True))
    names = sorted({utterance.speaker for utterance in corpus} - staying)
    new = {name: frames.get(name, 0) for name in names if not name.startswith(LENDER)}
    if absent := [name for name, count in new.items() if skip_bad and not count]:
        log.warning("not enrolled, since all their audio was skipped: %s", some(absent, 20))
    raise_all(
        [
            f"speaker {name} has {count / FRAMES_PER_SECOND:g} s of speech, but "
            f"{LEAST_FRAMES / FRAMES_PER_SECOND:g} s is the least; give more or leave them out"
            for name, count in new.items()
            if count < LEAST_FRAMES and name not in absent
        ]
    )
    return len(new) - len(absent)


def _require_company(people: StrPath, speakers: int, voices: int | None) -> None:
    """Raise if nobody would be left, or if the number of `voices`, where it matters, is one."""
    if not speakers:
        raise SidtoolError(f"{people}: nobody would be enrolled; to remove everyone, delete it")
    if voices == 1:
        raise SidtoolError(
            f"{people}: one speaker cannot be told from strangers without hearing others; give "
            f"--background with a corpus of {FEWEST_VOICES} or more other people"
        )


def _refit(
    file: h5py.File, speech: Gathered, count: int, *, keep: bool, jobs: int | None
) -> Config:
    """Fit and calibrate everything anew from the speech of `count` voices."""
    voices = speech.voices(min(MOST_FRAMES, KEPT_FRAMES // count) if keep else MOST_FRAMES)
    columns, enrolled = voices.features.columns, ~is_lender(voices.ids)
    fusion = FOR_MANY if count >= MANY or not keep else FOR_FEW
    if count < FEWEST_VOICES:
        log.warning(
            "too few speakers to calibrate a threshold (%d of %d), so `identify` will err towards "
            "unknown; --background with other people's speech helps",
            count,
            FEWEST_VOICES,
        )
    calibration = calibrate(fusion, voices, enrolled, seed=SEED, jobs=jobs)
    shared = fusion.fit_shared(voices, columns=columns, seed=SEED, jobs=jobs)
    if weighting := calibration.weighting:
        shared |= {"weights": weighting.weights, "offset": np.array([weighting.offset])}
    speakers = voices.take(np.flatnonzero(enrolled).tolist())
    store_models(
        file,
        columns=columns,
        shared=shared,
        speakers=speakers.labels("gender", "region"),
        sources=speech.sources,
        banks=fit_speakers(fusion, shared, speakers, seed=SEED, jobs=jobs),
    )
    store_people(file, calibration.thresholds)
    if keep:
        rows, pieces = np.concatenate(voices.rows), voices.features
        vectors = (np.concatenate(voice) for voice in voices)
        store_kept(file, take(pieces.utterances, rows), pieces.counts[rows], vectors)
    return {
        "back_end": fusion.describe(),
        "score_type": ScoreType.CALIBRATED if weighting else ScoreType.NORMALISED,
        "background_voices": int((~enrolled).sum()),
        "calibrated": count >= FEWEST_VOICES,
    }


def _extend(
    file: h5py.File,
    old: PeopleArchive,
    speech: Gathered,
    voices: Selection,
    removed: set[str],
    jobs: int | None,
) -> None:
    """Copy the models of everyone untouched, then add those of the people with new speech."""
    earlier = positions(old.speakers["id"], voices.ids)
    earlier[among(np.array(voices.ids, object), removed)] = -1
    untouched = np.flatnonzero(~among(old.speakers["id"], removed | set(voices.ids)))
    enroller = old.fusion.enroller(old.shared)

    def row_of(speaker: Array) -> dict[str, Array]:
        return {name: old.bank.read(name, speaker) for name in old.bank.arrays}

    def task(group: range) -> Bank:
        rows = (row_of(earlier[i : i + 1]) if earlier[i] >= 0 else None for i in group)
        return Bank.of(list(map(enroller, voices.read(group), rows)))

    def banks() -> Iterator[Bank]:
        yield from (old.bank.take(untouched[b]) for b in blocks(len(untouched), COPY_SPEAKERS))
        yield from ordered_map(task, voices.tasks(TASK_VECTORS), jobs=jobs, label="train")

    labels = voices.labels("gender", "region")
    labels["frames"] = labels["frames"] + np.where(earlier < 0, 0, old.speakers["frames"][earlier])
    store_models(
        file,
        columns=old.columns,
        shared=old.shared,
        speakers=concatenate([take(old.speakers, untouched), labels]),
        sources=speech.sources,
        banks=banks(),
    )
    store_people(file, old.thresholds)
