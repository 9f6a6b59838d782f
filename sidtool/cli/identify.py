"""`sidtool identify`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.cli.lines import print_answers
from sidtool.recognition.answers import Identification
from sidtool.recognizer import TOP, Recognizer
from sidtool.steps.identify import answers


@click.command(epilog="Example: sidtool identify people.h5 call.wav")
@click.argument("people")
@click.argument("audio", metavar="AUDIO_OR_FOLDER...", nargs=-1, required=True)
@click.option("--closed-set", is_flag=True, help="Assume no strangers: always name the best.")
@options.strictness("Strangers that may be named.", "as enrolled, usually 5")
@click.option("--window", type=float, metavar="SECONDS", help="Answer for each stretch this long.")
@click.option("--top", type=click.IntRange(1), default=TOP, help="Candidates to keep.")
@options.as_json
@options.network
@options.audio
@options.jobs
def command(
    people: str, audio: tuple[str, ...], as_json: bool, skip_bad: bool, **given: Any
) -> None:
    """Say who, of the PEOPLE from `enroll`, is speaking in each recording, or that it is unknown.

    A line holds, between tabs: the file, the start and end with --window, the name or "unknown"
    with the reason, and the best candidates with their scores. "-" is standard input.

    Given an RTTM file (and its audio, unless that lies beside it) or a Kaldi data directory, it
    answers for each turn or segment, with its start and end.
    """
    with Recognizer(people, network=given.pop("network")) as known:
        level = known.threshold(
            **{n: given.pop(n) for n in ("closed_set", "false_accept", "threshold")}
        )
        timed = given["window"] is not None
        found = answers(known, audio, level, **given)
        print_answers(found, lambda one: _fields(one, timed), as_json=as_json, skip_bad=skip_bad)


def _fields(answer: Identification, timed: bool) -> list[str]:
    times = [f"{answer.start:.2f}", f"{answer.end:.2f}"] if timed or answer.segment else []
    name = f"unknown ({answer.reason})" if answer.speaker is None else answer.speaker
    best = ", ".join(f"{one.speaker} {one.score:.1f}" for one in answer.candidates)
    return [answer.path, *times, name, answer.problem or best]
