"""From several systems' score archives to one."""

import logging
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from sidtool.archive.description import ScoreCommand, ScoreDescription
from sidtool.archive.kinds import open_any
from sidtool.archive.score_checks import require_development, require_values
from sidtool.archive.scores import BLOCK_SCORES, ScoreArchive, write_scores
from sidtool.arguments import public
from sidtool.arrays import Array, blocks, offsets_of
from sidtool.decision.fusion import Weighting, common_scores, learn_weighting
from sidtool.decision.ranking import Ranking
from sidtool.errors import SidtoolError
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.models.base import ScoreType

log = logging.getLogger(__name__)

IMPOSTOR_SCORES = 500_000  # Of a larger development set, an even sample is used.
FEWEST_TRIALS = 10  # Of each kind.


@public
def fuse(
    scores: Sequence[StrPath],
    output: StrPath,
    *,
    dev: Sequence[StrPath] = (),
    weights: Sequence[float] | None = None,
) -> None:
    """Write the weighted sum of `scores`, for the pairs of trial and speaker that all of them have.

    With `dev`, one development archive for each of `scores`, the weights are learned and the sum
    is a calibrated log likelihood ratio. Otherwise they are `weights`, or equal.
    """
    refuse_input_as_output(output, [*scores, *dev])
    if dev and weights is not None:
        raise SidtoolError("--dev learns the weights; leave out --weights")
    for option, given in (("--dev", dev), ("--weights", weights)):
        if given and len(given) != len(scores):
            raise SidtoolError(f"{len(scores)} score archives, but {option} gives {len(given)}")
    if len(scores) < (1 if dev else 2):
        raise SidtoolError("give two or more score archives (or one with --dev), then the output")
    if not all(map(math.isfinite, weights or ())):
        raise SidtoolError("--weights must be finite numbers")
    _refuse_forgotten_output(output)
    with ExitStack() as stack:
        archives = _open_alike(scores, stack)
        if dev:
            development = _open_alike(dev, stack)
            for archive, other in zip(archives, development, strict=True):
                require_development(archive, other, held_out=True)
            weighting = _learn(development)
        else:
            weighting = Weighting(np.array(weights or [1 / len(scores)] * len(scores)))
        log.info("weights: %s", ", ".join(f"{weight:.3g}" for weight in weighting.weights))
        score_type = ScoreType.CALIBRATED if dev else ScoreType.NORMALISED
        about = ScoreDescription.derived(
            [a.description for a in archives], ScoreCommand.FUSE, score_type
        )
        notes = {"offset": weighting.offset, "dev": [str(path) for path in dev]}
        write_scores(
            output,
            replace(about, weights=weighting.weights.tolist(), notes=notes),
            trials=max((one.trials for one in archives), key=lambda table: "targets" in table),
            utterances=archives[0].utterances,
            speakers=archives[0].speakers,
            rankings=(
                Ranking.of_pairs(len(some), trials, candidates, weighting(values))
                for some, trials, candidates, values in _pairs(archives)
            ),
        )


def _refuse_forgotten_output(output: StrPath) -> None:
    """With the output left out, the last input would be taken for it."""
    if os.path.isfile(output) and os.path.getsize(output):
        with open_any(output) as old:
            if not (isinstance(old, ScoreArchive) and old.description.command is ScoreCommand.FUSE):
                raise SidtoolError(
                    f"{output}: will not replace an archive that `fuse` did not write; the last "
                    "argument is the output"
                )


def _open_alike(paths: Sequence[StrPath], stack: ExitStack) -> list[ScoreArchive]:
    first, *others = archives = [stack.enter_context(ScoreArchive(path)) for path in paths]
    for archive in archives:
        require_values(archive, "fusion", summed=False)
    for other in others:
        other.require_trials(first.trials, first.utterances, first.path)
        first.require_same_audio(other.utterances, other.path)
        if not np.array_equal(other.speakers["id"], first.speakers["id"]):
            raise SidtoolError(
                f"{first.path} and {other.path} have different speakers; enroll the same in both"
            )
    return archives


def _pairs(archives: Sequence[ScoreArchive]) -> Iterator[tuple[range, Array, Array, Array]]:
    """Runs of trials, each with its `common_scores`."""
    count, speakers = len(archives[0].trials["id"]), len(archives[0].speakers["id"])
    for block in blocks(count, max(1, BLOCK_SCORES // speakers)):
        some = range(count)[block]
        yield some, *common_scores([archive.ranking(some) for archive in archives], speakers)


def _learn(development: Sequence[ScoreArchive]) -> Weighting:
    first = development[0]
    stride = 1 + int(first.offsets[-1]) // IMPOSTOR_SCORES
    genuine, others = [], []
    for some, trials, candidates, values in _pairs(development):
        offsets = offsets_of(np.bincount(trials, minlength=len(some)))
        own = first.are_targets(some, Ranking(offsets, candidates, values[:, 0]))
        genuine.append(values[own])
        others.append(values[~own][::stride].copy())
    targets, impostors = np.concatenate(genuine), np.concatenate(others)
    if min(len(targets), len(impostors)) < FEWEST_TRIALS:
        raise SidtoolError(
            f"{first.path}: {len(targets)} genuine and {len(impostors)} impostor scores, but "
            f"learning weights needs {FEWEST_TRIALS} of each; give more speech, or --weights"
        )
    return learn_weighting(targets, impostors)
