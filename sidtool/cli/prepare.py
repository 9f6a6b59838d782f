"""`sidtool prepare`."""

import click

from sidtool.cli import options
from sidtool.cli.prepare_voiceprint import voiceprint
from sidtool.steps.prepare import prepare_librispeech, prepare_ntimit, prepare_synthetic


@click.group(epilog="Example: sidtool prepare ntimit /corpora/NTIMIT data")
def command() -> None:
    """Make a corpus ready for the other commands."""


@command.command(epilog="Example: sidtool prepare ntimit /corpora/NTIMIT data --test-sentences 0,1")
@click.argument("root")
@click.argument("out")
@click.option(
    "--test-sentences",
    default="8,9",
    metavar="LIST",
    callback=options.positions,
    help="Sentences to test on, numbered 0-9 in the order of their names; the rest enroll.",
)
@click.option("--skip-bad", is_flag=True, help="Leave out speakers without ten sentences.")
def ntimit(root: str, out: str, test_sentences: list[int], skip_bad: bool) -> None:
    """Split a TIMIT or NTIMIT tree into OUT/{all,enroll,test}."""
    prepare_ntimit(root, out, test_sentences=test_sentences, skip_bad=skip_bad)


@command.command(epilog="Example: sidtool prepare librispeech LibriSpeech/dev-clean data/wide")
@click.argument("root")
@click.argument("out")
def librispeech(root: str, out: str) -> None:
    """List ten 3 s pieces of each LibriSpeech reader in OUT.

    ROOT holds reader/chapter/*.flac, with SPEAKERS.TXT in it or just above. OUT is a data
    directory; `sidtool simulate` turns it into telephone speech in NTIMIT's tree.
    """
    prepare_librispeech(root, out)


@command.command(epilog="Example: sidtool prepare synthetic voices --speakers 20")
@click.argument("out")
@click.option("--speakers", type=click.IntRange(min=1), default=60, help="Number of voices.")
@options.seed
@options.jobs
def synthetic(out: str, speakers: int, seed: int, jobs: int | None) -> None:
    """Generate synthetic telephone voices in NTIMIT's tree."""
    prepare_synthetic(out, speakers=speakers, seed=seed, jobs=jobs)


command.add_command(voiceprint)
