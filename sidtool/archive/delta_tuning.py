"""Choosing the N-best stage's δ on held-out enrollment speech (Lerato's second recommendation)."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import numpy as np

from sidtool.archive.base import kind_of
from sidtool.archive.checks import count_overlap
from sidtool.archive.crossvalidation import cross_validate
from sidtool.archive.features import FeatureArchive
from sidtool.archive.models import SOURCE_LABELS, ModelArchive
from sidtool.archive.scores import ScoreArchive
from sidtool.archive.training import enrollment
from sidtool.decision.delta import best_delta, second_opinions
from sidtool.errors import SidtoolError
from sidtool.files import StrPath
from sidtool.models.base import BackEnd
from sidtool.models.gmm import Gmm

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _System:
    """How a stage's models are trained."""

    features: StrPath
    back_end: BackEnd
    subset: StrPath | None
    columns: Sequence[str] | None
    seed: int

    @classmethod
    def of(cls, models: StrPath) -> "_System":
        with ModelArchive(models) as archive:
            config = archive.config
            if not os.path.exists(config.get("features", "")):
                raise SidtoolError(
                    f"{models}: --delta auto needs the features that trained it "
                    f"({config.get('features', 'none')}); run it where they are, or give a number"
                )
            trained = (config["subset"], archive.columns, config["seed"])
            with FeatureArchive(config["features"]) as features:
                found = enrollment(features, config["subset"], None).utterances("speaker")
                same = features.config["front_end"] == config["front_end"]
            if not same or any(
                not np.array_equal(found[n], archive.sources[n]) for n in SOURCE_LABELS
            ):
                raise SidtoolError(
                    f"{models}: its enrollment features ({config['subset'] or config['features']}) "
                    "have changed since, so --delta auto might tune on test audio; train again"
                )
            return cls(config["features"], archive.back_end, *trained)

    def develop(self, output: str, pool: bool, top: int | None, jobs: int | None) -> None:
        cross_validate(
            self.features,
            output,
            self.back_end,
            pool=pool,
            top=top,
            subset=self.subset,
            columns=self.columns,
            seed=self.seed,
            jobs=jobs,
        )


def auto_delta(
    scores: StrPath,
    second: StrPath,
    *,
    nbest: int = 2,
    enroll_subset: StrPath | None = None,
    back_end: BackEnd | None = None,
    columns: Sequence[str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> float:
    """The δ with which `rescore`, given the same arguments, does best in cross-validation.

    Both stages are trained again from the enrollment features that their archives name. Nothing
    of the test trials is used, except whether they are pooled.
    """
    with ScoreArchive(scores) as archive:
        tested = archive.utterances
        models = (archive.description.models or {}).get("path", "")
        pool = archive.description.pooled
    if not os.path.exists(models):
        raise SidtoolError(
            f"{scores}: --delta auto needs scores straight from `score`, and their models "
            f"({models or 'none'}); run it where they are, or give a number"
        )
    first = _System.of(models)
    given = _System(second, back_end or Gmm(), enroll_subset, columns, seed)
    other = given if kind_of(second) == "features" else _System.of(second)
    with TemporaryDirectory() as folder:
        paths = [os.path.join(folder, f"{stage} stage") for stage in ("first", "second")]
        first.develop(paths[0], pool, max(2, nbest), jobs)
        other.develop(paths[1], pool, None, jobs)
        with ScoreArchive(paths[0]) as ours, ScoreArchive(paths[1]) as theirs:
            if not np.array_equal(ours.trials["id"], theirs.trials["id"]):
                raise SidtoolError(
                    f"{first.features} and {other.features} enroll different utterances, so "
                    "--delta auto cannot compare them; enroll the same, or give a number"
                )
            for held_out in (ours, theirs):
                if count_overlap(held_out.utterances, tested, origin="", allow=True):
                    raise SidtoolError(
                        f"{scores}: its test audio is among the enrollment speech, so --delta auto "
                        "would tune on it; keep them apart, or give a number"
                    )
            margins, gains = np.hstack(
                [
                    second_opinions(ours.ranking(some), ranking, ours.truth[some], nbest=nbest)
                    for some, ranking in theirs.rankings()
                ]
            )
    delta = best_delta(margins, gains)
    gained = gains[margins < delta].sum()
    log.info("δ = %.3g gains %d of %d held-out trials", delta, gained, len(gains))
    return delta
