"""Short lists from files: a Kaldi trial list, or the candidates in another score archive."""

from collections.abc import Callable

import numpy as np

from sidtool.archive.models import ModelArchive
from sidtool.archive.scores import ScoreArchive
from sidtool.archive.trial_lists import listed_pairs
from sidtool.archive.utterance_selection import Selection
from sidtool.arrays import Array
from sidtool.corpus.lists import read_trials
from sidtool.errors import SidtoolError, some
from sidtool.files import StrPath
from sidtool.tables import positions, text


def listed_trials(
    path: StrPath, tests: Selection, speakers: Array
) -> tuple[Selection, list[Array]]:
    """The trials that a list of `speaker test` lines names, and the speakers of each."""
    pairs = listed_pairs(read_trials(path), speakers, text(tests.ids), tests.features.path)
    lists: dict[int, list[int]] = {}
    for model, trial in zip(*(rows.tolist() for rows in pairs), strict=True):
        lists.setdefault(trial, []).append(model)
    return tests.take(sorted(lists)), [np.unique(lists[trial]) for trial in sorted(lists)]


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
