"""`sidtool rescore`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.models import BACK_ENDS
from sidtool.models.gmm import Gmm
from sidtool.steps.rescore import rescore


def _delta(context: click.Context, option: click.Parameter, value: str | None) -> object:
    return value if value == "auto" else click.FLOAT(value, option, context)


@click.command(epilog="Example: sidtool rescore pfs_scores.h5 lpcc_models.h5 lpcc_test.h5 2best.h5")
@click.argument("scores")
@click.argument("second")
@click.argument("features", metavar="FEATS")
@click.argument("output", metavar="RESCORED")
@click.option("--nbest", type=click.IntRange(1), default=2, help="Candidates to reorder (N).")
@click.option(
    "--delta",
    metavar="FLOAT|auto",
    callback=_delta,
    show_default="30 after summed likelihoods, else inf",
    help="Rescore where the best score leads by less (δ): inf is always, and auto chooses "
    "on held-out enrollment speech.",
)
@options.subset
@options.allow_overlap
@options.jobs
@options.enroll_subset
@options.columns
@options.seed
@options.choice_of(BACK_ENDS, "--model", Gmm.name)
def command(**given: Any) -> None:
    """Let a second system reorder the N best of the close calls in SCORES.

    FEATS holds the second system's test features. SECOND holds its models, or its enrollment
    features: then only the short-listed speakers are trained, with the options from
    --enroll-subset on, and the result is the same.
    """
    back_end = options.chosen(BACK_ENDS, Gmm.name, given)
    rescore(back_end=back_end, **given)
