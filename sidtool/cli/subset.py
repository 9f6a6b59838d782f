"""`sidtool subset`."""

import re
from typing import Any

import click

from sidtool.cli import options
from sidtool.steps.subset import subset


def parse_positions(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    """The numbers of a list such as 0,1,2 or 0-5,8."""
    if text is None:
        return None
    positions: list[int] = []
    for item in text.split(","):
        match = re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", item.strip())
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not span:
            raise click.BadParameter(f"{text!r} is not a list of numbers such as 8,9 or 0-5")
        positions += span
    return positions


@click.command(
    epilog="Example: sidtool subset data/enroll data/few --speakers 100 --utterances 0-3"
)
@click.argument("data", nargs=-1, required=True)
@click.argument("out")
@click.option("--region", help="Keep the speakers of this region, or of several: dr1,dr2.")
@click.option("--gender", type=click.Choice(["f", "m"]), help="Keep the speakers of this gender.")
@click.option(
    "--speakers",
    type=click.IntRange(min=1),
    help="Then draw this many speakers. With one seed, a larger draw holds a smaller one.",
)
@click.option(
    "--utterances",
    metavar="LIST",
    callback=parse_positions,
    help="Keep these positions, from 0, in each speaker's sorted list: 0,1,2 or 0-5.",
)
@click.option("--seconds", type=float, help="Keep only the first so many seconds of each.")
@options.allow_commands
@options.seed
@options.jobs
def command(data: tuple[str, ...], out: str, region: str | None, **choices: Any) -> None:
    """List part of a corpus, or several combined, as a data directory."""
    subset(data, out, regions=region.split(",") if region else (), **choices)
