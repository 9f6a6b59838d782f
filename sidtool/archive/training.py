"""Training on a feature archive's speakers, with all of their speech or a fold held out."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sidtool.archive.base import Config
from sidtool.archive.features import FeatureArchive
from sidtool.archive.utterance_selection import Selection
from sidtool.corpus.seeds import generator
from sidtool.errors import SidtoolError, raise_all, some
from sidtool.files import StrPath
from sidtool.models.base import BackEnd, Bank, Parameters
from sidtool.parallel import ordered_map
from sidtool.tables import positions, text

log = logging.getLogger(__name__)
TASK_VECTORS = 12_000


def training_config(
    features: FeatureArchive, subset: StrPath | None, back_end: BackEnd, seed: int
) -> Config:
    """The configuration that a model archive stores."""
    return {
        "front_end": features.config["front_end"],
        "back_end": back_end.describe(),
        "seed": seed,
        "features": features.path,
        "subset": subset and str(subset),
    }


def enrollment(
    features: FeatureArchive, subset: StrPath | None, columns: Sequence[str] | None
) -> Selection:
    """The speakers to enroll: all but those whose every utterance `--skip-bad` left out."""
    speakers = Selection.of(features, subset, by="speaker", columns=columns)
    if empty := [speakers.ids[i] for i in np.flatnonzero(speakers.frames == 0).tolist()]:
        if len(empty) == len(speakers):
            raise SidtoolError(f"{features.path}: every utterance to enroll was skipped as bad")
        log.warning("not enrolled, since all their audio was skipped: %s", some(empty, 20))
    return speakers.take(np.flatnonzero(speakers.frames).tolist())


def fit_speakers(
    back_end: BackEnd, shared: Parameters, speakers: Selection, *, seed: int, jobs: int | None
) -> Iterator[Bank]:
    """The speakers' models in order, some at a time; at the end, an error for each that failed."""
    trainer = back_end.trainer(shared)

    def task(group: range) -> tuple[list[Parameters], list[str]]:
        models, problems = [], []
        for i, speech in zip(group, speakers.read(group), strict=True):
            try:
                models.append(trainer(speech, generator(seed, speakers.ids[i])))
            except SidtoolError as error:
                problems.append(f"{speakers.features.path}: speaker {speakers.ids[i]}: {error}")
        return models, problems

    failed: list[str] = []
    for models, problems in ordered_map(
        task, speakers.tasks(TASK_VECTORS), jobs=jobs, label="train"
    ):
        failed += problems
        if not failed:
            yield Bank.of(models)
    raise_all(failed)


def fit(
    back_end: BackEnd, speakers: Selection, columns: Sequence[str], *, seed: int, jobs: int | None
) -> tuple[Parameters, Bank]:
    """The shared parts and the speakers' models, in memory."""
    shared = back_end.fit_shared(speakers, columns=columns, seed=seed, jobs=jobs)
    return shared, Bank.join(list(fit_speakers(back_end, shared, speakers, seed=seed, jobs=jobs)))


def hold_out(speakers: Selection, fold: int, folds: int) -> tuple[Selection, Selection]:
    """Split off one fold: all the speakers without it, and its utterances by speaker."""
    audio, counts = speakers.features.utterances["audio"], speakers.features.counts
    training, held = [], []
    for rows in speakers.rows:
        recordings = text(dict.fromkeys(audio[rows]))
        if len(recordings) > 1:
            out = positions(recordings, audio[rows]) % folds == fold
        else:
            out = np.arange(len(rows)) * min(folds, len(rows)) // len(rows) == fold
        out &= counts[rows[~out]].any()  # Never hold out all of a speaker's speech.
        training.append(rows[~out])
        held.append(rows[out])
    givers = [i for i, rows in enumerate(held) if len(rows)]
    return replace(speakers, rows=training), replace(speakers, rows=held).take(givers)
