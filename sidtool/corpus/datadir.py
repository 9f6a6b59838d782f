"""Kaldi data directories: reading their lists, checking them against each other, writing them."""

import hashlib
import logging
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from sidtool.corpus.commands import refusal
from sidtool.corpus.datadir_lists import CHANNELS, LISTS, SOME_GENDERS, datadir_texts, original_ids
from sidtool.corpus.lists import Listing, from_key, raise_for_lists, read_table
from sidtool.corpus.utterance import Command, Utterance
from sidtool.errors import SidtoolError, some
from sidtool.files import StrPath, atomic_file, atomic_folder, refuse_full_folder

log = logging.getLogger(__name__)

GENDERS = {"m": "m", "male": "m", "f": "f", "female": "f"}
MARKER = ".written-by-sidtool"  # Holds the digest of each list that may be written over.

_Piece = tuple[str, float, float | None, str, str | None]  # Source, start, end, origin, channel.


def is_datadir(folder: str) -> bool:
    """Whether `folder` is meant as a Kaldi data directory, complete or not."""
    return any(os.path.lexists(os.path.join(folder, name)) for name in ("wav.scp", "utt2spk"))


def read_datadir(
    folder: str, problems: list[str], *, allow_commands: bool, labelled: bool = True
) -> list[Utterance]:
    """The utterances that are fully described. Everything wrong is added to `problems`.

    Unless `labelled`, `utt2spk` may be absent, and each utterance is then its own speaker.
    """
    labelled = labelled or os.path.exists(os.path.join(folder, "utt2spk"))
    for name in ("wav.scp", "utt2spk")[: 1 + labelled]:
        if not os.path.exists(os.path.join(folder, name)):
            raise SidtoolError(f"{folder}: no {name}; a data directory needs wav.scp and utt2spk")
    recordings = read_table(os.path.join(folder, "wav.scp"), "recording path...", problems)
    owners = _optional(folder, "utt2spk", "utterance speaker", problems) or Listing()
    segments = _optional(folder, "segments", "utterance recording start end [channel]", problems)
    audio = (recordings, "wav.scp") if segments is None else (segments, "segments")
    if not labelled:
        owners.update((key, ([key], origin)) for key, (_, origin) in audio[0].items())
    if len(owners.unread) <= len(owners) and len(audio[0].unread) <= len(audio[0]):
        # Or else one list is mostly in the wrong form, and has been told so line by line.
        problems += _unmatched(*audio, owners, "utt2spk") + _unmatched(owners, "utt2spk", *audio)
        _check_spk2utt(folder, owners, problems)
    sources = _sources(recordings, problems, allow_commands)
    if segments is None:
        pieces: dict[str, _Piece] = {
            key: (source, 0.0, None, recordings[key][1], None) for key, source in sources.items()
        }
    else:
        channels = _optional(folder, CHANNELS, "utterance channel", problems) or Listing()
        pieces = _segments(segments, channels, recordings, sources, problems)
    return _labelled(folder, owners, pieces, problems)


def read_unlabelled(folder: str, *, allow_commands: bool = False) -> list[Utterance]:
    """The utterances of `wav.scp` and any `segments`, for when the speakers are the question."""
    problems: list[str] = []
    utterances = read_datadir(folder, problems, allow_commands=allow_commands, labelled=False)
    raise_for_lists(problems)
    return utterances


def read_speakers(utt2spk: StrPath) -> dict[str, Utterance]:
    """Utterances by key, with the labels in `utt2spk` and the lists beside it, and no source."""
    problems: list[str] = []
    owners = read_table(utt2spk, "utterance speaker", problems)
    raise_for_lists(problems)
    pieces = {key: ("", 0.0, None, origin, None) for key, (_, origin) in owners.items()}
    utterances = _labelled(os.path.dirname(utt2spk), owners, pieces, problems)
    raise_for_lists(problems)
    return dict(zip(pieces, utterances, strict=True))


def _labelled(
    folder: str, owners: Listing, pieces: Mapping[str, _Piece], problems: list[str]
) -> list[Utterance]:
    """The `pieces` that have an owner, with that speaker's labels."""
    speakers = {key: who for key, ((who,), _) in owners.items()}
    names = {who: from_key(who) for who in set(speakers.values())}
    genders, regions = read_labels(folder, set(names), problems)
    labels = {who: (genders.get(who, ""), regions.get(who, "")) for who in names}
    ids = original_ids(speakers)
    return [
        Utterance(ids[key], names[who], source, start, end, *labels[who], origin, channel)
        for key, (source, start, end, origin, channel) in pieces.items()
        if (who := speakers.get(key))
    ]


def read_labels(
    folder: str, speakers: set[str], problems: list[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Genders and regions by speaker, from `spk2gender` and `spk2region` where they exist."""
    genders = _optional(folder, "spk2gender", "speaker gender", problems) or Listing()
    problems += [
        f"{origin}: speaker {key!r} has no utterances; correct the name or remove the line"
        for key, (_, origin) in genders.items()
        if key not in speakers
    ]
    genders = genders or _optional(folder, SOME_GENDERS, "speaker gender", problems) or Listing()
    regions = _optional(folder, "spk2region", "speaker region...", problems) or Listing()
    # Kaldi's tools do not know this list, so they leave in it the speakers that they remove.
    if (stale := sorted(regions.keys() - speakers)) and speakers - regions.keys():
        log.warning("%s: no such speakers: %s", os.path.join(folder, "spk2region"), some(stale))
    problems += [
        f"{origin}: unknown gender {gender!r}; write m or f, or remove the line"
        for (gender,), origin in genders.values()
        if gender.lower() not in GENDERS
    ]
    return (
        {key: GENDERS.get(fields[0].lower(), "") for key, (fields, _) in genders.items()},
        {key: " ".join(fields[0].split()) for key, (fields, _) in regions.items()},
    )


def _optional(folder: str, name: str, form: str, problems: list[str]) -> Listing | None:
    path = os.path.join(folder, name)
    return read_table(path, form, problems) if os.path.lexists(path) else None


def _unmatched(table: Listing, name: str, other: Listing, other_name: str) -> list[str]:
    if table and not other:
        (_, origin), *_ = table.values()
        return [
            f"{origin}: {other_name} is empty, but should list these utterances; write it again"
        ]
    return [
        f"{origin}: utterance {key!r} is not in {other_name}; add it there or remove it from {name}"
        for key, (_, origin) in table.items()
        if other.lacks(key)
    ]


def _check_spk2utt(folder: str, owners: Listing, problems: list[str]) -> None:
    speakers = _optional(folder, "spk2utt", "speaker utterances...", problems)
    if speakers is None or speakers.unread:
        return
    listed = Listing()
    for speaker, ((keys,), origin) in speakers.items():
        for key in keys.split():
            if key in listed:
                problems.append(f"{origin}: duplicate utterance {key!r}; keep one")
            elif key in owners and owners[key][0][0] != speaker:
                (owner,), place = owners[key]
                problems.append(
                    f"{origin}: {key!r} belongs to {speaker!r} here but to {owner!r} at {place}; "
                    "correct one of them"
                )
            listed[key] = [], origin
    problems += _unmatched(listed, "spk2utt", owners, "utt2spk")
    problems += _unmatched(owners, "utt2spk", listed, "spk2utt")


def _sources(recordings: Listing, problems: list[str], allow_commands: bool) -> dict[str, str]:
    sources: dict[str, str] = {}
    refused = []
    for key, ((text,), origin) in recordings.items():
        if not text.endswith("|"):
            sources[key] = text
        elif allow_commands:
            sources[key] = Command(text)
        else:
            refused.append(origin)
    problems += refusal(refused)
    return sources


def _segments(
    segments: Listing,
    channels: Listing,
    recordings: Listing,
    sources: dict[str, str],
    problems: list[str],
) -> dict[str, _Piece]:
    pieces: dict[str, _Piece] = {}
    for key, ((recording, first, last, *fifth), origin) in segments.items():
        channel, place = (fifth, origin) if fifth else channels.get(key, ([], origin))
        try:
            start, end = float(first), float(last)
        except ValueError:
            start = end = math.nan
        if not (0 <= start < end < math.inf or (0 <= start < math.inf and end == -1)):
            problems.append(
                f"{origin}: {first} to {last} is not a time range; give seconds such as 0.5 3.25, "
                "with start < end, or end -1 for the end of the recording"
            )
        elif channel and not (channel[0].isascii() and channel[0].isdecimal()):
            problems.append(f"{place}: {channel[0]!r} is no channel; give a number from 0")
        elif recordings.lacks(recording):
            problems.append(f"{origin}: recording {recording!r} is not in wav.scp; add it there")
        elif recording in sources:
            stop = None if end == -1 else end
            pieces[key] = sources[recording], start, stop, origin, next(iter(channel), None)
    return pieces


def refuse_output_among_speakers(out: StrPath, corpora: Iterable[StrPath]) -> None:
    """Raise if `out` is inside a folder per speaker, where it would pass for a speaker's."""
    for corpus in corpora:
        inside = Path(corpus).resolve() in Path(out).resolve().parents
        if inside and not is_datadir(os.fspath(corpus)):
            raise SidtoolError(f"{out}: inside the corpus {corpus}; choose a place outside it")


def write_datadirs(corpora: Mapping[Path, Sequence[Utterance]], *, maker: str = "") -> None:
    """Write each corpus as a data directory; nothing is replaced until all are written out.

    A directory that the same `maker` wrote gets new lists, unless a user has added or edited one,
    and keeps its other files. Any other must be absent or empty.
    """
    stale: list[Path] = []
    with ExitStack() as stack:
        for folder, utterances in corpora.items():
            if not (folder / MARKER).exists():
                fill_datadir(stack.enter_context(atomic_folder(folder)), utterances, maker=maker)
                continue
            known = (folder / MARKER).read_bytes()
            _refuse_others_lists(folder, known, maker)
            texts = datadir_texts(utterances)
            stale += [folder / name for name in LISTS if name not in texts]
            for name, text in texts.items():
                stack.enter_context(atomic_file(folder / name)).write_text(text, encoding="utf-8")
            digests = (_digest(text.encode(), maker) for text in texts.values())
            if fresh := b"".join(digest for digest in digests if digest not in known):
                # Replaced first and only ever extended, so it fits whatever a kill leaves.
                stack.enter_context(atomic_file(folder / MARKER)).write_bytes(known + fresh)
    for path in stale:
        path.unlink(missing_ok=True)


def refuse_to_replace(folder: Path, *, maker: str) -> None:
    """Raise now if `write_datadirs` would refuse `folder`, before long work is done for it."""
    if (folder / MARKER).exists():
        _refuse_others_lists(folder, (folder / MARKER).read_bytes(), maker)
    else:
        refuse_full_folder(folder)


def fill_datadir(draft: StrPath, utterances: Sequence[Utterance], *, maker: str = "") -> None:
    """Write the lists of `utterances` into a new folder that nobody is reading yet."""
    texts = datadir_texts(utterances)
    for name, text in texts.items():
        Path(draft, name).write_text(text, encoding="utf-8")
    Path(draft, MARKER).write_bytes(
        b"".join(_digest(text.encode(), maker) for text in texts.values())
    )


def _refuse_others_lists(folder: Path, known: bytes, maker: str) -> None:
    present = {name: (folder / name).read_bytes() for name in LISTS if (folder / name).exists()}
    if others := [name for name, text in present.items() if _digest(text, maker) not in known]:
        raise SidtoolError(
            f"{folder}: replacing it would lose {', '.join(others)}, which you or another command "
            "wrote; remove the folder, or give another as the last argument"
        )


def _digest(content: bytes, maker: str) -> bytes:
    return f"{hashlib.sha256(maker.encode() + content).hexdigest()}\n".encode()
