"""`sidtool train`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.models import BACK_ENDS
from sidtool.models.gmm import Gmm
from sidtool.steps.train import train


@click.command(epilog="Example: sidtool train --subset data/enroll feats.h5 models.h5")
@click.argument("features", metavar="FEATS")
@click.argument("output", metavar="MODELS")
@options.choice_of(BACK_ENDS, "--model", Gmm.name)
@options.subset
@options.columns
@options.seed
@options.shard
@options.jobs
def command(features: str, output: str, **given: Any) -> None:
    """Train a model for each speaker in FEATS and write them to the archive MODELS."""
    back_end = options.chosen(BACK_ENDS, Gmm.name, given)
    train(features, output, back_end, **given)
