"""`sidtool info`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import click

from sidtool.cli import options
from sidtool.steps.info import info


@click.command(epilog="Example: sidtool info people.h5")
@click.argument("archive")
@options.as_json
def command(archive: str, as_json: bool) -> None:
    """Say what ARCHIVE is, what it holds and what made it."""
    found = info(archive)
    click.echo(json.dumps(found) if as_json else "\n".join(_lines(_brief(found))))


def _brief(found: dict[str, Any]) -> dict[str, Any]:
    """Of an archive of people, without the hundreds of settings that only its JSON needs."""
    if "threshold" not in found:
        return found
    kept = {
        key: value for key, value in found.items() if key not in ("columns", "learned", "config")
    }
    rounded = {key: round(kept[key], 2) for key in ("threshold", "verify_threshold")}
    more = {
        key: found["config"].get(key) for key in ("false_accept", "frozen", "background_voices")
    }
    return kept | rounded | more


def _lines(mapping: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in mapping.items():
        if value == {}:
            continue
        if isinstance(value, Mapping):
            yield f"{indent}{key}:"
            yield from _lines(value, indent + "  ")
        elif isinstance(value, list):
            yield f"{indent}{key}: {', '.join(map(str, value))}"
        elif value is not None:
            yield f"{indent}{key}: {value}"
