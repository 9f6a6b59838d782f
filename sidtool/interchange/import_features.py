"""Finding another program's features, and pairing them with their speakers."""

import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.batch import Processed
from sidtool.corpus.lists import raise_for_lists
from sidtool.corpus.sources import STDIN
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError, raise_all
from sidtool.files import StrPath
from sidtool.interchange import scripts
from sidtool.interchange.ark import read_ark
from sidtool.interchange.matrices import BadMatrix, Entry
from sidtool.interchange.numpy_files import numpy_entries

FRAME_SECONDS = 0.01  # Nominal: the times only tell which parts of a matrix overlap.


def entries_in(
    path: str,
    table: str | None,
    format: str | None,
    known: Collection[str],
    allow_commands: bool,
    stack: ExitStack,
) -> Iterator[Entry]:
    """The entries of whichever kind of source `path` is."""
    if os.path.isdir(path):
        kaldi, htk = (os.path.join(path, name) for name in ("feats.scp", "htk.scp"))
        if format == "kaldi" or (format is None and os.path.exists(kaldi)):
            return scripts.entries(scripts.read_scp(kaldi, allow_commands=allow_commands))
        if format != "numpy" and os.path.exists(htk):
            return entries_in(htk, "scp", "htk", known, allow_commands, stack)
        if format != "numpy" and (files := scripts.find_files(path, scripts.HTK_SUFFIXES)):
            return scripts.entries(files, htk=True)
        if format != "htk" and (files := scripts.find_files(path, (".npy",))):
            return scripts.entries(files)
        raise SidtoolError(
            f"{path}: no feats.scp, no .npy and no HTK file ({' '.join(scripts.HTK_SUFFIXES)}); "
            "give the scp, the ark, the .npz or a list of the HTK files"
        )
    if format == "htk":
        script = scripts.read_htk_script(path, known, allow_commands=allow_commands)
        return scripts.entries(script, htk=True)
    if table == "scp" or (table is None and path.lower().endswith(".scp")):
        return scripts.entries(scripts.read_scp(path, allow_commands=allow_commands))
    if format == "numpy" or (format is None and path.lower().endswith((".npy", ".npz"))):
        return numpy_entries(path, list(known))
    file = sys.stdin.fileno() if path == STDIN else path
    return read_ark(stack.enter_context(open(file, "rb", closefd=file == path)), path)


def first_usable(entries: Iterator[Entry], path: str) -> tuple[Entry, Iterator[Entry]]:
    """The entry that all the others must be like, and all the entries still."""
    seen = []
    for entry in entries:
        seen.append(entry)
        if entry.matrix.size:
            return entry, chain(seen, entries)
    raise_all([f"{one.origin}: {one.problem}" for one in seen if one.problem])
    raise SidtoolError(f"{path}: holds no features; check the path and --format")


def with_speakers(
    entries: Iterable[Entry],
    speakers: dict[str, Utterance],
    utt2spk: StrPath,
    first: Entry,
    voiced: Callable[[Entry], Array] | None,
) -> Iterator[Processed[Array]]:
    """Each entry with its speaker; then each utterance that had no entry, as a bad one."""
    waiting = dict(speakers)
    problems = []
    for entry in entries:
        if entry.key not in speakers:
            problems.append(f"{entry.origin}: {entry.key!r} is not in {utt2spk}; add it there")
        elif waiting.pop(entry.key, None) is None:
            problems.append(f"{entry.origin}: duplicate key {entry.key!r}; keep one")
        elif entry.matrix.size and _kind_of(entry) != _kind_of(first):
            problems.append(
                f"{entry.origin}: {_kind_of(entry)}, but {first.origin} has {_kind_of(first)}; "
                "import one kind of features at a time"
            )
        else:
            yield _processed(entry, speakers[entry.key], voiced)
    raise_for_lists(problems)
    for one in waiting.values():
        problem = f"{one.origin}: {one.id!r} has no features; compute them or remove the line"
        yield Processed(one, problem=problem)


def _kind_of(entry: Entry) -> str:
    return f"{entry.matrix.shape[1]} dimensions {entry.stored.kind}".strip()


def _processed(
    entry: Entry, utterance: Utterance, voiced: Callable[[Entry], Array] | None
) -> Processed[Array]:
    start = entry.ranges[0].start * FRAME_SECONDS if entry.ranges else 0.0
    end = start + len(entry.matrix) * FRAME_SECONDS
    if entry.ranges:
        utterance = replace(utterance, source=entry.stored.place, start=start, end=end)
    else:
        utterance = replace(utterance, source=entry.origin)
    try:
        if entry.problem or not entry.matrix.size:
            raise BadMatrix(entry.problem or "an empty matrix; compute it again or remove it")
        vectors = entry.matrix if voiced is None else entry.matrix[voiced(entry)]
        if not np.isfinite(vectors).all():
            raise BadMatrix("holds NaN or infinity; compute it again or remove it")
    except BadMatrix as error:
        return Processed(utterance, problem=f"{entry.origin}: {error}")
    return Processed(utterance, vectors, entry.stored.digest, end)


def speech_masks(script: scripts.Script) -> Callable[[Entry], Array]:
    """The function that gives an entry's speech frames as a mask, from `compute-vad`'s output."""
    read = scripts.reader(script)

    def mask(entry: Entry) -> Array:
        if entry.key not in script:
            raise BadMatrix(f"{entry.key!r} is not in the --vad list; add it there")
        decisions = read(entry.key)
        if decisions.problem:
            raise BadMatrix(f"{decisions.origin}: {decisions.problem}")
        if decisions.matrix.size != len(entry.matrix):
            raise BadMatrix(
                f"{len(entry.matrix)} frames, but {decisions.origin} decides on "
                f"{decisions.matrix.size}; run compute-vad on these features"
            )
        if not decisions.matrix.any():
            raise BadMatrix(f"no speech found by {decisions.origin}; remove it")
        keep: Array = decisions.matrix.ravel() != 0
        return keep

    return mask
