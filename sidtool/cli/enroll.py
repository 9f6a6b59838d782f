"""`sidtool enroll`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.errors import counted, some
from sidtool.interchange.rttm import is_rttm_file
from sidtool.steps.enroll import enroll

EDITS = ("remove", "rename", "drop", "background", "false_accept", "threshold")


def _new_names(
    _: click.Context, __: click.Parameter, pairs: tuple[tuple[str, str], ...]
) -> dict[str, str] | None:
    names = dict(pairs)
    if twice := sorted({old for old, new in pairs if names[old] != new}):
        raise click.BadParameter(f"{some(twice)} would get two names.")
    return names or None


@click.command(epilog="Example: sidtool enroll voices/ people.h5")
@click.argument("paths", metavar="[DATA] PEOPLE", nargs=-1, required=True)
@click.option(
    "--speaker",
    "speakers",
    metavar="LABEL NAME",
    nargs=2,
    multiple=True,
    callback=_new_names,
    help="Enroll this speaker of an RTTM file under a name; may be repeated.",
)
@click.option("--remove", metavar="NAME", multiple=True, help="Delete a person; may be repeated.")
@click.option(
    "--rename",
    metavar="OLD NEW",
    nargs=2,
    multiple=True,
    callback=_new_names,
    help="Rename a person, or merge two.",
)
@click.option("--drop", metavar="AUDIO", multiple=True, help="Forget one recording.")
@click.option("--sync", is_flag=True, help="Forget all people and recordings that DATA lacks.")
@click.option("--background", metavar="DATA", help="Other people, who are never to be named.")
@click.option("--remove-background", is_flag=True, help="Forget those that were given before.")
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
    edits_only = given["remove_background"] or any(given[name] not in (None, ()) for name in EDITS)
    if len(data) > 1 or not (data or edits_only):
        raise click.UsageError("Give one folder of people or one RTTM file, then the archive.")
    done = enroll(data[0] if data else None, people, **given)
    counts = {"renamed": len(given["rename"] or {}), "moved": done.moved, "dropped": done.dropped}
    edits = [f", {count} {what}" for what, count in counts.items() if count]
    click.echo(
        f"{people}: {done.speakers} enrolled ({done.added} added, {done.removed} removed), "
        f"{counted(done.utterances, 'new utterance')}{''.join(edits)}"
    )
