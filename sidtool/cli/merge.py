"""`sidtool merge`."""

import click

from sidtool.steps.merge import merge


@click.command(epilog="Example: sidtool merge feats.1.h5 feats.2.h5 feats.3.h5 feats.h5")
@click.argument("shards", metavar="SHARD...", nargs=-1, required=True)
@click.argument("output", metavar="OUT")
def command(shards: tuple[str, ...], output: str) -> None:
    """Join the shards of one `extract`, `train` or `score`, in any order, into the archive OUT.

    OUT holds what one run without --shard would have written. A shard that is missing, given
    twice or from another job is an error.
    """
    merge(shards, output)
