"""`sidtool group`."""

import json
from collections.abc import Iterator, Mapping
from statistics import median
from typing import Any

import click

from sidtool.cli import options
from sidtool.decision.clusters import Clusters
from sidtool.decision.groups import DETECTORS
from sidtool.report.sheets import Sheet
from sidtool.steps.group import group

LISTED_GROUPS = 12
HEADINGS = {
    "speakers": "speakers",
    "trials": "trials",
    "accuracy": "found %",
    "always_found": "always found %",
    "consistency": "consistent %",
    "label_accuracy": "label right %",
    "all_correct": "always right %",
}


@click.command(epilog="Example: sidtool group enroll.h5 test.h5 groups.h5")
@click.argument("enroll_features", metavar="ENROLL_FEATS")
@click.argument("features", metavar="FEATS")
@click.argument("output", metavar="GROUPS")
@options.choice_of(DETECTORS, "--detector", Clusters.name)
@click.option("--perfect", is_flag=True, help="An oracle: send each trial to its speaker's group.")
@options.pool
@options.subset
@options.enroll_subset
@click.option(
    "--train-subset",
    metavar="DATA",
    show_default="the enrolled ones",
    help="Train the dialect models on these utterances of ENROLL_FEATS.",
)
@options.seed
@options.allow_overlap
@options.as_json
@options.jobs
def command(as_json: bool, **given: Any) -> None:
    """Group the speakers of ENROLL_FEATS, and write a short list for each trial in FEATS.

    `sidtool score --groups GROUPS` then searches those lists alone.

    \b
    clusters        groups found in the data; a trial searches every plausible one
    pitch           gender by mean F0, from `extract --feat pitch`
    plp             group A or B, from `extract --feat plp --plp-form peaks`
    dialect         a GMM for each region
    gender, region  the true labels (oracles)
    """
    detector = options.chosen(DETECTORS, Clusters.name, given)
    summary = group(detector=detector, **given)
    click.echo(json.dumps(summary) if as_json else "\n".join(_lines(summary)))


def _lines(summary: Mapping[str, Any]) -> Iterator[str]:
    sizes = summary["groups"]
    shown = ", ".join(f"{name} {size}" for name, size in sizes.items())
    if len(sizes) > LISTED_GROUPS:
        counts = sizes.values()
        shown = f"{min(counts)} to {max(counts)} speakers, median {median(counts):g}"
    yield f"detector: {summary['detector']}{' (oracle)' if summary['oracle'] else ''}"
    yield f"groups: {len(sizes)} ({shown})"
    records = [
        {"region": name} | {title: figures[key] for key, title in HEADINGS.items()}
        for name, figures in [*summary["by_region"].items(), ("all", summary)]
    ]
    yield Sheet.of(f"searched: {summary['searched']:.1f} % of the speakers", records).as_text()
