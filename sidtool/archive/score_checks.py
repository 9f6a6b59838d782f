"""What `normalise` and `fuse` ask of the score archives that they are given."""

from collections.abc import Sequence
from typing import Any

from sidtool.archive.base import Config
from sidtool.archive.checks import overlapping
from sidtool.archive.scores import ScoreArchive
from sidtool.decision.ranking import Coverage
from sidtool.errors import SidtoolError
from sidtool.models.base import ScoreType


def require_values(archive: ScoreArchive, purpose: str, *, summed: bool) -> None:
    """Raise for ranks, and for summed likelihoods unless those are allowed."""
    if archive.score_type is ScoreType.RANK:
        raise SidtoolError(f"{archive.path}: holds only ranks, but {purpose} needs scores")
    if archive.score_type is ScoreType.SUMMED and not summed:
        raise SidtoolError(
            f"{archive.path}: holds summed likelihoods, which mostly measure duration; run "
            "`sidtool normalise` on it first, without --z-cohort"
        )


def require_development(scores: ScoreArchive, other: ScoreArchive, *, held_out: bool) -> None:
    """Raise unless `other` is from the same system; if `held_out`, also on other audio."""
    if _system(scores.config) != _system(other.config):
        raise SidtoolError(
            f"{other.path}: not from the same features, columns, back end and normalisation "
            f"as {scores.path}; make both with the same options, and give them in the same order"
        )
    if held_out and overlapping(other.utterances, scores.utterances):
        raise SidtoolError(
            f"{other.path}: shares audio with the trials of {scores.path}, so nothing may be "
            "learned from it; make it from enrollment speech with `sidtool crossval`"
        )


def derived_config(inputs: Sequence[ScoreArchive], score_type: ScoreType) -> Config:
    """The configuration of scores that were computed from `inputs`, over their common pairs."""
    partial = {archive.coverage for archive in inputs} - {Coverage.ALL}
    coverage = Coverage.SHORT_LIST if partial else Coverage.ALL  # A reordered top is none.
    return {
        "score_type": score_type,
        "coverage": Coverage.TRIAL_LIST if Coverage.TRIAL_LIST in partial else coverage,
        "pooled": inputs[0].config["pooled"],
        "oracle": any(archive.config["oracle"] for archive in inputs),
        "overlap": max(archive.config["overlap"] for archive in inputs),
        "inputs": [archive.config | {"path": archive.path} for archive in inputs],
    }


def _system(config: Config) -> Any:
    """What decides the scale of an archive's scores."""
    if "inputs" in config:
        steps = ("t_cohort" in config, "z_cohort" in config, config.get("cohort_top"))
        return steps, config.get("weights"), [_system(one) for one in config["inputs"]]
    models = config.get("models", {})
    return config["score_type"], [models.get(key) for key in ("front_end", "back_end", "columns")]
