"""Scoring a feature archive's trials on the worker pool, in bounded memory."""

from collections.abc import Callable, Iterator

import numpy as np

from sidtool.archive.utterance_selection import Selection
from sidtool.arrays import batches
from sidtool.decision.ranking import Ranking
from sidtool.parallel import ordered_map

TASK_VECTORS = 4096
USUAL_COLUMNS = 1024  # A vector with more counts as several.
TASK_SCORES = 1 << 20


def rank_in_parts(
    task: Callable[[range], Ranking], tests: Selection, speakers: int, jobs: int | None
) -> Iterator[Ranking]:
    """Run `task` over runs of trials whose vectors and scores both take bounded memory."""
    wide = max(1, len(tests.features.columns) / USUAL_COLUMNS)
    costs = np.maximum((tests.frames + 1) * wide / TASK_VECTORS, speakers / TASK_SCORES)
    return ordered_map(task, batches(costs, 1), jobs=jobs, label="score")
