"""A score archive as a system: its answers, and how far down its rankings can be trusted."""

import logging

import numpy as np

from sidtool.archive.description import ScoreCommand
from sidtool.archive.scores import ScoreArchive
from sidtool.decision.ranking import Coverage
from sidtool.errors import SidtoolError
from sidtool.evaluation.system import System

log = logging.getLogger(__name__)

PRUNED_DEPTH = 2  # The places that pruning guards, unless `top` asks for more.


def system_of(archive: ScoreArchive, name: str) -> System:
    """The system whose answers an open archive holds."""
    if len(archive.offsets) < 2:
        raise SidtoolError(f"{archive.path}: holds no trials; score some test speech")
    description = archive.description
    if description.contradicted:
        log.warning(
            "%s: measured by its trial list's labels, of which %d contradict the speakers' names",
            *(archive.path, description.contradicted),
        )
    stages = list(description.stages())
    limits = [stage.top for stage in stages if stage.top]
    if archive.coverage is Coverage.TOP:
        limits.append(int(np.diff(archive.offsets).max()))
    limits += [PRUNED_DEPTH for stage in stages if stage.pruned and not stage.top]
    if description.command is ScoreCommand.GROUP:  # Its short lists are in no order.
        limits.append(0)
    population = len(archive.speakers["id"])
    return System(
        name=name,
        trials=archive.trials,
        speakers=archive.speakers,
        blocks=archive.rankings,
        score_type=archive.score_type,
        coverage=archive.coverage,
        pooled=description.pooled,
        oracle=description.oracle,
        overlap=description.overlap,
        pruned=any(stage.pruned for stage in stages),
        depth=min((limit for limit in limits if limit < population), default=None),
    )
