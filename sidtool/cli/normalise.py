"""`sidtool normalise`."""

from typing import Any

import click

from sidtool.steps.normalise import normalise


@click.command(epilog="Example: sidtool normalise --z-cohort dev.h5 scores.h5 normalised.h5")
@click.argument("scores")
@click.argument("output", metavar="NORMALISED")
@click.option(
    "--t-cohort", metavar="SCORES", help="The same trials against other people's models (t-norm)."
)
@click.option(
    "--z-cohort",
    metavar="SCORES",
    help="Other trials against the same speakers, from `crossval` or `score` (z-norm).",
)
@click.option(
    "--cohort-top", type=int, show_default="all", help="Use only a trial's best cohort scores."
)
def command(**given: Any) -> None:
    """Express SCORES in standard deviations above a cohort's, and write NORMALISED.

    Both cohorts together give s-norm. With neither, each trial is standardised over all the
    enrolled speakers, which needs a full search among at least eight.
    """
    normalise(**given)
