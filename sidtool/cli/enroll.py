"""`sidtool enroll`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.steps.enroll import FALSE_ACCEPT, enroll


@click.command(epilog="Example: sidtool enroll voices/ people.h5")
@click.argument("paths", metavar="[DATA] PEOPLE", nargs=-1, required=True)
@click.option(
    "--background", metavar="DATA", help="Other people's speech, to fit and calibrate with."
)
@click.option("--remove", metavar="NAME", multiple=True, help="Delete a person; may be repeated.")
@click.option(
    "--false-accept",
    type=float,
    metavar="PERCENT",
    show_default=f"as before, or {FALSE_ACCEPT:g}",
    help="Strangers' sentences that `identify` may name by default.",
)
@options.audio
@options.jobs
def command(paths: tuple[str, ...], **given: Any) -> None:
    """Create the archive PEOPLE from the voices in DATA, or add what is new in DATA to it.

    DATA is a folder with one subfolder of recordings for each person, or a Kaldi data directory.
    It may be left out with --remove, --background or --false-accept.
    """
    *data, people = paths
    alone = given["remove"] or given["background"] or given["false_accept"] is not None
    if len(data) > 1 or not (data or alone):
        raise click.UsageError("Give one corpus, then the archive.")
    done = enroll(data[0] if data else None, people, **given)
    click.echo(
        f"{people}: {done.speakers} enrolled ({done.added} added, {done.removed} removed), "
        f"{done.utterances} new utterance{'s' * (done.utterances != 1)}"
    )
