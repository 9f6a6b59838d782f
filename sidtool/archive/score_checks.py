"""Checks that score archives may be normalised, fused or learned from."""

from sidtool.archive.checks import overlapping
from sidtool.archive.scores import ScoreArchive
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
    if scores.description.scale() != other.description.scale():
        raise SidtoolError(
            f"{other.path}: not from the same features, columns, back end and normalisation "
            f"as {scores.path}; make both with the same options, and give them in the same order"
        )
    if held_out and overlapping(other.utterances, scores.utterances):
        raise SidtoolError(
            f"{other.path}: shares audio with the trials of {scores.path}, so nothing may be "
            "learned from it; make it from enrollment speech with `sidtool crossval`"
        )
