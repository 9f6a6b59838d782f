"""`identify` and `enroll` with 100,000 people.

All but the first few hundred are generated, as mixtures of real people's models. So this shows
time and memory only, never accuracy.
"""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.measure import sidtool
from sidtool.archive.base import create
from sidtool.archive.models import store_models
from sidtool.archive.people import PeopleArchive, store_people
from sidtool.arrays import blocks
from sidtool.corpus.datadir import write_datadirs
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import by_speaker
from sidtool.models.base import Bank
from sidtool.report.markdown import table
from sidtool.steps import enroll
from sidtool.tables import concatenate, take, text

PEOPLE = 100_000
REAL = 200
FILES_EACH = 8
BLOCK = 2000


def people(data: Path, work: Path) -> None:
    """One sentence identified, and one person added, beside a plain copy of the archive."""
    speakers = list(by_speaker(read_corpus(data / "enroll")).values())
    real = [one for own in speakers[:REAL] for one in own]
    write_datadirs({work / "real": real, work / "new": speakers[REAL]})
    with patch.object(enroll, "MOST_REFITTED", 0):  # Frozen, as so large an archive would be.
        enroll.enroll(work / "real", work / "real.h5")
    archive = work / "people.h5"
    _generate(work / "real.h5", archive)
    sentence = read_corpus(data / "test")[0].source
    costs = {"identify, one sentence": sidtool("identify", archive, sentence, repeats=3)}
    start = time.perf_counter()
    with open(shutil.copy(archive, work / "copy.h5"), "rb") as copy:
        os.fsync(copy.fileno())  # As `enroll` does before it replaces the archive.
    copying = time.perf_counter() - start
    (work / "copy.h5").unlink()
    costs["enroll, one more person"] = sidtool("enroll", work / "new", archive)
    table(
        f"{PEOPLE:,} generated people ({archive.stat().st_size / 1e9:.1f} GB)",
        ["command", "s", "MB"],
        [
            *([name, cost.seconds, cost.megabytes] for name, cost in costs.items()),
            ["copying the archive", copying, ""],
        ],
    )


def _generate(source: Path, target: Path) -> None:
    random = np.random.default_rng(0)
    with PeopleArchive(source) as real, create(target, "models", real.config) as file:
        bank, extra = real.bank.take(np.arange(REAL)), PEOPLE - REAL
        names = text(f"generated{number:06}" for number in range(extra))
        speakers = take(real.speakers, np.zeros(extra, int)) | {"id": names}
        sources = take(real.sources, np.zeros(extra * FILES_EACH, int)) | {
            "speaker": np.repeat(names, FILES_EACH),
            "audio": text(f"{number:032x}" for number in range(extra * FILES_EACH)),
        }

        def banks() -> Iterator[Bank]:
            yield bank
            for block in blocks(extra, BLOCK):
                one, other = map(bank.take, random.integers(REAL, size=(2, len(names[block]))))
                for name in one.arrays:
                    if (rows := one.read(name)).ndim > 1:
                        rows[:, ::2] = other.read(name)[:, ::2]
                yield one

        store_models(
            file,
            columns=real.columns,
            shared=real.shared,
            speakers=concatenate([real.speakers, speakers]),
            sources=concatenate([real.sources, sources]),
            banks=banks(),
        )
        store_people(file, real.thresholds)
