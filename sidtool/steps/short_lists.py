"""Short lists from files: a Kaldi trial list, or the candidates in another score archive."""

from collections.abc import Callable

import numpy as np

from sidtool.archive.models import ModelArchive
from sidtool.archive.scores import ScoreArchive
from sidtool.arrays import Array
from sidtool.corpus.lists import from_key, read_trials
from sidtool.errors import SidtoolError, raise_all, some
from sidtool.files import StrPath
from sidtool.steps.selection import Selection
from sidtool.tables import positions, text


def listed_trials(
    path: StrPath, tests: Selection, speakers: Array
) -> tuple[Selection, list[Array]]:
    """The trials that a list of `speaker test` lines names, and the speakers of each."""
    pairs = read_trials(path)
    models = positions(speakers, [pair[0] for pair in pairs]).tolist()
    trials = positions(
        text(map(from_key, tests.ids)), [from_key(pair[1]) for pair in pairs]
    ).tolist()
    lists: dict[int, set[int]] = {}
    problems: dict[str, str] = {}
    for (speaker, test, origin), model, trial in zip(pairs, models, trials, strict=True):
        if model < 0:
            problems.setdefault(f"speaker {speaker} is not enrolled", origin)
        elif trial < 0:
            problems.setdefault(f"{test} is not a trial of {tests.features.path}", origin)
        else:
            lists.setdefault(trial, set()).add(model)
    raise_all([f"{origin}: {problem}" for problem, origin in problems.items()])
    return tests.take(sorted(lists)), [np.array(sorted(lists[trial])) for trial in sorted(lists)]


def enrolled_rows(scores: ScoreArchive, speakers: Array, origin: str) -> Array:
    """The row among `speakers`, those of `origin`, of each of a score archive's speakers."""
    rows = positions(speakers, scores.speakers["id"])
    if missing := scores.speakers["id"][rows < 0].tolist():
        raise SidtoolError(
            f"{origin}: lacks {len(missing)} of the speakers in {scores.path} "
            f"({some(missing, 3)}); enroll the same speakers in both"
        )
    return rows


def candidates_in(
    first: ScoreArchive, tests: Selection, models: ModelArchive
) -> Callable[[range, object], list[Array]]:
    """The function that reads some trials' candidates from `first`, as speakers of `models`."""
    first.require_trials(tests.labels("speaker"), tests.utterances("trial"), tests.features.path)
    first.require_search("--groups")
    rows = enrolled_rows(first, models.speakers["id"], models.path)
    if len(rows) != len(models.bank):
        raise SidtoolError(
            f"{first.path}: covers {len(rows)} of the {len(models.bank)} speakers in "
            f"{models.path}; enroll the same speakers in both"
        )
    return lambda some, _: [np.sort(rows[best]) for best in first.ranking(some).short_lists()]
