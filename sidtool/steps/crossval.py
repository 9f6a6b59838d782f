"""Development scores from held-out enrollment speech."""

from collections.abc import Sequence

from sidtool.archive.crossvalidation import FOLDS, cross_validate
from sidtool.arguments import public
from sidtool.errors import SidtoolError
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.models.base import BackEnd
from sidtool.models.gmm import Gmm

MOST_FOLDS = 10_000


@public
def crossval(
    features: StrPath,
    output: StrPath,
    back_end: BackEnd | None = None,
    *,
    folds: int = FOLDS,
    pool: bool = False,
    top: int | None = None,
    subset: StrPath | None = None,
    columns: Sequence[str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> None:
    """Score each utterance of `features` against models that were trained without it.

    Fold i holds out recordings i, i + `folds`, … of every speaker. A speaker with one recording
    gives up runs of its segments; one with a single utterance, equal parts of it. With `pool`,
    all that a fold holds out of a speaker is one trial.
    """
    refuse_input_as_output(output, [features])
    if not 2 <= folds <= MOST_FOLDS:
        raise SidtoolError(f"--folds must be from 2 to {MOST_FOLDS}, not {folds}")
    cross_validate(
        features,
        output,
        back_end or Gmm(),
        folds=folds,
        pool=pool,
        top=top,
        subset=subset,
        columns=columns,
        seed=seed,
        jobs=jobs,
    )
