"""From Kaldi's, HTK's or NumPy's features, or a list of scores, to an archive."""

import logging
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from sidtool.archive.extraction import write_processed
from sidtool.archive.features import IMPORTED
from sidtool.arguments import public
from sidtool.arrays import Array, runs
from sidtool.corpus.batch import Processed
from sidtool.corpus.datadir import read_speakers
from sidtool.corpus.lists import raise_for_lists
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError, counted, raise_all
from sidtool.features.base import numbered
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.interchange import scripts
from sidtool.interchange.ark import read_ark
from sidtool.interchange.import_scores import import_scores
from sidtool.interchange.matrices import BadMatrix, Entry
from sidtool.interchange.numpy_files import numpy_entries

log = logging.getLogger(__name__)

FORMATS = ("kaldi", "htk", "numpy")
SCORES = "scores"
FRAME_SECONDS = 0.01  # Nominal: the times only tell which parts of a matrix overlap.
PART_BYTES = 1 << 22
STANDARD_INPUT = "-"

_SPECIFIER = re.compile(r"(?:(ark|scp)(?:,[a-z]+)*:)?(.*)", re.DOTALL)  # As in ark,t:feats.txt.
_SCORE_LINE = re.compile(rb"\s*(?:[^\s\0[]+[ \t]+){2}[-+]?\.?[0-9][^\0[]*?(?:[\r\n]|$)")


@public
def import_any(
    source: StrPath,
    output: StrPath,
    *,
    format: str | None = None,
    utt2spk: StrPath | None = None,
    trials: StrPath | None = None,
    **for_features: Any,
) -> None:
    """Import scores, if `format`, `trials` or the first line says so; or else features."""
    if format == SCORES or (format is None and (trials is not None or _is_score_list(source))):
        if unfit := [name for name, value in for_features.items() if value]:
            option = f"--{unfit[0].replace('_', '-')}"
            raise SidtoolError(f"{source}: a list of scores, to which {option} does not apply")
        source = "/dev/stdin" if source == STANDARD_INPUT else source
        import_scores(source, output, trials=trials, utt2spk=utt2spk)
    elif trials is not None:
        raise SidtoolError(f"--trials is for a list of scores, not for --format {format}")
    else:
        import_features(source, output, format=format, utt2spk=utt2spk, **for_features)


def _is_score_list(path: StrPath) -> bool:
    if not os.path.isfile(path) or os.fspath(path).lower().endswith(".scp"):
        return False
    with open(path, "rb") as file:
        return bool(_SCORE_LINE.match(file.read(1 << 14)))


@public
def import_features(
    source: StrPath,
    output: StrPath,
    *,
    format: str | None = None,
    utt2spk: StrPath | None = None,
    vad: StrPath | None = None,
    label: str | None = None,
    allow_commands: bool = False,
    skip_bad: bool = False,
) -> None:
    """Write another program's features as a feature archive.

    `source` is a Kaldi data directory, scp or ark file, a NumPy file, or a folder or list of HTK
    or NumPy files. The speakers come from `utt2spk`, by default the one in or beside `source`.
    `vad` is an scp of Kaldi's voice decisions, which choose the frames to keep. Imports fit one
    another only if they agree in dimension and `label`, which is by default HTK's parameter kind.
    """
    if format not in (None, *FORMATS):
        raise SidtoolError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")
    match = _SPECIFIER.fullmatch(os.fspath(source))
    assert match is not None
    table, path = match.groups()
    if path != STANDARD_INPUT and not os.path.exists(path):
        raise SidtoolError(f"{path}: no such file or folder")
    if os.path.isfile(path) and not os.path.getsize(path):
        raise SidtoolError(f"{path}: empty (0 bytes), so it holds no features or scores")
    folder = path if os.path.isdir(path) else os.path.dirname(path)
    if utt2spk is None:
        utt2spk = os.path.join(folder, "utt2spk")
        if not os.path.exists(utt2spk):
            raise SidtoolError(f"{path}: no utt2spk to say who speaks; give one with --utt2spk")
    refuse_input_as_output(output, [path, utt2spk, vad])
    speakers = read_speakers(utt2spk)
    voiced = None if vad is None else _voiced(scripts.read_scp(vad, allow_commands=allow_commands))
    if vad is None and os.path.exists(unused := os.path.join(folder, "vad.scp")):
        log.warning("every frame is kept, silence too; for speech alone give --vad %s", unused)
    with ExitStack() as stack:
        entries = _entries(path, table, format, speakers, allow_commands, stack)
        first, entries = _first_usable(entries, path)
        dimension = first.matrix.shape[1]
        front_end = {"name": IMPORTED, "dimension": dimension, "label": label or first.stored.kind}
        write_processed(
            output,
            {"front_end": front_end, "data": os.fspath(source), "vad": vad and os.fspath(vad)},
            numbered("f", dimension),
            _in_parts(_matched(entries, speakers, utt2spk, first, voiced)),
            skip_bad=skip_bad,
        )
    people = len({one.speaker for one in speakers.values()})
    sizes = map(counted, (people, len(speakers), dimension), ("speaker", "utterance", "dimension"))
    log.info("%s: %s", path, ", ".join(sizes))


def _entries(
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
            return _entries(htk, "scp", "htk", known, allow_commands, stack)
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
    file = sys.stdin.fileno() if path == STANDARD_INPUT else path
    return read_ark(stack.enter_context(open(file, "rb", closefd=file == path)), path)


def _first_usable(entries: Iterator[Entry], path: str) -> tuple[Entry, Iterator[Entry]]:
    """The entry that all the others must be like, and all the entries still."""
    seen = []
    for entry in entries:
        seen.append(entry)
        if entry.matrix.size:
            return entry, chain(seen, entries)
    raise_all([f"{one.origin}: {one.problem}" for one in seen if one.problem])
    raise SidtoolError(f"{path}: holds no features; check the path and --format")


def _matched(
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
        elif entry.matrix.size and _nature(entry) != _nature(first):
            problems.append(
                f"{entry.origin}: {_nature(entry)}, but {first.origin} has {_nature(first)}; "
                "import one kind of features at a time"
            )
        else:
            yield _visit(entry, speakers[entry.key], voiced)
    raise_for_lists(problems)
    for one in waiting.values():
        problem = f"{one.origin}: {one.id!r} has no features; compute them or remove the line"
        yield Processed(one, problem=problem)


def _nature(entry: Entry) -> str:
    return f"{entry.matrix.shape[1]} dimensions {entry.stored.kind}".strip()


def _visit(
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


def _voiced(script: scripts.Script) -> Callable[[Entry], Array]:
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


def _in_parts(results: Iterable[Processed[Array]]) -> Iterator[list[Processed[Array]]]:
    """Runs of utterances that are worth one write."""
    return runs(results, lambda one: 0 if one.result is None else one.result.nbytes, PART_BYTES)
