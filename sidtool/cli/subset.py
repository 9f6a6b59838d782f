"""`sidtool subset`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.steps.subset import subset


@click.command(
    epilog="Example: sidtool subset data/enroll data/few --speakers 100 --utterances 0-3"
)
@click.argument("data", nargs=-1, required=True)
@click.argument("out")
@click.option(
    "--region",
    callback=options.names,
    help="Keep the speakers of this region, or of several: dr1,dr2.",
)
@click.option("--gender", type=click.Choice(["f", "m"]), help="Keep the speakers of this gender.")
@click.option(
    "--speakers",
    type=click.IntRange(min=1),
    help="Then draw this many speakers. With one seed, a larger draw holds a smaller one.",
)
@click.option(
    "--utterances",
    metavar="LIST",
    callback=options.positions,
    help="Keep these positions, from 0, in each speaker's sorted list: 0,1,2 or 0-5.",
)
@click.option("--seconds", type=float, help="Keep only the first so many seconds of each.")
@options.allow_commands
@options.seed
@options.jobs
def command(data: tuple[str, ...], out: str, region: list[str] | None, **choices: Any) -> None:
    """List part of a corpus, or several combined, as a data directory."""
    subset(data, out, regions=region or (), **choices)
