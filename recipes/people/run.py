"""The figures of docs/identify.md, as Markdown: run.py [--only NAME,...] CORPORA.

CORPORA holds phone420 and chapters48 (see data/README.md). All of it takes some ten minutes.
"""

import argparse
import logging
import random
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import mean

from sidtool.corpus.datadir import write_datadirs
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Utterance, by_speaker
from sidtool.features.pfs import Pfs
from sidtool.features.stack import Stack
from sidtool.models.base import BackEnd
from sidtool.models.fusion import ISV_MEMBERS, Fusion
from sidtool.models.isv import Isv
from sidtool.models.map import Map
from sidtool.report.markdown import head, row
from sidtool.steps.enroll import enroll
from sidtool.steps.evaluate import evaluate
from sidtool.steps.extract import extract
from sidtool.steps.identify import identify
from sidtool.steps.prepare import prepare_ntimit
from sidtool.steps.score import score
from sidtool.steps.train import train

MEL_COLUMNS = [name for name in Stack().columns() if name.startswith(("level", "mel"))]


@dataclass(frozen=True)
class Corpus:
    name: str
    enrollment: dict[str, list[Utterance]]
    test: dict[str, list[Utterance]]

    @classmethod
    def at(cls, name: str, folder: Path) -> "Corpus":
        return cls(name, *(by_speaker(read_corpus(folder / part)) for part in ("enroll", "test")))

    def draw(self, speakers: int, seed: int = 0) -> list[str]:
        return random.Random(seed).sample(sorted(self.enrollment), speakers)


class Lab:
    """Runs sidtool's steps on chosen speakers, with every file under `work`."""

    def __init__(self, corpora: Path, work: Path) -> None:
        self.paths = (work / str(number) for number in count())
        prepare_ntimit(corpora / "phone420", work / "phone420")
        self.phone = Corpus.at("phone420", work / "phone420")
        self.chapters = Corpus.at("chapters48", corpora / "chapters48")
        self.everyone: dict[str, Path] = {}

    def data(
        self, part: dict[str, list[Utterance]], names: Iterable[str], files: int | None = None
    ) -> Path:
        folder = next(self.paths)
        write_datadirs({folder: [one for name in names for one in part[name][:files]]})
        return folder

    def enrolled(self, corpus: Corpus, *groups: Sequence[str], files: int | None = None) -> Path:
        """An archive to which `groups` of speakers were added one after another."""
        people = next(self.paths)
        for names in groups:
            enroll(self.data(corpus.enrollment, names, files), people)
        return people

    def all_enrolled(self, corpus: Corpus) -> Path:
        if corpus.name not in self.everyone:
            self.everyone[corpus.name] = self.enrolled(corpus, list(corpus.enrollment))
        return self.everyone[corpus.name]

    def scored(self, models: Path, test: Path, *, pool: bool = False) -> float:
        score(models, test, scores := next(self.paths), pool=pool)
        return float(evaluate(scores)["systems"][0]["accuracy"])

    def pfs_gmm(self, corpus: Corpus, names: Sequence[str], files: int | None) -> float:
        extract(self.data(corpus.enrollment, names, files), features := next(self.paths), Pfs())
        train(features, models := next(self.paths))
        return self.scored(models, self.data(corpus.test, names))


def named(people: Path, corpus: Corpus, names: Iterable[str], closed: bool) -> tuple[float, float]:
    """The percentages of these speakers' test sentences that get their own name, and any name."""
    tests = [one for name in names for one in corpus.test[name]]
    answers = identify(people, *(one.source for one in tests), closed_set=closed)
    right = mean(answer.speaker == one.speaker for answer, one in zip(answers, tests, strict=True))
    return 100.0 * right, 100.0 * mean(answer.speaker is not None for answer in answers)


def accuracy(lab: Lab) -> None:
    head("Closed set, % correct", "Corpus", "Single", "Pooled")
    for corpus in (lab.phone, lab.chapters):
        people = lab.all_enrolled(corpus)
        pooled = lab.scored(people, lab.data(corpus.test, corpus.test), pool=True)
        row(corpus.name, named(people, corpus, corpus.test, True)[0], pooled)


def small(lab: Lab) -> None:
    head("Small populations, % correct", "Speakers", "Files each", "Draws", "`enroll`", "PFS-GMM")
    for files in (8, 1):
        for speakers, draws in ((2, 20), (5, 10), (10, 5), (50, 2)):
            groups = [lab.phone.draw(speakers, seed) for seed in range(draws)]
            ours = mean(
                named(lab.enrolled(lab.phone, names, files=files), lab.phone, names, True)[0]
                for names in groups
            )
            row(
                speakers, files, draws, ours, mean(lab.pfs_gmm(lab.phone, n, files) for n in groups)
            )


def strangers(lab: Lab) -> None:
    columns = ("Draws", "Enrolled named rightly", "Strangers named", "Strangers named, worst draw")
    head("Default threshold, % of sentences", "Corpus", "Enrolled + strangers", *columns)
    for corpus, known, others, draws in (
        (lab.phone, 320, 100, 2),
        (lab.phone, 10, 100, 8),
        (lab.phone, 3, 100, 8),
        (lab.chapters, 30, 18, 4),
    ):
        right, wrong = [], []
        for names in (corpus.draw(known + others, seed) for seed in range(draws)):
            people = lab.enrolled(corpus, names[:known])
            right.append(named(people, corpus, names[:known], False)[0])
            wrong.append(named(people, corpus, names[known:], False)[1])
        row(corpus.name, f"{known} + {others}", draws, mean(right), mean(wrong), max(wrong))


def growth(lab: Lab) -> None:
    head("Growing an archive, % correct", "Steps", "Grown", "At once")
    many, few = lab.phone.draw(420), lab.phone.draw(30)
    for title, names, steps, at_once in (
        ("400, then 20", many, [many[:400], many[400:]], lab.all_enrolled(lab.phone)),
        ("2 to 30, one at a time", few, [few[:2], *zip(few[2:])], lab.enrolled(lab.phone, few)),
    ):
        archives = (lab.enrolled(lab.phone, *steps), at_once)
        row(title, *(named(people, lab.phone, names, True)[0] for people in archives))


def ablation(lab: Lab) -> None:
    head("Ablation, % correct on single sentences", "System", lab.phone.name, lab.chapters.name)
    parts = []
    for corpus in (lab.phone, lab.chapters):
        parts.append((next(lab.paths), next(lab.paths)))
        for part, features in zip((corpus.enrollment, corpus.test), parts[-1], strict=True):
            extract(lab.data(part, part), features, Stack())

    def system(title: str, back_end: BackEnd, columns: list[str] | None = None) -> None:
        rates = []
        for enrollment, test in parts:
            train(enrollment, models := next(lab.paths), back_end, columns=columns)
            rates.append(lab.scored(models, test))
        row(title, *rates)

    system("map on mel", Map(), MEL_COLUMNS)
    system("isv on mel, no channel prior", Isv(channel_prior=0), MEL_COLUMNS)
    members = Fusion().names
    for name in members:
        system(f"{name} alone", Fusion(members=name))
    for name in members:
        system(f"all but {name}", Fusion(members=",".join(m for m in members if m != name)))
    system("all four", Fusion())
    system("the three isv, 128 mixtures", Fusion(members=ISV_MEMBERS, mixtures=128))


TABLES: dict[str, Callable[[Lab], None]] = {
    table.__name__: table for table in (accuracy, small, strangers, growth, ablation)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", default=",".join(TABLES), help="default: %(default)s")
    given = parser.parse_args()
    if unknown := set(given.only.split(",")) - TABLES.keys():
        parser.error(f"no table {unknown.pop()}")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as work:
        lab = Lab(given.corpora.resolve(), Path(work))
        for name in given.only.split(","):
            TABLES[name](lab)


if __name__ == "__main__":
    main()
