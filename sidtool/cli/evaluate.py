"""`sidtool evaluate`."""

import json
from typing import Any

import click

from sidtool.cli import options
from sidtool.errors import SidtoolError
from sidtool.evaluation.diarization import COLLAR
from sidtool.evaluation.summary import BREAKDOWNS, Measures
from sidtool.interchange.rttm import is_rttm
from sidtool.report.conversations import error_sheet
from sidtool.report.results import sheets
from sidtool.settings import flag
from sidtool.steps.evaluate import evaluate
from sidtool.steps.evaluate_turns import evaluate_turns

OF_TURNS = ("collar", "overlap")


@click.command(epilog="Example: sidtool evaluate --top 2 pfs.h5 2best.h5")
@click.argument("scores", nargs=-1, required=True)
@options.as_json
@click.option("--report", metavar="OUT.html", help="Also write a page with charts, and CSV files.")
@options.paper
@click.option("--note", help="What the report says first, of the corpus for instance.")
@click.option(
    "--names",
    metavar="NAME,...",
    callback=options.names,
    show_default="file names",
    help="The systems' names.",
)
@click.option(
    "--top",
    type=int,
    metavar="N",
    multiple=True,
    help="Also the oracle N-best rate: the speaker is among the best N. May be repeated.",
)
@click.option(
    "--by",
    type=click.Choice(BREAKDOWNS),
    multiple=True,
    help="Also the rate for each of these. May be repeated.",
)
@click.option(
    "--confusion", is_flag=True, help="Also the confusions by region and gender, and by speaker."
)
@click.option("--population", is_flag=True, help="Also the mean rate in smaller populations.")
@click.option(
    "--runs", is_flag=True, help="SCORES are repeats of one experiment: give mean and deviation."
)
@click.option(
    "--detection/--no-detection",
    default=None,
    show_default="where the scores allow",
    help="EER, minDCF and Cllr.",
)
@click.option(
    "--p-target",
    default=Measures.p_target,
    help="Prior of a same-speaker pair, for minDCF.",
)
@click.option(
    "--false-accept",
    type=float,
    multiple=True,
    default=Measures.false_accept,
    help="Percentage of strangers named, at which to give the open-set rates. May be repeated.",
)
@click.option("--threshold", type=float, help="Also the open-set rates at this score.")
@click.option(
    "--bootstrap",
    type=click.IntRange(0),
    default=Measures.bootstrap,
    help="Draws of the speakers, for the interval of a difference.",
)
@options.seed
@click.option("--collar", default=COLLAR, help="For RTTM: seconds not scored around a boundary.")
@click.option("--overlap", is_flag=True, help="For RTTM: also score overlapping speech.")
def command(scores: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Measure the systems in the archives SCORES, and compare each later one with the first.

    Given a reference RTTM and a hypothesis RTTM (files or folders) instead, measure the
    diarization error rate.
    """
    of_turns = any(map(is_rttm, scores))
    source = click.get_current_context().get_parameter_source
    for name in [name for name in given if (name in OF_TURNS) != of_turns]:
        if source(name) is click.core.ParameterSource.COMMANDLINE:
            kind = "RTTM files" if of_turns else "score archives"
            raise SidtoolError(f"{flag(name)} does not apply to {kind}; leave it out")
        del given[name]
    if of_turns and len(scores) != 2:
        raise SidtoolError("give two RTTM files or folders: the reference, then the hypothesis")
    result = evaluate_turns(*scores, **given) if of_turns else evaluate(*scores, **given)
    if as_json:
        click.echo(json.dumps(result))
    else:
        tables = [error_sheet(result)] if of_turns else sheets(result)
        click.echo("\n\n".join(sheet.as_text() for sheet in tables))
