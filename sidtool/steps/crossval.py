"""Development scores from held-out enrollment speech."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sidtool.archive.features import FeatureArchive
from sidtool.archive.pieces import FeatureView
from sidtool.archive.scores import write_scores
from sidtool.archive.selection import Selection
from sidtool.arrays import Array
from sidtool.decision.ranking import Coverage, Ranking, search
from sidtool.errors import SidtoolError
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.models.base import BackEnd, Bank, Parameters
from sidtool.models.gmm import Gmm
from sidtool.steps.score import rank_in_parts
from sidtool.steps.train import enrollment, fit_speakers, training_config
from sidtool.tables import concatenate, positions, take, text

FOLDS = 4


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
    if folds < 2:
        raise SidtoolError(f"--folds must be at least 2, not {folds}")
    back_end = back_end or Gmm()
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
            {
                "score_type": back_end.score_type,
                "coverage": Coverage.ALL if top is None or top >= len(speakers) else Coverage.TOP,
                "pooled": pool,
                "oracle": False,
                "overlap": 0,
                "top": top,
                "folds": folds,
                "models": training_config(archive, subset, back_end, seed) | {"columns": columns},
                "features": os.fspath(features),
            },
            trials=concatenate([t.labels("speaker", "gender", "region") for _, t in rounds]),
            utterances=concatenate([trials.utterances("trial") for _, trials in rounds]),
            speakers=speakers.labels("gender", "region"),
            rankings=rankings(),
        )


def fit(
    back_end: BackEnd, speakers: Selection, columns: Sequence[str], *, seed: int, jobs: int | None
) -> tuple[Parameters, Bank]:
    """The shared parts and the speakers' models, in memory."""
    shared = back_end.fit_shared(speakers, columns=columns, seed=seed, jobs=jobs)
    return shared, Bank.join(list(fit_speakers(back_end, shared, speakers, seed=seed, jobs=jobs)))


def hold_out(speakers: Selection, fold: int, folds: int) -> tuple[Selection, Selection]:
    """All the speakers without one fold's utterances, and those who gave some up with them."""
    audio, counts = speakers.features.utterances["audio"], speakers.features.counts
    training, held = [], []
    for rows in speakers.rows:
        recordings = text(dict.fromkeys(audio[rows]))
        if len(recordings) > 1:
            out = positions(recordings, audio[rows]) % folds == fold
        else:
            out = np.arange(len(rows)) * min(folds, len(rows)) // len(rows) == fold
        out &= counts[rows[~out]].any()  # Nobody gives up all of their speech.
        training.append(rows[~out])
        held.append(rows[out])
    givers = [i for i, rows in enumerate(held) if len(rows)]
    return replace(speakers, rows=training), replace(speakers, rows=held).take(givers)


def _trials(held: Selection, fold: int, pool: bool) -> Selection:
    if pool:
        return replace(held, ids=[f"{speaker}#{fold}" for speaker in held.ids])
    return held.singly()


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
    view = FeatureView(archive.path, archive.vectors, offsets, labels, archive.columns)

    def finer(rows: Array) -> Array:
        return first[rows] if len(rows) > 1 else first[rows[0]] + np.arange(parts[rows[0]])

    return replace(speakers, features=view, rows=[finer(rows) for rows in speakers.rows])
