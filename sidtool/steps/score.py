"""From models and test features to a score archive."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

from sidtool import networks
from sidtool.archive.base import Config
from sidtool.archive.checks import count_overlap, require_same_front_end
from sidtool.archive.description import ScoreDescription
from sidtool.archive.features import IMPORTED, FeatureArchive
from sidtool.archive.kinds import open_models
from sidtool.archive.models import ModelArchive
from sidtool.archive.scores import ScoreArchive, write_scores
from sidtool.archive.scoring import rank_in_parts
from sidtool.archive.shards import Shard
from sidtool.archive.short_lists import candidates_in, listed_trials
from sidtool.archive.utterance_selection import Selection
from sidtool.arrays import Array
from sidtool.corpus.folders import AUDIO_SUFFIXES
from sidtool.decision.pruning import Pruner
from sidtool.decision.ranking import Coverage, Ranking, search
from sidtool.errors import SidtoolError
from sidtool.features import FRONT_ENDS
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.models.base import Scorer, Speech
from sidtool.models.likelihood import Likelihoods
from sidtool.tables import Table, take

ShortLists = Callable[[range, Sequence[Speech]], Sequence[Array] | None]
"""Gives the speakers to search for some trials, from their numbers or their speech."""


def score(
    models: StrPath,
    features: StrPath,
    output: StrPath,
    *,
    pool: bool = False,
    subset: StrPath | None = None,
    top: int | None = None,
    prune: bool = False,
    groups: StrPath | None = None,
    trials: StrPath | None = None,
    allow_overlap: bool = False,
    network: networks.Choice = None,
    channel: str | None = None,
    allow_commands: bool = False,
    skip_bad: bool = False,
    shard: Shard | None = None,
    jobs: int | None = None,
) -> None:
    """Score each test utterance, or with `pool` each test speaker, against the enrolled speakers.

    `features` is a feature archive, or a corpus to extract as the models require (with `channel`,
    `allow_commands`, `skip_bad` and `network`). The search covers everyone, or those whom `prune`
    leaves, or the candidates in the score archive `groups`, or the pairs in the Kaldi list
    `trials`. `top` keeps only each trial's best.
    """
    refuse_input_as_output(output, [models, features, groups, trials])
    if prune + (groups is not None) + (trials is not None) > 1:
        raise SidtoolError("give only one of --prune, --groups and --trials")
    if top is not None and (top < 1 or trials is not None):
        raise SidtoolError("--top must be at least 1, and --trials keeps every listed pair")
    with ExitStack() as stack:
        enrolled = stack.enter_context(open_models(models))
        about = ScoreDescription(
            score_type=enrolled.score_type,
            coverage=Coverage.of_search(top, len(enrolled.bank)),
            pooled=pool,
            top=top,
            models=enrolled.config | {"path": enrolled.path, "columns": enrolled.columns},
        )
        notes: Config = {"features": os.fspath(features), "subset": subset and os.fspath(subset)}
        scorer, columns = None, enrolled.columns
        if os.path.isdir(features) and enrolled.config["front_end"]["name"] != IMPORTED:
            extracted = f"{stack.enter_context(TemporaryDirectory())}/features.h5"
            reading = {"channel": channel, "allow_commands": allow_commands, "skip_bad": skip_bad}
            scorer = _extract(enrolled, features, extracted, network, pool, jobs=jobs, **reading)
            archive = stack.enter_context(FeatureArchive(extracted))
            archive.path = os.fspath(features)  # What messages call it.
        elif os.fspath(features).lower().endswith(AUDIO_SUFFIXES):
            raise SidtoolError(
                f"{features}: a recording, where features or a corpus are needed; to name the "
                "speaker of one file, use `sidtool enroll` and `sidtool identify`"
            )
        elif channel or skip_bad:
            raise SidtoolError(f"{features}: not audio; give --channel and --skip-bad to `extract`")
        else:
            archive = stack.enter_context(FeatureArchive(features))
        if scorer is None:
            scorer = enrolled.scorer()
            require_same_front_end(enrolled, archive)
        else:
            columns = archive.columns
        by = "speaker" if pool else "id"
        tests = Selection.of(archive, subset, by=by, columns=columns)
        short_lists: ShortLists | None = None
        listed: list[Array] = []
        labels: Table = {}
        if trials is not None:
            tests, listed, labels, contradicted = listed_trials(
                trials, tests, enrolled.speakers["id"]
            )
            short_lists = lambda some, _: listed[some.start : some.stop]  # noqa: E731
            about = replace(about, coverage=Coverage.TRIAL_LIST, contradicted=contradicted)
            notes["trials"] = os.fspath(trials)
        overlap = count_overlap(
            enrolled.sources, tests.sources(), origin=enrolled.path, allow=allow_overlap
        )
        if groups is not None:
            first = stack.enter_context(ScoreArchive(groups))
            short_lists = candidates_in(first, tests, enrolled)
            overlap = max(overlap, first.description.overlap)
            about = replace(
                about,
                coverage=Coverage.SHORT_LIST,
                oracle=first.description.oracle,
                groups=first.description,
            )
        if prune:
            short_lists = _pruned(scorer, enrolled, max(2, top or 0))
            about = replace(about, coverage=Coverage.SHORT_LIST, pruned=True)
        share = slice(0, len(tests))
        if shard:
            inputs = (
                *tests.utterances("trial").values(),
                *enrolled.sources.values(),
                *labels.values(),
            )
            notes = shard.mark(notes, *inputs, enrolled.columns, (one.tolist() for one in listed))
            share = shard.cut(len(tests), "trials")
        chosen = tests[share]

        def task(some: range) -> Ranking:
            speech = chosen.read(some)
            numbers = range(share.start + some.start, share.start + some.stop)
            return search(
                scorer, speech, short_lists(numbers, speech) if short_lists else None, top=top
            )

        write_scores(
            output,
            replace(about, overlap=overlap, notes=notes),
            trials=chosen.labels("speaker", "gender", "region") | take(labels, share),
            utterances=chosen.utterances("trial"),
            speakers=enrolled.speakers,
            rankings=rank_in_parts(task, chosen, len(enrolled.bank), jobs),
        )


def _extract(
    models: ModelArchive,
    data: StrPath,
    output: str,
    network: networks.Choice,
    pool: bool,
    **options: Any,
) -> Scorer | None:
    """Write a corpus's features. For people from `enroll` they have a scorer of their own."""
    from sidtool.archive.extraction import write_processed
    from sidtool.archive.people import PeopleArchive
    from sidtool.corpus.batch import map_utterances
    from sidtool.corpus.reader import read_corpus
    from sidtool.corpus.utterance import by_recording
    from sidtool.features.pieces import RATES
    from sidtool.recognition.scorers import AudioScorer
    from sidtool.steps.extract import extract

    if not isinstance(models, PeopleArchive):
        # Describing it again drops any file that a stranger's archive names.
        front_end = FRONT_ENDS.build(FRONT_ENDS.build(models.config["front_end"]).describe())
        extract(data, output, front_end.ready(network), **options)
        return None
    scorer = AudioScorer(models.ready(network), pooled=pool)
    parts = map_utterances(
        by_recording(read_corpus(data, allow_commands=options["allow_commands"])),
        lambda _, samples, rate: scorer.features(samples, rate),
        rate=RATES,
        channel=options["channel"],
        jobs=options["jobs"],
        label="extract",
        threads=bool(scorer.population.model.fingerprint),
        contours=True,
    )
    config = {"front_end": {"name": "summaries"}}
    write_processed(output, config, scorer.columns(), parts, skip_bad=options["skip_bad"])
    return scorer


def _pruned(scorer: Scorer, models: ModelArchive, best: int) -> ShortLists:
    if not isinstance(scorer, Likelihoods):
        raise SidtoolError(
            f"{models.path}: --prune samples frames, but --model "
            f"{models.config['back_end']['name']} does not score frame by frame; leave it out"
        )
    pruner = Pruner(scorer, best=best)
    return lambda _, speech: pruner(speech)
