"""A score archive as a system: its answers, and how far down its rankings can be trusted."""

from collections.abc import Iterator

import numpy as np

from sidtool.archive.base import Config
from sidtool.archive.scores import ScoreArchive
from sidtool.decision.ranking import Coverage
from sidtool.errors import SidtoolError
from sidtool.evaluation.system import System

PRUNED_DEPTH = 2  # The places that pruning guards, unless `top` asks for more.


def system_of(archive: ScoreArchive, name: str) -> System:
    """The system whose answers an open archive holds."""
    if len(archive.offsets) < 2:
        raise SidtoolError(f"{archive.path}: holds no trials; score some test speech")
    stages = list(_stages(archive.config))
    limits = [stage["top"] for stage in stages if isinstance(stage.get("top"), int)]
    if archive.coverage is Coverage.TOP:
        limits.append(int(np.diff(archive.offsets).max()))
    limits += [PRUNED_DEPTH for stage in stages if stage.get("pruned") and not stage.get("top")]
    if "detector" in archive.config:  # From `group`, whose lists are in no order.
        limits.append(0)
    population = len(archive.speakers["id"])
    return System(
        name=name,
        trials=archive.trials,
        speakers=archive.speakers,
        blocks=archive.rankings,
        score_type=archive.score_type,
        coverage=archive.coverage,
        pooled=archive.config["pooled"],
        oracle=archive.config["oracle"],
        overlap=archive.config["overlap"],
        pruned=any(stage.get("pruned") for stage in stages),
        depth=min((limit for limit in limits if limit < population), default=None),
    )


def _stages(config: Config) -> Iterator[Config]:
    """A score archive's configuration, and those of the archives that it was made from.

    Short lists are left out: a search among them ranks every candidate that it has.
    """
    yield config
    for key, value in config.items():
        for inner in value if isinstance(value, list) else [value]:
            if key != "groups" and isinstance(inner, dict) and "coverage" in inner:
                yield from _stages(inner)
