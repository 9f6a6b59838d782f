"""`sidtool score`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.steps.score import score


@click.command(epilog="Example: sidtool score --subset data/test models.h5 feats.h5 scores.h5")
@click.argument("models")
@click.argument("features", metavar="FEATS")
@click.argument("output", metavar="SCORES")
@options.pool
@options.subset
@click.option("--top", type=click.IntRange(1), show_default="all", help="Candidates to keep.")
@click.option(
    "--prune", is_flag=True, help="Drop hopeless speakers by cheap estimates; the best two stay."
)
@click.option(
    "--groups",
    metavar="SCORES",
    help="Search only each trial's candidates in this archive, from `group` or `score --top`.",
)
@click.option("--trials", metavar="FILE", help="Score only the pairs in this Kaldi trial list.")
@options.allow_overlap
@options.network
@options.audio
@options.shard
@options.jobs
def command(**given: Any) -> None:
    """Score the trials in FEATS against the speakers in MODELS and write the archive SCORES.

    FEATS may also be a corpus, whose features are then extracted as MODELS requires.
    """
    score(**given)
