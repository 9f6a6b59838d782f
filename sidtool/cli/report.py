"""`sidtool report`."""

import json
from contextlib import suppress
from typing import Any

import click

from sidtool.cli import options
from sidtool.steps.report import report


def _values(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for item in given:
        name, equals, value = item.partition("=")
        if not equals:
            raise click.BadParameter(f"{item!r} is not of the form NAME=VALUE.")
        values[name] = value
        with suppress(ValueError):
            values[name] = json.loads(value)  # A number, true or false.
    return values


@click.command(epilog="Example: sidtool report recipes/ntimit/report.toml exp exp/report.html")
@click.argument("description")
@click.argument("folder", metavar="EXP")
@click.argument("output", metavar="OUT.html")
@click.option(
    "--corpus",
    metavar="NAME",
    help="What was measured. Published figures from any other are marked as another corpus.",
)
@click.option("--note", help="What the report says first, of the corpus for instance.")
@click.option(
    "--set",
    "values",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_values,
    help="Override a value in the description's [set]. May be repeated.",
)
@options.paper
@options.jobs
def command(**given: Any) -> None:
    """Write one page of the tables and charts that the TOML file DESCRIPTION lays out.

    Their figures come from the archives and files under EXP. The tables are also written as CSV,
    in the folder OUT_tables. The files of --paper go to OUT_paper.
    """
    report(**given)
