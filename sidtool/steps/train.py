"""From enrollment features to a model archive."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from sidtool.archive.base import Config, create
from sidtool.archive.features import FeatureArchive
from sidtool.archive.models import store_models
from sidtool.archive.selection import Selection
from sidtool.archive.shards import Shard
from sidtool.errors import SidtoolError, raise_all, some
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.models.base import BackEnd, Bank, Parameters, generator
from sidtool.models.gmm import Gmm
from sidtool.parallel import ordered_map

log = logging.getLogger(__name__)

TASK_VECTORS = 12_000


def train(
    features: StrPath,
    output: StrPath,
    back_end: BackEnd | None = None,
    *,
    seed: int = 0,
    subset: StrPath | None = None,
    columns: Sequence[str] | None = None,
    shard: Shard | None = None,
    jobs: int | None = None,
) -> None:
    """Write a model (by default a `Gmm`) for each speaker of `features`, or of its `subset`.

    `columns` names the dimensions to use; scoring then uses the same ones.
    """
    refuse_input_as_output(output, [features])
    back_end = back_end or Gmm()
    with FeatureArchive(features) as archive:
        columns = columns or archive.columns
        everyone = enrollment(archive, subset, columns)
        config = training_config(archive, subset, back_end, seed)
        speakers = everyone
        if shard:
            config = shard.mark(config, columns, *everyone.utterances("speaker").values())
            speakers = everyone[shard.cut(len(everyone), "speakers")]
        with create(output, "models", config) as file:
            shared = back_end.fit_shared(everyone, columns=columns, seed=seed, jobs=jobs)
            store_models(
                file,
                columns=columns,
                shared=shared,
                speakers=speakers.labels("gender", "region"),
                sources=speakers.utterances("speaker"),
                banks=fit_speakers(back_end, shared, speakers, seed=seed, jobs=jobs),
            )


def training_config(
    features: FeatureArchive, subset: StrPath | None, back_end: BackEnd, seed: int
) -> Config:
    """What a model archive records of its making."""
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
