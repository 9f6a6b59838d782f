"""From Kaldi's, HTK's or NumPy's features, or a list of scores, to an archive."""

import logging
import os
import re
from contextlib import ExitStack
from typing import Any

from sidtool.archive.extraction import write_processed
from sidtool.archive.features import IMPORTED
from sidtool.arguments import public
from sidtool.arrays import runs
from sidtool.corpus.datadir import read_speakers
from sidtool.corpus.sources import STDIN
from sidtool.errors import SidtoolError, counted
from sidtool.features.base import numbered
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.interchange import scripts
from sidtool.interchange.import_features import (
    entries_in,
    first_usable,
    speech_masks,
    with_speakers,
)
from sidtool.interchange.import_scores import import_scores

log = logging.getLogger(__name__)

FORMATS = ("kaldi", "htk", "numpy")
SCORES = "scores"
WRITE_BYTES = 1 << 22  # Gathered for one write, since many small ones are slow.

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
        source = "/dev/stdin" if source == STDIN else source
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
    if path != STDIN and not os.path.exists(path):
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
    voiced = (
        None if vad is None else speech_masks(scripts.read_scp(vad, allow_commands=allow_commands))
    )
    if vad is None and os.path.exists(unused := os.path.join(folder, "vad.scp")):
        log.warning("every frame is kept, silence too; for speech alone give --vad %s", unused)
    with ExitStack() as stack:
        entries = entries_in(path, table, format, speakers, allow_commands, stack)
        first, entries = first_usable(entries, path)
        dimension = first.matrix.shape[1]
        front_end = {"name": IMPORTED, "dimension": dimension, "label": label or first.stored.kind}
        matched = with_speakers(entries, speakers, utt2spk, first, voiced)
        write_processed(
            output,
            {"front_end": front_end, "data": os.fspath(source), "vad": vad and os.fspath(vad)},
            numbered("f", dimension),
            runs(matched, lambda one: 0 if one.result is None else one.result.nbytes, WRITE_BYTES),
            skip_bad=skip_bad,
        )
    people = len({one.speaker for one in speakers.values()})
    sizes = map(counted, (people, len(speakers), dimension), ("speaker", "utterance", "dimension"))
    log.info("%s: %s", path, ", ".join(sizes))
