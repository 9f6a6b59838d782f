"""From models and test features to a score archive."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryDirectory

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
from sidtool.arguments import public
from sidtool.arrays import Array
from sidtool.corpus.folders import AUDIO_SUFFIXES
from sidtool.decision.pruning import Pruner
from sidtool.decision.ranking import Coverage, Ranking, search
from sidtool.errors import SidtoolError
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.models.base import Scorer, Speech
from sidtool.models.likelihood import Likelihoods
from sidtool.tables import Table, take

ShortLists = Callable[[range, Sequence[Speech]], Sequence[Array] | None]
"""Gives the speakers to search for some trials, from their numbers or their speech."""


@public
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
    if top is not None and trials is not None:
        raise SidtoolError("--trials keeps every listed pair; leave out --top")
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
        corpus, by = None, "speaker" if pool else "id"
        if os.path.isdir(features) and enrolled.config["front_end"]["name"] != IMPORTED:
            from sidtool.archive.corpus_trials import CorpusTrials  # Slow to import.

            folder = stack.enter_context(TemporaryDirectory())
            corpus = CorpusTrials(features, folder, allow_commands=allow_commands)
            tests = Selection.of(stack.enter_context(corpus.unheard()), subset, by=by)
        elif os.fspath(features).lower().endswith(AUDIO_SUFFIXES):
            raise SidtoolError(
                f"{features}: a recording, where features or a corpus are needed; to name the "
                "speaker of one file, use `sidtool enroll` and `sidtool identify`"
            )
        elif channel is not None or skip_bad:
            raise SidtoolError(f"{features}: not audio; give --channel and --skip-bad to `extract`")
        else:
            archive, scorer = stack.enter_context(FeatureArchive(features)), enrolled.scorer()
            require_same_front_end(enrolled, archive)
            tests = Selection.of(archive, subset, by=by, columns=enrolled.columns)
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
        if groups is not None:
            first = stack.enter_context(ScoreArchive(groups))
            short_lists = candidates_in(first, tests, enrolled)
            about = replace(
                about,
                coverage=Coverage.SHORT_LIST,
                oracle=first.description.oracle,
                overlap=first.description.overlap,
                groups=first.description,
            )
        share = slice(0, len(tests))
        if shard:
            inputs = (
                *tests.utterances("trial").values(),
                *(tests.features.utterances[name] for name in ("speaker", "source")),
                *enrolled.sources.values(),
                *labels.values(),
            )
            notes = shard.mark(
                notes, *inputs, enrolled.columns, [channel], (one.tolist() for one in listed)
            )
            share = shard.cut(len(tests), "trials")
        chosen = tests[share]
        if corpus is not None:
            scorer, chosen = corpus.hear(
                enrolled,
                chosen,
                subset,
                pool=pool,
                network=network,
                shard=notes.get("shard"),
                channel=channel,
                skip_bad=skip_bad,
                jobs=jobs,
            )
            stack.enter_context(chosen.features)
        if groups is not None:
            first.require_same_audio(chosen.utterances("trial"), features)
        overlap = count_overlap(
            enrolled.sources, chosen.sources(), origin=enrolled.path, allow=allow_overlap
        )
        if shard:
            notes["shard"]["overlap"] = overlap  # For `merge` to add up.
        else:
            about = replace(about, overlap=max(about.overlap, overlap))
        if prune:
            short_lists = _pruned(scorer, enrolled, max(2, top or 0))
            about = replace(about, coverage=Coverage.SHORT_LIST, pruned=True)

        def task(some: range) -> Ranking:
            speech = chosen.read(some)
            numbers = range(share.start + some.start, share.start + some.stop)
            return search(
                scorer, speech, short_lists(numbers, speech) if short_lists else None, top=top
            )

        write_scores(
            output,
            replace(about, notes=notes),
            trials=chosen.labels("speaker", "gender", "region") | take(labels, share),
            utterances=chosen.utterances("trial"),
            speakers=enrolled.speakers,
            rankings=rank_in_parts(task, chosen, len(enrolled.bank), jobs),
        )


def _pruned(scorer: Scorer, models: ModelArchive, best: int) -> ShortLists:
    if not isinstance(scorer, Likelihoods):
        raise SidtoolError(
            f"{models.path}: --prune samples frames, but --model "
            f"{models.config['back_end']['name']} does not score frame by frame; leave it out"
        )
    pruner = Pruner(scorer, best=best)
    return lambda _, speech: pruner(speech)
