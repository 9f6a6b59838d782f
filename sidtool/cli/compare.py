"""`sidtool compare`."""

import json
from dataclasses import asdict
from typing import Any

import click

from sidtool.cli import options
from sidtool.settings import flag
from sidtool.steps.compare import compare, compare_trials

FOR_TWO, FOR_A_LIST = (
    ("false_accept", "threshold", "as_json"),
    ("root", "allow_commands", "skip_bad"),
)


@click.command(
    epilog="\b\nExample: sidtool compare monday.wav friday.m4a\n"
    "         sidtool compare --trials veri_test.txt --root vox1/wav scores.h5"
)
@click.argument("paths", metavar="A B | --trials LIST SCORES", nargs=-1, required=True)
@options.strictness("Pairs of different people that may pass as one.", "5")
@options.as_json
@click.option("--trials", metavar="LIST", help="Score the pairs of a VoxCeleb or Kaldi list.")
@click.option("--root", metavar="DIR", help="The folder or data directory that the list refers to.")
@options.network
@click.option("--people", metavar="FILE", help="Use this archive's model, for your own network.")
@options.audio
@options.jobs
def command(paths: tuple[str, ...], trials: str | None, **given: Any) -> None:
    """Say whether the recordings A and B are of one person. Nobody need be enrolled.

    It prints "same" or "different", a tab, and the log likelihood ratio. With --trials it writes
    the archive SCORES for `evaluate` instead. A line of the list is `1|0 first second` or
    `first second target|nontarget`.
    """
    if len(paths) != (1 if trials else 2):
        raise click.UsageError("Give two recordings, or --trials LIST and the archive to write.")
    for name in FOR_TWO if trials else FOR_A_LIST:
        if (value := given.pop(name)) is not None and value is not False:
            needs = "two recordings" if trials else "--trials"
            raise click.UsageError(f"{flag(name.removeprefix('as_'))} applies only to {needs}.")
    if trials:
        compare_trials(trials, paths[0], **given)
        return
    as_json, _ = given.pop("as_json"), given.pop("jobs")
    found = compare(paths[0], paths[1], **given)
    line = f"{'same' if found.same else 'different'}\t{found.score:.1f}"
    click.echo(json.dumps(asdict(found)) if as_json else line)
