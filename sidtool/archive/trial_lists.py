"""The pairs of a Kaldi trial list, as rows of the speakers and of the trials, and their labels."""

import logging
from collections.abc import Sequence

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.lists import ID_SEPARATOR, Trial, from_key, raise_for_lists
from sidtool.tables import Table, positions

log = logging.getLogger(__name__)


def listed_pairs(
    pairs: Sequence[Trial], speakers: Array, trials: Array, origin: str
) -> tuple[Array, Array]:
    """The speaker's row and the trial's row of each pair that `read_trials` gave.

    `speakers` and `trials` are ids, the latter those of the archive `origin`.
    """
    models = positions(speakers, [pair.speaker for pair in pairs])
    tests = positions(trials, [pair.test for pair in pairs])
    # A pooled trial has its speaker's name, and an id may have been listed with one in front.
    for decode in (from_key, lambda key: key.partition(ID_SEPARATOR)[2]):
        unknown = np.flatnonzero(tests < 0).tolist()
        tests[unknown] = positions(trials, [decode(pairs[i].test) for i in unknown])
    problems: dict[str, str] = {}
    for i in np.flatnonzero((models < 0) | (tests < 0)).tolist():
        speaker, test, line, _ = pairs[i]
        if models[i] < 0:
            problems.setdefault(f"speaker {speaker} is not enrolled", line)
        else:
            problems.setdefault(f"{test} is not a trial of {origin}", line)
    raise_for_lists(
        [f"{line}: {problem}" for problem, line in problems.items()],
        "each line is `speaker test`; correct or remove it",
    )
    return models, tests


def listed_truth(pairs: Sequence[Trial], true_speakers: Sequence[str]) -> tuple[Array, int]:
    """Whether each pair is a target, and how many of the labels contradict the speakers' names.

    A pair's label decides. Without one, it is a target if its test's speaker, in `true_speakers`,
    has the enrolled speaker's name. An empty name is unknown, and contradicts nothing.
    """
    is_target, against = np.zeros(len(pairs), bool), []
    for row, (pair, name) in enumerate(zip(pairs, true_speakers, strict=True)):
        is_target[row] = pair.speaker == name if pair.is_target is None else pair.is_target
        if name and is_target[row] != (pair.speaker == name):
            against.append((pair, name))
    for pair, name in against[:1]:
        log.warning(
            "%s: %d of the %d labels contradict the speakers' names, and are taken as the truth; "
            "here %s, by %s, is called a %s for %s",
            *(pair.origin, len(against), len(pairs), pair.test, name),
            *("target" if pair.is_target else "nontarget", pair.speaker),
        )
    return is_target, len(against)


def targets_column(models: Array, tests: Array, count: int) -> Table:
    """The column in which a score archive's `count` trials keep these target pairs of rows."""
    rows: list[list[str]] = [[] for _ in range(count)]
    for model, test in sorted(zip(models.tolist(), tests.tolist(), strict=True)):
        rows[test].append(str(model))
    return {"targets": np.array([" ".join(own) for own in rows], object)}
