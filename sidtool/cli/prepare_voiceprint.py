"""`sidtool prepare voiceprint`."""

import click

from sidtool.cli import options
from sidtool.steps.prepare_voiceprint import prepare_voiceprint


@click.command(epilog="Example: sidtool prepare voiceprint long50 data --rate 16000")
@click.argument("corpus")
@click.argument("out")
@click.option(
    "--rate", type=click.IntRange(4000, 96000), default=8000, help="Rate of the pieces in Hz."
)
@options.jobs
def voiceprint(corpus: str, out: str, rate: int, jobs: int | None) -> None:
    """Cut CORPUS into the voice-print paper's seven pieces.

    CORPUS/enroll has 90 s of each speaker and CORPUS/test 15 s. OUT/all lists every 15 s piece; for
    N from 0 to 6, OUT/N/test lists piece N, and OUT/N/enroll90, enroll60 and enroll30 the others.
    """
    prepare_voiceprint(corpus, out, rate=rate, jobs=jobs)
