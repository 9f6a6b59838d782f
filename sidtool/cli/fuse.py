"""`sidtool fuse`."""

from typing import Any

import click

from sidtool.steps.fuse import fuse


def _numbers(_: click.Context, __: click.Parameter, value: str | None) -> list[float] | None:
    try:
        return None if value is None else [float(number) for number in value.split(",")]
    except ValueError:
        raise click.BadParameter(f"{value!r} is not a list of numbers, such as 1,0.5.") from None


@click.command(epilog="Example: sidtool fuse --dev a_dev.h5 --dev b_dev.h5 a.h5 b.h5 fused.h5")
@click.argument("scores", nargs=-1, required=True)
@click.argument("output", metavar="FUSED")
@click.option(
    "--dev",
    metavar="SCORES",
    multiple=True,
    help="Development scores from `crossval`, once for each of SCORES and in the same order.",
)
@click.option(
    "--weights", metavar="W,...", callback=_numbers, show_default="equal", help="Fixed weights."
)
def command(**given: Any) -> None:
    """Write the weighted sum of several systems' SCORES for the same trials to FUSED.

    With --dev the weights are learned and the result is a calibrated log likelihood ratio; one
    system alone is then only calibrated.
    """
    fuse(**given)
