"""Growth of time and memory with the population and with the length of a recording.

The large inputs are generated from the corpus, so they show speed only, never accuracy.
"""

from pathlib import Path

import numpy as np
import soundfile

from benchmarks.measure import Cost, sidtool
from sidtool.corpus.audio import read_audio
from sidtool.corpus.datadir import write_datadirs
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Utterance, by_speaker
from sidtool.parallel import ordered_map
from sidtool.report.markdown import table

RATE = 8000
POPULATIONS = (630, 6300)
TESTED = 315  # Speakers in the exact search, whose work then grows only as the population.
HOURS = (0.3, 3.0)


def populations(data: Path, work: Path) -> None:
    """The chain on 630 and on 6,300 speakers."""
    speakers = _generate(data, work / "crowd", max(POPULATIONS))
    costs: dict[str, list[Cost]] = {}
    for count in POPULATIONS:
        folder = work / str(count)
        parts = {
            "all": [one for own in speakers[:count] for one in own],
            "enroll": [one for own in speakers[:count] for one in own[:8]],
            "test": [one for own in speakers[:count] for one in own[8:]],
            "few": [one for own in speakers[:TESTED] for one in own[8:]],
        }
        write_datadirs({folder / name: part for name, part in parts.items()})
        feats, models, scores, people = (folder / f"{name}.h5" for name in "fmsp")
        few, test = ["--subset", folder / "few"], ["--subset", folder / "test"]
        commands: dict[str, list[object]] = {
            "extract (work × 10)": ["extract", folder / "all", feats],
            "train (× 10)": ["train", "--subset", folder / "enroll", feats, models],
            f"score, {2 * TESTED} trials (× 10)": ["score", *few, models, feats, scores],
            "score --prune, all trials (× 100)": ["score", "--prune", *test, models, feats, scores],
            "enroll (× 10)": ["enroll", "--network", "none", folder / "enroll", people],
            "score those people, all trials (× 100)": ["score", people, folder / "test", scores],
            "rescore that (× 100)": ["rescore", scores, models, feats, folder / "r.h5"],
            "evaluate both (× 100)": ["evaluate", scores, folder / "r.h5"],
        }
        for name, command in commands.items():
            costs.setdefault(name, []).append(sidtool(*command))
    _growth("Generated populations", [f"{count:,} speakers" for count in POPULATIONS], costs)


def recordings(data: Path, work: Path) -> None:
    """Extraction from one long recording."""
    speech = np.concatenate(
        [read_audio(u.source, rate=RATE).samples[:] for u in read_corpus(data / "test")[:100]]
    )
    costs = []
    for hours in HOURS:
        folder = work / f"{hours}h"
        (folder / "someone").mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(folder / "someone/long.wav", "w", RATE, 1, "ULAW") as file:
            for start in range(0, total := int(hours * 3600 * RATE), len(speech)):
                file.write(speech[: total - start])
        costs.append(sidtool("extract", folder, work / "long.h5"))
    _growth("One recording", [f"{hours:g} h" for hours in HOURS], {"extract (work × 10)": costs})


def _growth(title: str, sizes: list[str], costs: dict[str, list[Cost]]) -> None:
    table(
        title,
        ["", *(f"{size}, s" for size in sizes), "ratio", *(f"{size}, MB" for size in sizes)],
        [
            [
                name,
                small.seconds,
                large.seconds,
                large.seconds / small.seconds,
                small.megabytes,
                large.megabytes,
            ]
            for name, (small, large) in costs.items()
        ],
    )


def _generate(data: Path, folder: Path, count: int) -> list[list[Utterance]]:
    """`count` speakers, each a real one's ten sentences through a random filter, in one file."""
    real = list(by_speaker(read_corpus(data / "all")).values())
    folder.mkdir(parents=True, exist_ok=True)

    def make(number: int) -> list[Utterance]:
        sentences = [
            read_audio(one.source, rate=RATE).samples[:] for one in real[number % len(real)]
        ]
        response = np.append(1, np.random.default_rng(number).normal(0, 0.2, 7)).astype(np.float32)
        samples = np.convolve(np.concatenate(sentences), response)
        name, path = f"s{number:05}", folder / f"{number}.wav"
        soundfile.write(path, 0.9 * samples / np.abs(samples).max(), RATE, "ULAW")
        edges = (np.cumsum([0, *map(len, sentences)]) / RATE).tolist()
        return [
            Utterance(f"{name}_{i}", name, str(path), edges[i], edges[i + 1])
            for i in range(len(sentences))
        ]

    return list(ordered_map(make, range(count), label="generate"))
