"""`sidtool validate`."""

import json
from dataclasses import asdict
from typing import Any

import click

from sidtool.cli import options
from sidtool.errors import SidtoolError, counted
from sidtool.features.pfs import Pfs
from sidtool.steps.validate import Validation, validate


@click.command(epilog="Example: sidtool validate data/enroll")
@click.argument("data")
@click.option("--rate", default=Pfs.rate, help="Analysis rate in Hz; slower audio is a problem.")
@options.channel
@options.allow_commands
@options.as_json
@options.jobs
def command(data: str, as_json: bool, **given: Any) -> None:
    """List every problem of the corpus DATA, then summarise the part that is usable.

    All the audio is decoded. The exit status is 1 if there is any problem.
    """
    found = validate(data, **given)
    click.echo(json.dumps(asdict(found)) if as_json else _text(found))
    if count := len(found.problems):
        raise SidtoolError(f"{data}: {counted(count, 'problem')}; mend what is listed")


def _text(found: Validation) -> str:
    rows = {
        "problems": str(len(found.problems)),
        "speakers": str(found.speakers),
        "utterances": str(found.utterances),
        "hours": f"{found.hours:.3f}",
        "rates": ", ".join(f"{rate} Hz ({files})" for rate, files in found.rates.items()),
        "genders": ", ".join(f"{name} ({count})" for name, count in found.genders.items()),
        "regions": ", ".join(f"{name} ({count})" for name, count in found.regions.items()),
        "shortest": ", ".join(f"{name} ({time:.1f} s)" for name, time in found.shortest.items()),
        "passed over": ", ".join(f"{kind} ({count})" for kind, count in found.passed_over.items()),
    }
    return "\n".join(found.problems + [f"{name:12}{text}" for name, text in rows.items() if text])
