"""From models and test features to a score archive."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import numpy as np

from sidtool.archive.base import Config
from sidtool.archive.features import IMPORTED, FeatureArchive
from sidtool.archive.models import ModelArchive
from sidtool.archive.scores import ScoreArchive, write_scores
from sidtool.arrays import Array, batches
from sidtool.decision.ranking import Coverage, Ranking, search
from sidtool.errors import SidtoolError
from sidtool.features import FRONT_ENDS
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.parallel import ordered_map
from sidtool.steps.checks import count_overlap, require_same_front_end
from sidtool.steps.extract import extract
from sidtool.steps.selection import Selection
from sidtool.steps.shards import Shard
from sidtool.steps.short_lists import enrolled_rows, listed_trials

TASK_VECTORS = 4096
TASK_SCORES = 1 << 21


def score(
    models: StrPath,
    features: StrPath,
    output: StrPath,
    *,
    pool: bool = False,
    subset: StrPath | None = None,
    top: int | None = None,
    groups: StrPath | None = None,
    trials: StrPath | None = None,
    allow_overlap: bool = False,
    shard: Shard | None = None,
    jobs: int | None = None,
) -> None:
    """Score each test utterance, or with `pool` each test speaker, against the enrolled speakers.

    `features` is a feature archive, or a corpus to extract as the models require. The search
    covers everyone, or the candidates in the score archive `groups`, or the pairs in the Kaldi
    list `trials`. `top` keeps only each trial's best.
    """
    refuse_input_as_output(output, [models, features, groups, trials])
    if trials is not None and (groups is not None or top is not None):
        raise SidtoolError("--trials scores every listed pair; leave out --groups and --top")
    with ExitStack() as stack:
        enrolled = stack.enter_context(ModelArchive(models))
        archive = stack.enter_context(FeatureArchive(_features(features, enrolled, stack, jobs)))
        require_same_front_end(enrolled, archive)
        tests = Selection.of(
            archive, subset, by="speaker" if pool else "id", columns=enrolled.columns
        )
        config: Config = {
            "score_type": enrolled.back_end.score_type,
            "coverage": Coverage.ALL if top is None or top >= len(enrolled.bank) else Coverage.TOP,
            "pooled": pool,
            "oracle": False,
            "top": top,
            "models": enrolled.config | {"path": enrolled.path},
            "features": os.fspath(features),
            "subset": subset and os.fspath(subset),
        }
        short_lists: Callable[[range], Sequence[Array] | None] = lambda _: None  # noqa: E731
        if trials is not None:
            tests, listed = listed_trials(trials, tests, enrolled.speakers["id"])
            short_lists = lambda some: listed[some.start : some.stop]  # noqa: E731
            config |= {"coverage": Coverage.TRIAL_LIST, "trials": os.fspath(trials)}
        overlap = count_overlap(
            enrolled.sources, tests.utterances("trial"), origin=enrolled.path, allow=allow_overlap
        )
        if groups is not None:
            first = stack.enter_context(ScoreArchive(groups))
            short_lists = _candidates(first, tests, enrolled)
            overlap = max(overlap, first.config["overlap"])
            config |= {
                "coverage": Coverage.SHORT_LIST,
                "oracle": first.config["oracle"],
                "groups": first.config | {"path": first.path},
            }
        config["overlap"] = overlap
        share = slice(0, len(tests))
        if shard:
            inputs = (*tests.utterances("trial").values(), *enrolled.sources.values())
            config, share = shard.mark(config, *inputs), shard.cut(len(tests), "trials")
        scorer = enrolled.back_end.scorer(enrolled.shared, enrolled.bank)
        chosen = tests[share]

        def task(some: range) -> Ranking:
            lists = short_lists(range(share.start + some.start, share.start + some.stop))
            return search(scorer, chosen.read(some), lists, top=top)

        write_scores(
            output,
            config,
            trials=chosen.labels("speaker", "gender", "region"),
            utterances=chosen.utterances("trial"),
            speakers=enrolled.speakers,
            rankings=rank_in_parts(task, chosen, len(enrolled.bank), jobs),
        )


def rank_in_parts(
    task: Callable[[range], Ranking], tests: Selection, speakers: int, jobs: int | None
) -> Iterator[Ranking]:
    """Run `task` over runs of trials whose vectors and scores both take bounded memory."""
    costs = np.maximum((tests.frames + 1) / TASK_VECTORS, speakers / TASK_SCORES)
    return ordered_map(task, batches(costs, 1), jobs=jobs, label="score")


def _features(path: StrPath, models: ModelArchive, stack: ExitStack, jobs: int | None) -> StrPath:
    """`path`, or if that is a corpus, a temporary archive of its features."""
    if not os.path.isdir(path) or models.config["front_end"]["name"] == IMPORTED:
        return path
    archive = os.path.join(stack.enter_context(TemporaryDirectory()), "features.h5")
    extract(path, archive, FRONT_ENDS.build(models.config["front_end"]), jobs=jobs)
    return archive


def _candidates(
    first: ScoreArchive, tests: Selection, models: ModelArchive
) -> Callable[[range], Sequence[Array]]:
    first.require_trials(tests.labels("speaker"), tests.utterances("trial"), tests.features.path)
    first.require_search("--groups")
    rows = enrolled_rows(first, models.speakers["id"], models.path)
    if len(rows) != len(models.bank):
        raise SidtoolError(
            f"{first.path}: covers {len(rows)} of the {len(models.bank)} speakers in "
            f"{models.path}; enroll the same speakers in both"
        )
    return lambda some: [np.sort(rows[best]) for best in first.ranking(some).short_lists()]
