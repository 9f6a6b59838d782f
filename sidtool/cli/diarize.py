"""`sidtool diarize`."""

import os
import re
from typing import Any

import click

from sidtool.cli import options
from sidtool.recognition.diarization import Speakers
from sidtool.steps.diarize import FORMATS, diarize_files

NOT_AUDIO = (".h5", ".srt", ".vtt", *(one.suffix.lower() for one in FORMATS.values()))


def _speakers(_: click.Context, __: click.Parameter, text: str | None) -> Speakers:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{0,6})(?:(-|:|,|\.\.)([0-9]{0,6}))?", text.strip())
    if not found or not (found[1] or found[3]):
        raise click.BadParameter(f"{text!r} is neither a number nor a range such as 2-5 or 3-")
    least, most = (int(number) if number else None for number in (found[1], found[3]))
    return (least, most) if found[2] else least


@click.command(epilog="Example: sidtool diarize --people people.h5 meeting.m4a")
@click.argument("audio", metavar="AUDIO_OR_FOLDER...", nargs=-1, required=True)
@click.option("--people", metavar="PEOPLE", help="An archive from `enroll`, to give names.")
@click.option(
    "--speakers",
    metavar="N|MIN-MAX",
    callback=_speakers,
    show_default="found",
    help="Their number, or a range such as 2-5 or 3-.",
)
@click.option(
    "--format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    show_default="by the output's name, or table",
    help="How to write the turns.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option(
    "--output",
    "-o",
    metavar="FILE|FOLDER/",
    default="-",
    show_default="standard output",
    help="Where to write. A folder gets a file for each recording.",
)
@click.option(
    "--transcript", metavar="FILE", help="Whisper's JSON, SRT or VTT, to write back with speakers."
)
@click.option("--picture", metavar="FILE", help="Also draw a timeline, as .png, .svg or .pdf.")
@options.strictness("Strangers that may be named.", "as enrolled, usually 5")
@options.network
@options.channel
@options.skip_bad
@options.jobs
def command(audio: tuple[str, ...], as_json: bool, format: str | None, **given: Any) -> None:
    """Say who spoke when in each recording. "-" is standard input.

    Speakers are speaker1, speaker2 and so on. With --people, those who are enrolled get their
    names, and the others are unknown1, unknown2 and so on. The sides of a stereo call are heard
    apart, and each turn says its channel.
    """
    if as_json and format not in (None, "json"):
        raise click.UsageError(f"--json and --format {format} disagree; give one.")
    misplaced = [
        path for path in audio if path.lower().endswith(NOT_AUDIO) and not os.path.isdir(path)
    ]
    if misplaced and not given["skip_bad"]:
        raise click.UsageError(
            f"{misplaced[0]} is not audio. An archive goes after --people, a transcript after "
            "--transcript, and a file to write after --output."
        )
    diarize_files(*audio, format="json" if as_json else format, **given)
