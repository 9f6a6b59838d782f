"""The pairs of a Kaldi trial list, as rows of the speakers and of the trials."""

from collections.abc import Sequence

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.lists import from_key
from sidtool.errors import raise_all
from sidtool.tables import positions


def listed_pairs(
    pairs: Sequence[tuple[str, str, str]], speakers: Array, trials: Array, origin: str
) -> tuple[Array, Array]:
    """The speaker's row and the trial's row of each pair that `read_trials` gave.

    `speakers` and `trials` are ids, the latter those of the archive `origin`.
    """
    models = positions(speakers, [pair[0] for pair in pairs])
    tests = positions(trials, [pair[1] for pair in pairs])
    escaped = np.flatnonzero(tests < 0).tolist()  # A pooled trial has its speaker's name.
    tests[escaped] = positions(trials, [from_key(pairs[i][1]) for i in escaped])
    problems: dict[str, str] = {}
    for i in np.flatnonzero((models < 0) | (tests < 0)).tolist():
        speaker, test, line = pairs[i]
        if models[i] < 0:
            problems.setdefault(f"speaker {speaker} is not enrolled", line)
        else:
            problems.setdefault(f"{test} is not a trial of {origin}", line)
    raise_all(
        [f"{line}: {problem}" for problem, line in problems.items()],
        "each line is `speaker test`; correct or remove it",
    )
    return models, tests
