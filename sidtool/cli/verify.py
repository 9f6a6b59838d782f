"""`sidtool verify`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.cli.lines import print_answers
from sidtool.recognition.answers import Verification
from sidtool.recognizer import Recognizer
from sidtool.steps.verify import verifications


@click.command(epilog="Example: sidtool verify people.h5 Ann call.wav")
@click.argument("people")
@click.argument("name")
@click.argument("audio", metavar="AUDIO_OR_FOLDER...", nargs=-1, required=True)
@options.strictness("Impostors that may be accepted.", "as enrolled, usually 5")
@options.as_json
@options.network
@options.channel
@options.skip_bad
@options.jobs
def command(people: str, as_json: bool, skip_bad: bool, **given: Any) -> None:
    """Say whether each recording is of NAME, one of the PEOPLE from `enroll`.

    A line holds, between tabs: the file, the name, "accepted" or "rejected" with the reason, and
    the score. The exit status tells of errors only, not of the answer. "-" is standard input.
    """
    with Recognizer(people, network=given.pop("network")) as known:
        strictness = {name: given.pop(name) for name in ("false_accept", "threshold")}
        found = verifications(known, threshold=known.threshold(claimed=True, **strictness), **given)
        print_answers(found, _fields, as_json=as_json, skip_bad=skip_bad)


def _fields(answer: Verification) -> list[str]:
    verdict = "accepted" if answer.accepted else f"rejected ({answer.reason})"
    score = "" if answer.score is None else f"{answer.score:.1f}"
    return [answer.path, answer.speaker, verdict, answer.problem or score]
