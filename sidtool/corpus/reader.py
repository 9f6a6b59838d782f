"""Where every command gets its corpus: a Kaldi data directory or a folder per speaker."""

import logging
import os
from collections import Counter
from collections.abc import Iterable
from operator import attrgetter

from sidtool.corpus.datadir import is_datadir, read_datadir
from sidtool.corpus.folders import audio_under, read_folders
from sidtool.corpus.lists import raise_for_lists
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError, counted, raise_all
from sidtool.files import StrPath

log = logging.getLogger(__name__)

Paths = StrPath | Iterable[StrPath]


def read_corpus(
    path: StrPath, *, allow_commands: bool = False, allow_flat: bool = False
) -> list[Utterance]:
    """The utterances at `path`, sorted by id and never none. No audio is decoded.

    With `allow_flat`, a folder may have a file for each speaker. That is not the default, since
    one speaker's own folder looks the same, and a step that trains on it would split that speaker.
    """
    utterances, problems = scan_corpus(path, allow_commands=allow_commands, allow_flat=allow_flat)
    raise_for_lists(problems)
    return utterances


def scan_corpus(
    path: StrPath,
    *,
    allow_commands: bool = False,
    allow_flat: bool = False,
    passed_over: Counter[str] | None = None,
) -> tuple[list[Utterance], list[str]]:
    """The utterances that can be made out, and a message for each problem of the lists.

    The files of a folder per speaker that are not audio are counted in `passed_over`.
    """
    folder = os.fspath(path)
    if not os.path.isdir(folder):
        cause = "not a folder" if os.path.exists(folder) else "no such folder"
        raise SidtoolError(
            f"{folder}: {cause}; give a Kaldi data directory or a folder with one subfolder "
            "per speaker"
        )
    problems: list[str] = []
    if is_datadir(folder):
        utterances = read_datadir(folder, problems, allow_commands=allow_commands)
    else:
        utterances = read_folders(folder, problems, passed_over, allow_flat=allow_flat)
    if not utterances and not problems:
        raise SidtoolError(
            f"{folder}: no audio found, the corpus is empty; list audio in wav.scp and utt2spk, "
            "or put it in one subfolder per speaker"
        )
    if not problems:
        log.info("%s: %s", folder, describe(utterances))
    return sorted(utterances, key=attrgetter("id")), problems


def describe(utterances: list[Utterance]) -> str:
    """How many speakers, files and (if they are not the files) utterances there are."""
    counts = {
        "speaker": len({each.speaker for each in utterances}),
        "file": len({each.source for each in utterances}),
    }
    if counts["file"] != len(utterances):
        counts["utterance"] = len(utterances)
    return ", ".join(counted(count, noun) for noun, count in counts.items())


def each_path(given: Iterable[Paths]) -> list[StrPath]:
    """The paths among arguments that are each a path or a list of them."""
    return [p for one in given for p in ([one] if isinstance(one, str | os.PathLike) else one)]


def find_audio(paths: Iterable[StrPath]) -> list[str]:
    """Each file given and the audio under each folder given, once each and in the order given."""
    found: list[str] = []
    problems = []
    for path in (os.fspath(each) for each in paths):
        if not os.path.isdir(path):
            found.append(path)  # If it is missing, that is reported with the other bad files.
        elif inside := audio_under(path):
            found += inside
        else:
            problems.append(f"{path}: no audio found; give audio files, or folders that hold some")
    raise_all(problems)
    return list(dict.fromkeys(found))
