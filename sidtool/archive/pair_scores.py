"""A score archive from the scores of listed pairs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sidtool.archive.description import ScoreDescription
from sidtool.archive.scores import write_scores
from sidtool.archive.trial_lists import listed_truth, targets_column
from sidtool.arrays import Array
from sidtool.corpus.lists import Trial
from sidtool.corpus.utterance import Utterance
from sidtool.decision.ranking import Coverage, Ranking
from sidtool.errors import counted
from sidtool.files import StrPath
from sidtool.tables import Table, positions, text

log = logging.getLogger(__name__)


def write_pair_scores(
    output: StrPath,
    about: ScoreDescription,
    pairs: Sequence[Trial],
    scores: Array,
    tests: Mapping[str, Utterance],
) -> None:
    """`tests` are by the pairs' keys. Pairs that cover every speaker count as a full search."""
    ordered = sorted(tests.values(), key=lambda one: one.id)
    ids, speakers = text(one.id for one in ordered), text(sorted({one.speaker for one in pairs}))
    rows = positions(ids, [tests[pair.test].id for pair in pairs])
    models = positions(speakers, [pair.speaker for pair in pairs])
    is_target, contradicted = listed_truth(pairs, [tests[pair.test].speaker for pair in pairs])
    table: Table = {
        name: text(getattr(one, name) for one in ordered)
        for name in ("id", "speaker", "gender", "region")
    }
    table["frames"] = np.ones(len(ids), np.int64)  # Not known, but 0 would mean skipped.
    unnamed = is_target & (table["speaker"][rows] == "")
    table["speaker"][rows[unnamed]] = speakers[models[unnamed]]
    names_suffice = np.array_equal(is_target, table["speaker"][rows] == speakers[models])
    if not names_suffice:
        table |= targets_column(models[is_target], rows[is_target], len(ids))
    is_complete = len(pairs) == len({one[:2] for one in pairs}) == len(ids) * len(speakers)
    nothing, zeros = np.full(len(ids), "", object), np.zeros(len(ids))
    unknown = np.full(len(speakers), "", object)
    coverage = Coverage.ALL if names_suffice and is_complete else Coverage.TRIAL_LIST
    write_scores(
        output,
        replace(about, coverage=coverage, contradicted=contradicted),
        trials=table,
        utterances={"trial": ids, "id": ids, "audio": nothing, "start": zeros, "end": zeros},
        speakers={"id": speakers, "gender": unknown, "region": unknown},
        rankings=[Ranking.of_pairs(len(ids), rows, models, scores)],
    )
    sizes = map(counted, (len(speakers), len(ids), len(pairs)), ("speaker", "trial", "score"))
    log.info("%s: %s", output, ", ".join(sizes))
