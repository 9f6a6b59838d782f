"""`sidtool select`."""

import json
from typing import Any

import click

from sidtool.cli import options
from sidtool.report.feature_selection import ranking_sheet
from sidtool.steps.select import select


@click.command(
    epilog="Example: sidtool select feats.h5 chosen.toml && "
    "sidtool train --model knn --config chosen.toml feats.h5 models.h5"
)
@click.argument("features", metavar="FEATS")
@click.argument("output", metavar="[CHOSEN.toml]", required=False)
@click.option(
    "--keep",
    type=click.IntRange(1),
    show_default="the number with the widest margin",
    help="Columns to choose, from the top of the ranking.",
)
@options.subset
@options.columns
@options.as_json
@click.option("--report", metavar="OUT.html", help="Also write a page with bar and PCA charts.")
@options.paper
@options.seed
def command(as_json: bool, **given: Any) -> None:
    """Rank the columns of FEATS by total Fisher coefficient, and choose the best.

    CHOSEN.toml receives the choice, for `train --config`. Give enrollment speech only: columns
    chosen with the test speech in view flatter the test.
    """
    result = select(**given)
    click.echo(json.dumps(result) if as_json else ranking_sheet(result).as_text())
