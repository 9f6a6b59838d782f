"""`sidtool identify`."""

import json
from dataclasses import asdict
from typing import Any

import click

from sidtool.cli import options
from sidtool.report.sheets import printable
from sidtool.steps.identify import TOP, Identification, identify


@click.command(epilog="Example: sidtool identify people.h5 call.wav")
@click.argument("people")
@click.argument("audio", metavar="AUDIO_OR_FOLDER...", nargs=-1, required=True)
@click.option("--closed-set", is_flag=True, help="Assume no strangers: always name the best.")
@click.option(
    "--false-accept",
    type=float,
    metavar="PERCENT",
    show_default="as enrolled, usually 5",
    help="Strangers' sentences that may be named.",
)
@click.option("--window", type=float, metavar="SECONDS", help="Answer for each stretch this long.")
@click.option("--top", type=click.IntRange(1), default=TOP, help="Candidates to keep.")
@options.as_json
@options.channel
@options.skip_bad
@options.jobs
def command(people: str, audio: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Say who, of the PEOPLE from `enroll`, is speaking in each recording, or that it is unknown.

    A line holds, between tabs: the file, the start and end with --window, the name or "unknown"
    with the reason, and the best candidates with their scores.
    """
    for answer in identify(people, *audio, **given):
        timed = given["window"] is not None
        click.echo(json.dumps(asdict(answer)) if as_json else _line(answer, timed))


def _line(answer: Identification, timed: bool) -> str:
    times = [f"{answer.start:.2f}", f"{answer.end:.2f}"] if timed else []
    name = f"unknown ({answer.reason})" if answer.speaker is None else answer.speaker
    best = ", ".join(f"{one.speaker} {one.score:.1f}" for one in answer.candidates)
    return "\t".join(map(printable, [answer.path, *times, name, best]))
