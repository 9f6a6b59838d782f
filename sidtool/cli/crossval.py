"""`sidtool crossval`."""

from typing import Any

import click

from sidtool.archive.crossvalidation import FOLDS
from sidtool.cli import options
from sidtool.models import BACK_ENDS
from sidtool.models.gmm import Gmm
from sidtool.steps.crossval import crossval


@click.command(epilog="Example: sidtool crossval --model isv --subset data/enroll feats.h5 dev.h5")
@click.argument("features", metavar="FEATS")
@click.argument("output", metavar="SCORES")
@click.option("--folds", type=click.IntRange(2), default=FOLDS, help="Parts to hold out in turn.")
@click.option("--pool", is_flag=True, help="One trial for each speaker in each fold.")
@click.option("--top", type=click.IntRange(1), show_default="all", help="Candidates to keep.")
@options.choice_of(BACK_ENDS, "--model", Gmm.name)
@options.subset
@options.columns
@options.seed
@options.jobs
def command(features: str, output: str, **given: Any) -> None:
    """Score each enrollment utterance in FEATS against models that were trained without it.

    Whole recordings are held out where a speaker has several. SCORES is a development archive for
    `fuse --dev`, `normalise --z-cohort` and `evaluate`.
    """
    back_end = options.chosen(BACK_ENDS, Gmm.name, given)
    crossval(features, output, back_end, **given)
