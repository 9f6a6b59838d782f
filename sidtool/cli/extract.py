"""`sidtool extract`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.features import FRONT_ENDS
from sidtool.features.pfs import Pfs
from sidtool.steps.extract import extract


@click.command(epilog="Example: sidtool extract --feat pfs data/enroll feats.h5")
@click.argument("data")
@click.argument("output", metavar="FEATS")
@options.choice_of(FRONT_ENDS, "--feat", Pfs.name)
@click.option("--native-rate", is_flag=True, help="Analyse at the first recording's own rate.")
@options.audio
@options.shard
@options.jobs
def command(data: str, output: str, **given: Any) -> None:
    """Compute the features of DATA and write them to the archive FEATS.

    DATA is a Kaldi data directory, or a folder with one subfolder for each speaker.
    """
    if given["native_rate"] and given["rate"]:
        raise click.UsageError("Give --rate or --native-rate, not both.")
    front_end = options.chosen(FRONT_ENDS, Pfs.name, given) or Pfs()
    extract(data, output, front_end, **given)
