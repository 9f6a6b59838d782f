"""From a corpus of known people to the archive that `identify` uses; and changing that archive."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from sidtool import networks
from sidtool.archive import corrections
from sidtool.archive.base import FORMAT_VERSION, create
from sidtool.archive.intake import Intake, places_of
from sidtool.archive.locking import sole_writer, version_of
from sidtool.archive.people import PeopleArchive, config_of, store_people
from sidtool.arguments import public
from sidtool.corpus.folders import is_flat, refuse_left_out
from sidtool.corpus.names import Spellings
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Utterance, by_speaker
from sidtool.decision.threshold import Strictness
from sidtool.errors import SidtoolError, raise_all, some
from sidtool.files import StrPath, refuse_read_only
from sidtool.interchange.rttm import is_rttm_file
from sidtool.interchange.turn_corpus import named_speech, read_turn_corpus
from sidtool.parallel import one_blas_thread
from sidtool.recognition.enrollment import enrolled
from sidtool.recognition.findings import Misfile, all_one_person, misfiles, same_people
from sidtool.recognition.model import FEWEST_VOICES, built_in
from sidtool.recognition.people import BACKGROUND, People, is_background, scrambled
from sidtool.recognition.rivals import SAMPLE
from sidtool.recognition.roster import Roster

log = logging.getLogger(__name__)

LEAST_PERSON_SECONDS = 1.0  # Of a person's speech.
_OFFLINE = "this archive is made without the speaker network, and will err more"


@dataclass(frozen=True)
class Enrollment:
    """What a run of `enroll` did, and the mistakes that it suspects.

    Attributes:
        speakers: How many people are enrolled now.
        added: How many of them are new.
        removed: How many people are gone.
        utterances: How many recordings were new, those of background voices included.
        frozen: Whether the archive has had over 1,000 people, and keeps no single recordings.
        moved: How many recordings went to another name.
        dropped: How many recordings were forgotten, as asked or for new turns in their place.
        misfiled: The recordings that do not sound like their person.
        doubles: Each group of names that sound like one person.
        network: Whether the archive has a speaker network.
    """

    speakers: int
    added: int
    removed: int
    utterances: int
    frozen: bool
    moved: int = 0
    dropped: int = 0
    misfiled: tuple[str, ...] = ()
    doubles: tuple[tuple[str, ...], ...] = ()
    network: bool = False


@public
def enroll(
    data: StrPath | None,
    people: StrPath,
    *,
    audio: Sequence[StrPath] = (),
    speakers: Mapping[str, str] | None = None,
    background: StrPath | None = None,
    remove_background: bool = False,
    remove: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    drop: Sequence[StrPath] = (),
    sync: bool = False,
    false_accept: float | None = None,
    threshold: float | None = None,
    network: networks.Choice = None,
    model: StrPath | None = None,
    channel: str | None = None,
    allow_commands: bool = False,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> Enrollment:
    """Create the archive `people` from the corpus `data`, or add the audio that it lacks.

    Args:
        data: A folder for each person, a file for each person, a Kaldi data directory, or an RTTM
            file, such as `diarize` writes.
        people: The archive.
        audio: The recordings of that RTTM file, unless they lie beside it.
        speakers: Its labels to enroll, and their names: {"speaker2": "Ann"}.
        background: A corpus of other people. They are never named, and can only lower a score.
        remove_background: Forget the background voices that the archive has so far.
        remove: People to delete, before anything is added.
        rename: Old names to new ones. A new name that is in use merges the two people.
        drop: Recordings to forget, as files or as the digests that warnings give.
        sync: Also drop every enrolled recording that `data` lacks.
        false_accept: The percentage of strangers that may be named; 5 at first.
        threshold: A log likelihood ratio to use instead of that rate.
        network: The speaker network's file, or "none". By default it is downloaded once.
        model: A model from `recipes/builtin/model.py` for a new archive, not the built-in one.
        channel: The channel to use, from "0", or "mix".
        allow_commands: Run the `wav.scp` lines that end in `|`.
        skip_bad: Go on without unusable audio, and without people who have too little speech.
        jobs: Workers; by default, one for each usable core.

    Raises:
        SidtoolError: For any bad input. The archive is then as it was.
    """
    Strictness().given(false_accept, threshold)
    if sync and data is None:
        raise SidtoolError("--sync needs the corpus that the archive is to match")
    if sync and data is not None:
        refuse_left_out(data)
    read = partial(read_corpus, allow_commands=allow_commands, allow_flat=True)
    flat = data is not None and is_flat(data)
    are_turns = data is not None and is_rttm_file(data)
    if data is not None and are_turns:
        corpus = named_speech(read_turn_corpus(data, audio), speakers or {})
    elif audio or speakers:
        raise SidtoolError("--speaker is for the turns of an RTTM file; give that file first")
    else:
        corpus = [] if data is None else read(data)
    others = [] if background is None else read(background)
    with sole_writer(people), one_blas_thread, ExitStack() as stack:
        version, archive = version_of(people), None
        if version or data is None:
            archive = stack.enter_context(PeopleArchive(people))
            if model is not None:
                raise SidtoolError(f"{people}: it has its model already; leave out --model")
            old = archive.people(network) if corpus or others else archive.stored_people()
        else:
            old = People.nobody(built_in(networks.for_new_work(network, offline=_OFFLINE), model))
        if others and old.heard is None:
            raise SidtoolError(f"{people}: its voices are frozen; leave out --background")
        roster = Roster(old)
        corrections.edit_names(people, roster, remove, rename or {})
        dropped = corrections.remove_background(roster) if remove_background else 0
        if are_turns and not roster.frozen:
            dropped += corrections.drop_superseded(roster, corpus, channel)
        staying = set(roster.labels)
        corpus = Spellings(staying).respelled(corpus)
        intake = Intake(roster, os.fspath(people), channel=channel, skip_bad=skip_bad, jobs=jobs)
        if corpus or others:
            intake.read(corpus + _as_background(others), sync=sync)
        dropped += intake.dropped + sum(
            corrections.drop(people, roster, one, channel) for one in drop
        )
        _label(roster, corpus)
        _require_speech(people, roster, {one.speaker for one in corpus} - staying, skip_bad)
        before = archive.strictness if archive else Strictness()
        strictness, now = before.given(false_accept, threshold), old
        outdated = not archive or archive.format_version < FORMAT_VERSION
        if outdated or roster.is_edited or strictness != before:
            refuse_read_only(people)
            now = enrolled(roster, jobs=jobs)
            if flat and (intake.split or all_one_person(now, {one.speaker for one in corpus})):
                raise SidtoolError(
                    f"{data}: several of its files seem to be of one person, but each would get "
                    "its own name, so nothing was changed; give a folder with a subfolder for "
                    "each person, which may be the folder above it"
                )
            config = config_of(now, strictness)
            with create(people, "models", config, replace_people=True, private=True) as file:
                store_people(file, now)
                if version_of(people) != version:
                    raise SidtoolError(f"{people}: another run changed it meanwhile; run again")
        names = set(now.speakers["id"])
        if flat and names - staying:
            log.info("each file is a person; new are %s", some(sorted(names - staying), 20))
        if gone := sorted(staying - names):
            log.warning("no longer enrolled, as no recording of theirs is left: %s", some(gone, 20))
        return Enrollment(
            speakers=len(names),
            added=len(names - staying),
            removed=len(set(remove)) + len(gone),
            utterances=intake.new,
            frozen=now.heard is None,
            moved=intake.moved,
            dropped=dropped,
            misfiled=tuple(_tell_of(one, now, intake) for one in misfiles(now)),
            doubles=_tell_of_names(now),
            network=bool(now.model.fingerprint),
        )


def _as_background(corpus: Sequence[Utterance]) -> list[Utterance]:
    """The speech of as many voices as are used, under names that say nothing of them."""
    hidden = (replace(one, speaker=BACKGROUND + scrambled(one.speaker)) for one in corpus)
    return [one for voice in list(by_speaker(hidden).values())[:SAMPLE] for one in voice]


def _label(roster: Roster, corpus: Sequence[Utterance]) -> None:
    for name, (first, *_) in by_speaker(corpus).items():
        gender, region = roster.labels.get(name, ("", ""))
        roster.labels[name] = (first.gender or gender, first.region or region)


def _require_speech(path: StrPath, roster: Roster, newcomers: set[str], skip_bad: bool) -> None:
    """Raise for new people who have too little speech, and if nobody would be left."""
    seconds = roster.seconds(newcomers)
    short = sorted(name for name in newcomers if seconds[name] < LEAST_PERSON_SECONDS)
    if not skip_bad:
        raise_all(
            [
                f"speaker {name} has {seconds[name]:.2g} s of speech, but "
                f"{LEAST_PERSON_SECONDS:g} s is the least; give more or leave them out"
                for name in short
            ],
            "--skip-bad goes on without",
        )
    if short:
        log.warning("not enrolled, for too little usable speech: %s", some(short, 20))
        roster.remove(short)
    voices = roster.voices()
    if is_background(voices).all():
        raise SidtoolError(f"{path}: nobody would be enrolled; to remove everyone, delete it")
    if roster.old.model.own_network and len(voices) < FEWEST_VOICES:
        log.warning(
            "too few voices to calibrate your own network (%d of %d), so %s; --background with "
            "other people's speech helps",
            *(len(voices), FEWEST_VOICES),
            "it has no say yet" if len(voices) < 2 else "the false-accept rate is only a guess",
        )


def _tell_of(misfile: Misfile, people: People, intake: Intake) -> str:
    """Warn of a recording, and give its name."""
    (place,) = places_of({n: column[[misfile.row]] for n, column in people.recordings.items()})
    files = (one.utterance.name for one in intake.found if one.place == place)
    name = next(files, f"recording {corrections.handle(place)}")
    log.warning(
        "%s does not sound like the rest of %s%s%s; if it is misfiled, move it and enroll again, "
        "or give --drop %s",
        *(name, people.recordings["speaker"][misfile.row]),
        f", but like {misfile.like}" if misfile.like else "",
        ", and is left out of that voice" if misfile.left_out else "",
        corrections.handle(place),
    )
    return name


def _tell_of_names(people: People) -> tuple[tuple[str, ...], ...]:
    groups = same_people(people)
    for names in groups:
        log.warning(
            "%s sound like one person; if they are, merge their folders or use --rename",
            " and ".join(names) if len(names) == 2 else some(names, 10),
        )
    return groups
