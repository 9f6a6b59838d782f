"""`sidtool import`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.steps.import_ import FORMATS, import_features


@click.command(epilog="Example: sidtool import --vad data/train/vad.scp data/train feats.h5")
@click.argument("source")
@click.argument("output", metavar="FEATS")
@click.option(
    "--format",
    type=click.Choice(FORMATS),
    show_default="kaldi; htk for a folder without feats.scp",
    help="The program that wrote the features.",
)
@click.option("--utt2spk", metavar="FILE", show_default="in or beside SOURCE", help="The speakers.")
@click.option("--vad", metavar="SCP", help="Keep only the frames that Kaldi's compute-vad chose.")
@click.option(
    "--label",
    show_default="HTK's parameter kind",
    help="A name for these features. Imports with different labels do not fit one another.",
)
@options.allow_commands
@options.skip_bad
def command(**given: Any) -> None:
    """Read another program's features from SOURCE and write them to the archive FEATS.

    SOURCE is a Kaldi data directory with feats.scp, an scp file, an ark file (binary, compressed
    or text; - for standard input), a folder of HTK files, or with --format htk a list of them.
    """
    import_features(**given)
