"""`sidtool export`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.steps.export import FORMATS, export


@click.command(epilog="Example: sidtool export --format htk feats.h5 htk/")
@click.argument("archive")
@click.argument("output", metavar="OUT")
@click.option(
    "--format",
    type=click.Choice(FORMATS),
    show_default="kaldi; csv if OUT ends in .csv",
    help="kaldi, kaldi-text or htk for features; kaldi or csv for scores.",
)
@options.subset
@click.option(
    "--trials", metavar="FILE", help="Write only this Kaldi trial list's scores, in its order."
)
def command(**given: Any) -> None:
    """Write the features or scores in ARCHIVE for another program.

    For features, OUT is a new folder: feats.ark and feats.scp, or HTK files and their lists, with
    utt2spk. For scores, it is a file of Kaldi's `speaker test score` lines, or CSV.
    """
    export(**given)
