"""Writing audio: WAV files, and whole folders of them that a second run may replace."""

import os
import shutil
import wave
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from sidtool.arrays import Rows, blocks
from sidtool.corpus.formats.part import BLOCK_SAMPLES
from sidtool.errors import SidtoolError, some
from sidtool.files import StrPath, atomic_folder

MANIFEST = ".generated-by-sidtool"  # Names each file that may be replaced.


def write_wav(path: StrPath, samples: Rows, rate: int) -> None:
    """Write mono samples, with full scale at 1, as 16-bit PCM: the one WAV that Kaldi reads."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, rate, len(samples), "NONE", ""))
        for span in blocks(len(samples), BLOCK_SAMPLES):
            values = np.rint(samples[span] * 32768).clip(-32768, 32767)
            sound.writeframesraw(values.astype(np.int16).tobytes())


@contextmanager
def generated_folder(target: StrPath, inputs: Iterable[StrPath] = ()) -> Iterator[Path]:
    """Give a folder to fill; it becomes `target` on success.

    `target` must be absent, empty, or an earlier such folder that has gained no file and holds
    none of `inputs`.
    """
    path = Path(target).resolve()
    replacing = (path / MANIFEST).exists()
    new, old = (path.with_name(f".{path.name[:50]}.sidtool-{age}") for age in ("new", "old"))
    if replacing:
        if any(Path(each).resolve().is_relative_to(path) for each in inputs):
            raise SidtoolError(f"{target}: the output holds the input; choose another name")
        _refuse_added_files(path)
        for left_by_a_kill in (new, old):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with atomic_folder(new if replacing else target) as draft:
        yield draft
        (draft / MANIFEST).write_text("".join(f"{name}\n" for name in _files(draft)), "utf-8")
        if replacing:
            _refuse_added_files(path)
    if replacing:
        path.rename(old)
        new.rename(path)
        shutil.rmtree(old)


def _refuse_added_files(folder: Path) -> None:
    own = {MANIFEST, *(folder / MANIFEST).read_text("utf-8").splitlines()}
    if added := [name for name in _files(folder) if name not in own]:
        raise SidtoolError(
            f"{folder}: replacing it would lose {some(added)}; move them or choose another name"
        )


def _files(folder: Path) -> list[str]:
    skip = len(str(folder)) + 1
    return sorted(
        os.path.join(parent, name)[skip:]
        for parent, _, names in os.walk(folder)
        for name in names
        if name != ".DS_Store"
    )
