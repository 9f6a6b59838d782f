"""`sidtool cluster`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.cli.lines import print_answers
from sidtool.steps.cluster import Clustered, grouped


@click.command(epilog="Example: sidtool cluster --data callers/ calls/")
@click.argument("audio", metavar="AUDIO_OR_FOLDER...", nargs=-1, required=True)
@click.option("--data", metavar="DATA", help="Also write the groups as a Kaldi data directory.")
@click.option(
    "--strictness", default=0.0, help="From -1 (fewer, larger groups) to 1 (more, purer ones)."
)
@options.as_json
@options.network
@options.channel
@options.skip_bad
@options.jobs
def command(audio: tuple[str, ...], as_json: bool, skip_bad: bool, **given: Any) -> None:
    """Group recordings by voice. Each holds one speaker, and nobody need be enrolled.

    A line holds the file and, after a tab, its group's number, from 1.
    """
    print_answers(grouped(audio, **given), _fields, as_json=as_json, skip_bad=skip_bad)


def _fields(one: Clustered) -> list[str]:
    return [one.path, str(one.cluster)] if one.cluster else [one.path, "none", one.problem or ""]
