"""From a feature archive to a folder that Kaldi or HTK reads."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sidtool.archive.features import IMPORTED, FeatureArchive
from sidtool.archive.utterance_selection import Selection
from sidtool.arrays import Array
from sidtool.corpus.datadir_lists import Tables, kaldi_ids, list_texts, speaker_tables
from sidtool.corpus.lists import NOT_IN_NAMES
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError, some
from sidtool.files import StrPath, atomic_folder
from sidtool.interchange import ark, htk

log = logging.getLogger(__name__)

FEATURE_FORMATS = ("kaldi", "kaldi-text", "htk")
READ_VECTORS = 1 << 16
USUAL_SHIFT_MS = 10.0  # For vectors that are not frames, since HTK's header needs a period.
MAX_STEM = 100
VECTOR_FRONT_ENDS = (IMPORTED, "embedding")  # Kaldi keeps such features as vectors.


def export_features(
    features: StrPath, output: StrPath, *, format: str, subset: StrPath | None
) -> None:
    """Write the new folder `output`: the matrices, the list of them, and who speaks in each."""
    place = Path(output).resolve()  # Lists hold absolute paths, as Kaldi's own do.
    if NOT_IN_NAMES.search(str(place)):
        raise SidtoolError(f"{str(place)!r}: a list cannot hold this folder's name; choose another")
    with FeatureArchive(features) as archive, atomic_folder(output) as draft:
        chosen = Selection.of(archive, subset, by="id")
        if skipped := [chosen.ids[i] for i in np.flatnonzero(chosen.frames == 0).tolist()]:
            if len(skipped) == len(chosen):
                raise SidtoolError(f"{features}: every utterance to export was skipped as bad")
            log.warning("%d left out, having been skipped as bad: %s", len(skipped), some(skipped))
            chosen = chosen.take(np.flatnonzero(chosen.frames).tolist())
        table = chosen.labels("speaker", "gender", "region")
        utterances = [
            Utterance(name, speaker, "", gender=gender, region=region)
            for name, speaker, gender, region, _ in zip(*table.values(), strict=True)
        ]
        keys = kaldi_ids(utterances)
        chosen = chosen.take(sorted(range(len(chosen)), key=lambda i: keys[chosen.ids[i]]))
        matrices = (
            (keys[chosen.ids[i]], speech[0])
            for run in chosen.tasks(READ_VECTORS)
            for i, speech in zip(run, chosen.read(run), strict=True)
        )
        front_end = archive.config["front_end"]
        if format == "htk":
            lists = _write_htk(matrices, draft, place, front_end.get("shift_ms", USUAL_SHIFT_MS))
        else:
            if front_end["name"] in VECTOR_FRONT_ENDS and archive.counts.max() == 1:
                matrices = ((key, matrix[0]) for key, matrix in matrices)
            lists = _write_ark(matrices, draft, place, text=format == "kaldi-text")
        frames = zip(chosen.ids, chosen.frames, strict=True)
        lists["utt2num_frames"] = {keys[name]: str(count) for name, count in frames}
        lists |= speaker_tables(utterances, keys)
        for name, text in list_texts(lists).items():
            (draft / name).write_text(text, encoding="utf-8")


def _write_ark(
    matrices: Iterable[tuple[str, Array]], draft: Path, place: Path, *, text: bool
) -> Tables:
    locations = {}
    with open(draft / "feats.ark", "wb") as file:
        for key, matrix in matrices:
            file.write(f"{key} ".encode())
            locations[key] = f"{place / 'feats.ark'}:{file.tell()}"
            file.write(ark.encode(matrix, text=text))
    return {"feats.scp": locations}


def _write_htk(
    matrices: Iterable[tuple[str, Array]], draft: Path, place: Path, shift_ms: float
) -> Tables:
    """A file for each utterance, named as like its id as is safe on any file system."""
    locations: dict[str, str] = {}
    taken: set[str] = set()
    for key, matrix in matrices:
        stem = re.sub(r"^[.-]|[^A-Za-z0-9_.-]", "_", key)[:MAX_STEM]
        if stem.lower() in taken:
            stem += f"~{len(taken)}"
        taken.add(stem.lower())
        (draft / f"{stem}.htk").write_bytes(htk.encode(matrix, shift_ms=shift_ms))
        locations[key] = str(place / f"{stem}.htk")
    quoted = (f'"{path}"\n' if " " in path else f"{path}\n" for path in locations.values())
    (draft / "files.list").write_text("".join(quoted), encoding="utf-8")
    return {"htk.scp": locations}
