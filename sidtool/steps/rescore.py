"""The N-best stage, from one score archive to another."""

import logging
import math
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Literal

import numpy as np

from sidtool.archive.base import Config, kind_of
from sidtool.archive.checks import count_overlap, require_same_front_end
from sidtool.archive.delta_tuning import auto_delta
from sidtool.archive.description import ScoreCommand, ScoreDescription
from sidtool.archive.features import FeatureArchive
from sidtool.archive.kinds import open_models
from sidtool.archive.models import ModelArchive
from sidtool.archive.scores import ScoreArchive, write_scores
from sidtool.archive.scoring import rank_in_parts
from sidtool.archive.short_lists import enrolled_rows
from sidtool.archive.systems import system_of
from sidtool.archive.training import enrollment, fit_speakers, training_config
from sidtool.archive.utterance_selection import Selection, subset_rows
from sidtool.arguments import public
from sidtool.arrays import Array
from sidtool.decision.nbest import close_calls, reorder
from sidtool.decision.ranking import Ranking, search
from sidtool.errors import SidtoolError
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.models.base import BackEnd, Bank, Scorer, ScoreType
from sidtool.models.gmm import Gmm
from sidtool.tables import Table, positions, take, text

log = logging.getLogger(__name__)

DELTA = 30.0  # The thesis's choice (Table 5.5).


@public
def rescore(
    scores: StrPath,
    second: StrPath,
    features: StrPath,
    output: StrPath,
    *,
    nbest: int = 2,
    delta: float | Literal["auto"] | None = None,
    subset: StrPath | None = None,
    enroll_subset: StrPath | None = None,
    back_end: BackEnd | None = None,
    columns: Sequence[str] | None = None,
    seed: int = 0,
    allow_overlap: bool = False,
    jobs: int | None = None,
) -> None:
    """Let a second system reorder the `nbest` of each trial whose best leads by less than `delta`.

    `features` are the second system's test features. `second` is its models, or its enrollment
    features: then only the short-listed speakers are trained, as `train` would with
    `enroll_subset`, `back_end`, `columns` and `seed`. By default `delta` is 30 for summed
    likelihoods; after any other type of score, every trial is rescored. "auto" chooses it on
    held-out enrollment speech.
    """
    refuse_input_as_output(output, [scores, second, features])
    if nbest < 1:
        raise SidtoolError(f"--nbest must be at least 1, not {nbest}")
    if not (delta is None or delta == "auto" or delta >= 0):
        raise SidtoolError(f"--delta must be a number from 0, inf or auto, not {delta:g}")
    with ExitStack() as stack:
        first = stack.enter_context(ScoreArchive(scores))
        first.require_search("rescoring")
        system_of(first, first.path).require_depth(nbest)
        if delta is None:
            delta = DELTA if first.score_type is ScoreType.SUMMED else math.inf
        if first.score_type is ScoreType.RANK and delta != math.inf:
            raise SidtoolError(
                f"{scores}: holds ranks, whose differences δ cannot measure; give --delta inf"
            )
        archive = stack.enter_context(FeatureArchive(features))
        stage: _Trained | _Untrained
        if kind_of(second) == "features":
            enroll = stack.enter_context(FeatureArchive(second))
            stage = _Untrained(enroll, enroll_subset, back_end or Gmm(), columns, seed, jobs)
        elif back_end or enroll_subset or columns:
            raise SidtoolError(f"{second}: holds models, so the options for training do not apply")
        else:
            stage = _Trained(stack.enter_context(open_models(second)))
        require_same_front_end(stage.archive, archive)
        tests = _same_trials(first, archive, subset, stage.columns)
        overlap = count_overlap(
            stage.sources, tests.sources(), origin=os.fspath(second), allow=allow_overlap
        )
        rows = enrolled_rows(first, stage.ids, os.fspath(second))
        if delta == "auto":
            delta = auto_delta(
                scores,
                second,
                nbest=nbest,
                enroll_subset=enroll_subset,
                back_end=back_end,
                columns=columns,
                seed=seed,
                jobs=jobs,
            )
        lists = [
            np.array(best)
            for _, ranking in first.rankings()
            for best in close_calls(ranking, nbest=nbest, delta=delta)
        ]
        needed = np.unique(np.concatenate(lists))
        contested = sum(map(bool, map(len, lists)))
        log.info("%d of %d trials are close, among %d speakers", contested, len(lists), len(needed))
        scorer = stage.scorer(rows[needed]) if contested else None

        def task(some: range) -> Ranking:
            if scorer is None:
                return reorder(first.ranking(some), Ranking.of([np.empty(0)] * len(some)))
            local = [np.searchsorted(needed, lists[i]) for i in some]
            found = search(scorer, tests.read(some), local)
            return reorder(
                first.ranking(some), Ranking(found.offsets, needed[found.candidates], found.scores)
            )

        write_scores(
            output,
            replace(
                ScoreDescription.derived([first.description], ScoreCommand.RESCORE, ScoreType.RANK),
                coverage=first.coverage,
                overlap=max(overlap, first.description.overlap),
                notes={
                    "nbest": nbest,
                    "delta": delta if math.isfinite(delta) else "inf",
                    "rescored_trials": contested,
                    "second": stage.config | {"path": os.fspath(second)},
                    "features": archive.path,
                },
            ),
            trials=first.trials,
            utterances=first.utterances,
            speakers=first.speakers,
            rankings=rank_in_parts(task, tests, len(rows), jobs),
        )


class _Trained:
    """A second stage from its models."""

    def __init__(self, models: ModelArchive) -> None:
        self.archive = models
        self.config: Config = models.config
        self.columns: Sequence[str] = models.columns
        self.ids: Array = models.speakers["id"]
        self.sources: Table = models.sources

    def scorer(self, speakers: Array) -> Scorer:
        return self.archive.scorer(speakers)


class _Untrained:
    """A second stage from its enrollment features."""

    def __init__(
        self,
        features: FeatureArchive,
        subset: StrPath | None,
        back_end: BackEnd,
        columns: Sequence[str] | None,
        seed: int,
        jobs: int | None,
    ) -> None:
        self.archive, self.back_end, self.seed, self.jobs = features, back_end, seed, jobs
        self.columns = columns or features.columns
        self.everyone = enrollment(features, subset, self.columns)
        self.config = training_config(features, subset, back_end, seed)
        self.ids = text(self.everyone.ids)
        self.sources = self.everyone.sources()

    def scorer(self, speakers: Array) -> Scorer:
        seed, jobs = self.seed, self.jobs
        shared = self.back_end.fit_shared(self.everyone, columns=self.columns, seed=seed, jobs=jobs)
        chosen = self.everyone.take(speakers.tolist())
        banks = list(fit_speakers(self.back_end, shared, chosen, seed=seed, jobs=jobs))
        return self.back_end.scorer(shared, Bank.join(banks))


def _same_trials(
    first: ScoreArchive, features: FeatureArchive, subset: StrPath | None, columns: Sequence[str]
) -> Selection:
    """The first stage's trials, in the second stage's features."""
    wanted = first.utterances
    rows = features.find(wanted["id"].tolist(), first.path)
    if subset is not None and not np.isin(rows, subset_rows(features, subset)).all():
        raise SidtoolError(
            f"{subset}: lacks test utterances of {first.path}; to choose the enrollment features, "
            "give --enroll-subset"
        )
    first.require_same_audio(take(features.utterances, rows), features.path)
    owners = positions(first.trials["id"], wanted["trial"])
    groups = np.split(rows, np.flatnonzero(np.diff(owners)) + 1)
    return Selection(features, first.trials["id"].tolist(), groups, features.find_columns(columns))
