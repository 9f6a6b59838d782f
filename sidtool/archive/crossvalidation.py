"""Cross-validation on a feature archive, for `crossval` and for choosing δ."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sidtool.archive.description import ScoreCommand, ScoreDescription
from sidtool.archive.features import FeatureArchive
from sidtool.archive.scores import write_scores
from sidtool.archive.scoring import rank_in_parts
from sidtool.archive.training import enrollment, fit, hold_out, training_config
from sidtool.archive.utterance_selection import Selection
from sidtool.arrays import Array
from sidtool.decision.ranking import Coverage, Ranking, search
from sidtool.errors import SidtoolError
from sidtool.files import StrPath
from sidtool.models.base import BackEnd
from sidtool.tables import Table, concatenate, take, text

FOLDS = 4


def cross_validate(
    features: StrPath,
    output: StrPath,
    back_end: BackEnd,
    *,
    folds: int = FOLDS,
    pool: bool,
    top: int | None,
    subset: StrPath | None,
    columns: Sequence[str] | None,
    seed: int,
    jobs: int | None,
) -> None:
    """Write a score archive in which each fold is scored by models trained on the others."""
    with FeatureArchive(features) as archive:
        columns = columns or archive.columns
        speakers = _divisible(enrollment(archive, subset, columns), folds)
        splits = [hold_out(speakers, fold, folds) for fold in range(folds)]
        rounds = [
            (training, _trials(held, fold, pool))
            for fold, (training, held) in enumerate(splits)
            if len(held)
        ]
        if not rounds:
            raise SidtoolError(f"{features}: no speaker has speech to spare; give more of each")

        def rankings() -> Iterator[Ranking]:
            for training, trials in rounds:
                scorer = back_end.scorer(*fit(back_end, training, columns, seed=seed, jobs=jobs))
                yield from rank_in_parts(
                    lambda some: search(scorer, trials.read(some), top=top),  # noqa: B023
                    trials,
                    len(training),
                    jobs,
                )

        write_scores(
            output,
            ScoreDescription(
                command=ScoreCommand.CROSSVAL,
                score_type=back_end.score_type,
                coverage=Coverage.of_search(top, len(speakers)),
                pooled=pool,
                top=top,
                models=training_config(archive, subset, back_end, seed) | {"columns": columns},
                notes={"folds": folds, "features": os.fspath(features)},
            ),
            trials=concatenate([t.labels("speaker", "gender", "region") for _, t in rounds]),
            utterances=concatenate([trials.utterances("trial") for _, trials in rounds]),
            speakers=speakers.labels("gender", "region"),
            rankings=rankings(),
        )


def _trials(held: Selection, fold: int, pool: bool) -> Selection:
    if pool:
        return replace(held, ids=[f"{speaker}#{fold}" for speaker in held.ids])
    return held.singly()


class _Recut(FeatureArchive):
    """An open archive's vectors, cut into other utterances."""

    def __init__(self, archive: FeatureArchive, offsets: Array, utterances: Table) -> None:
        self.path, self.vectors, self.columns = archive.path, archive.vectors, archive.columns
        self.offsets, self.utterances = offsets, utterances


def _divisible(speakers: Selection, folds: int) -> Selection:
    """`speakers`, with the utterance of anyone who has only one cut into `folds` parts."""
    archive = speakers.features
    parts = np.ones(len(archive.counts), np.int64)
    parts[[rows[0] for rows in speakers.rows if len(rows) == 1]] = folds
    parts[archive.counts < folds] = 1
    origin = np.repeat(np.arange(len(parts)), parts)
    first = np.cumsum(parts) - parts
    part, whole = np.arange(len(origin)) - first[origin], parts[origin]
    labels = take(archive.utterances, origin)
    cut = whole > 1
    labels["id"][cut] += text(f"#{number}" for number in part[cut])
    offsets = np.append(
        archive.offsets[origin] + archive.counts[origin] * part // whole, archive.offsets[-1]
    )
    view = _Recut(archive, offsets, labels)

    def finer(rows: Array) -> Array:
        return first[rows] if len(rows) > 1 else first[rows[0]] + np.arange(parts[rows[0]])

    return replace(speakers, features=view, rows=[finer(rows) for rows in speakers.rows])
