"""Short lists from files: a Kaldi trial list, or the candidates in another score archive."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sidtool.archive.models import ModelArchive
from sidtool.archive.scores import ScoreArchive
from sidtool.archive.trial_lists import listed_pairs, listed_truth, targets_column
from sidtool.archive.utterance_selection import Selection
from sidtool.arrays import Array
from sidtool.corpus.lists import read_trials
from sidtool.errors import SidtoolError, some
from sidtool.files import StrPath
from sidtool.tables import Table, positions, text


class ListedTrials(NamedTuple):
    """What a list of `speaker test [target|nontarget]` lines asks for."""

    tests: Selection
    speakers: list[Array]  # For each of the tests, the rows of those to score it against.
    labels: Table  # A further column for the tests, if the list has labels.
    contradicted: int  # How many labels disagree with the speakers' names.


def listed_trials(path: StrPath, tests: Selection, speakers: Array) -> ListedTrials:
    """The part of `tests` that a trial list names, against the enrolled `speakers` (ids)."""
    pairs = read_trials(path)
    models, trials = listed_pairs(pairs, speakers, text(tests.ids), tests.features.path)
    is_target, contradicted = listed_truth(
        pairs, tests.labels("speaker")["speaker"][trials].tolist()
    )
    named, trials = np.unique(trials, return_inverse=True)
    order = np.argsort(trials, kind="stable")
    lists = np.split(models[order], np.flatnonzero(np.diff(trials[order])) + 1)
    labels = targets_column(models[is_target], trials[is_target], len(named))
    return ListedTrials(
        tests.take(named.tolist()),
        list(map(np.unique, lists)),
        labels if any(pair.is_target is not None for pair in pairs) else {},
        contradicted,
    )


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
