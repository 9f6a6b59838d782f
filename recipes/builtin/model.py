"""Fit the recognizer's built-in model: sidtool/builtin/model.npz.

    python recipes/builtin/model.py CORPORA SOUNDS sidtool/builtin/model.npz

It needs the speaker network, and takes about ten minutes on two cores. It never hears the readers
of chapters48, nor the last two sentences of anyone in phone420. The calibration is fitted on scores
that members gave to a corpus which they had not heard, one corpus at a time.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
from model_calibration import fit
from model_material import CORPORA, Speaker, speakers
from model_trials import Table, tables, training_pieces

from sidtool.parallel import one_blas_thread, ordered_map
from sidtool.recognition.ensemble import Ensemble
from sidtool.recognition.members import MEMBERS
from sidtool.recognition.members.network import NetworkMember
from sidtool.recognition.model import CLASSIC, NETWORK, Model
from sidtool.recognition.people import scrambled

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def unfitted() -> Ensemble:
    """Every registered member."""
    return Ensemble([member for kind in MEMBERS.classes() for member in kind.built_in()])


def left_out_tables(ensemble: Ensemble, everyone: Sequence[Speaker]) -> dict[str, list[Table]]:
    """For each calibration, every corpus's scores by members that were fitted on the others."""

    def without(corpus: str) -> list[list[Table]]:
        fitted = ensemble.fitted(
            [training_pieces(s) for s in everyone if s.person.corpus != corpus]
        )
        classic = fitted.only(set(fitted.labels) - {NetworkMember.name})
        return tables([fitted, classic], [s for s in everyone if s.person.corpus == corpus])

    found = list(ordered_map(without, list(CORPORA.values()), label="left out", threads=True))
    return {
        name: [table for own in found for table in own[place]]
        for place, name in enumerate((NETWORK, CLASSIC))
    }


def half_of(name: str) -> int:
    """0 or 1, for a person's name in phone420's speakers.tsv."""
    return int(scrambled(name), 16) % 2


def save(model: Model, path: Path) -> None:
    with path.open("wb") as file:
        model.save(file)


@click.command(help=__doc__.partition("\n")[0])
@click.argument("corpora", type=FOLDER)
@click.argument("sounds", type=FOLDER)
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--halves",
    type=FOLDER,
    help="Also write without0.npz and without1.npz here, whose members have each not heard one "
    "half of phone420's people, to measure on that half.",
)
def main(corpora: Path, sounds: Path, out: Path, halves: Path | None) -> None:
    ensemble = unfitted()
    everyone = speakers(ensemble, corpora, sounds)
    with one_blas_thread:  # The sums in a matrix product depend on its number of threads.
        calibrations = {n: fit(own) for n, own in left_out_tables(ensemble, everyone).items()}
        model = Model(ensemble.fitted([training_pieces(one) for one in everyone]), calibrations)
        save(model, out)
        for half in (0, 1) if halves else ():
            rest = [training_pieces(one) for one in everyone if half_of(one.person.name) != half]
            save(replace(model, ensemble=ensemble.fitted(rest)), halves / f"without{half}.npz")


if __name__ == "__main__":
    main()
