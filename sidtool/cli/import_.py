"""`sidtool import`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.steps.import_ import FORMATS, SCORES, import_any


@click.command(epilog="Example: sidtool import --vad data/train/vad.scp data/train feats.h5")
@click.argument("source")
@click.argument("output", metavar="ARCHIVE")
@click.option(
    "--format",
    type=click.Choice((*FORMATS, SCORES)),
    show_default="told from SOURCE",
    help="The program that wrote the features, or scores.",
)
@click.option("--utt2spk", metavar="FILE", show_default="in or beside SOURCE", help="The speakers.")
@click.option("--trials", metavar="FILE", help="For scores: the pairs to keep, and their labels.")
@click.option("--vad", metavar="SCP", help="Keep only the frames that Kaldi's compute-vad chose.")
@click.option(
    "--label",
    show_default="HTK's parameter kind",
    help="A name for these features. Imports with different labels do not fit one another.",
)
@options.allow_commands
@options.skip_bad
def command(**given: Any) -> None:
    """Read another program's features or scores from SOURCE and write them to ARCHIVE.

    Features are a Kaldi data directory with feats.scp, an scp file, an ark file (binary, compressed
    or text; - for standard input), an .npy or .npz file, a folder of HTK or .npy files, or with
    --format htk a list of HTK files. Scores are lines of `speaker test score`.
    """
    import_any(**given)
