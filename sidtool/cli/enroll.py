"""`sidtool enroll`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.errors import counted
from sidtool.interchange.rttm import is_rttm_file
from sidtool.steps.enroll import enroll

EDITS = ("remove", "rename", "drop", "background", "false_accept", "threshold")


@click.command(epilog="Example: sidtool enroll voices/ people.h5")
@click.argument("paths", metavar="[DATA] PEOPLE", nargs=-1, required=True)
@click.option(
    "--speaker",
    "speakers",
    metavar="LABEL NAME",
    nargs=2,
    multiple=True,
    help="Enroll this speaker of an RTTM file under a name; may be repeated.",
)
@click.option("--remove", metavar="NAME", multiple=True, help="Delete a person; may be repeated.")
@click.option(
    "--rename", metavar="OLD NEW", nargs=2, multiple=True, help="Rename a person, or merge two."
)
@click.option("--drop", metavar="AUDIO", multiple=True, help="Forget one recording.")
@click.option("--sync", is_flag=True, help="Forget all people and recordings that DATA lacks.")
@click.option("--background", metavar="DATA", help="Other people, who are never to be named.")
@options.strictness("Strangers that may be named by default.", "as before, or 5")
@options.network
@click.option("--model", metavar="FILE", help="A model of your own instead of the built-in one.")
@options.audio
@options.jobs
def command(paths: tuple[str, ...], **given: Any) -> None:
    """Create the archive PEOPLE from the voices in DATA, or add what is new in DATA to it.

    DATA is a folder with a subfolder of recordings for each person, or with one file for each
    (Ann.wav, Bo.wav), or a Kaldi data directory. It may be left out to only edit the archive.

    It may also be an RTTM file from `diarize`, followed by its audio unless that lies beside it.
    """
    *data, people = paths
    if data and is_rttm_file(data[0]):
        data, given["audio"] = data[:1], data[1:]
    given["speakers"] = dict(given["speakers"])
    if len(data) > 1 or not (data or any(given[name] not in (None, ()) for name in EDITS)):
        raise click.UsageError("Give one corpus, then the archive.")
    renames = given.pop("rename")
    if len(dict(renames)) < len(renames):
        raise click.UsageError("--rename gives one person two new names.")
    done = enroll(data[0] if data else None, people, rename=dict(renames), **given)
    edits = [f", {n} {what}" for what, n in (("moved", done.moved), ("dropped", done.dropped)) if n]
    click.echo(
        f"{people}: {done.speakers} enrolled ({done.added} added, {done.removed} removed), "
        f"{counted(done.utterances, 'new utterance')}{''.join(edits)}"
    )
