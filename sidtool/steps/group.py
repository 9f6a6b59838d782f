"""From enrollment and test features to each trial's short list, by a group detector."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sidtool.archive.checks import count_overlap, require_same_front_end
from sidtool.archive.description import ScoreCommand, ScoreDescription
from sidtool.archive.features import FeatureArchive
from sidtool.archive.scores import write_scores
from sidtool.archive.scoring import TASK_SCORES
from sidtool.archive.training import enrollment
from sidtool.archive.utterance_selection import Selection
from sidtool.arguments import public
from sidtool.arrays import Array, blocks
from sidtool.decision.clusters import Clusters
from sidtool.decision.detectors import Dialect
from sidtool.decision.groups import NO_GROUP, Detector, DetectorInput, Groups, likeliest
from sidtool.decision.ranking import Coverage, Ranking
from sidtool.errors import SidtoolError, some
from sidtool.evaluation.groups import summarise
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.models.base import ScoreType
from sidtool.parallel import ordered_map
from sidtool.tables import Table, concatenate, positions, take, text

GROUPING_UTTERANCE = 1  # Perfect mode groups each speaker by utterance 1, as the thesis does.
TASK_VECTORS = 1 << 16


@public
def group(
    enroll_features: StrPath,
    features: StrPath,
    output: StrPath,
    detector: Detector | None = None,
    *,
    perfect: bool = False,
    pool: bool = False,
    subset: StrPath | None = None,
    enroll_subset: StrPath | None = None,
    train_subset: StrPath | None = None,
    seed: int = 0,
    allow_overlap: bool = False,
    jobs: int | None = None,
) -> dict[str, Any]:
    """Write the short lists that `score(groups=…)` takes, and give the detector's figures.

    The detector, by default `Clusters`, divides the speakers of `enroll_features` into groups and
    chooses among them for each trial of `features`. With `perfect`, an oracle, each trial is sent
    to its own speaker's group. `train_subset` is the speech that trains the dialect models.
    """
    refuse_input_as_output(output, [enroll_features, features])
    detector = detector or Clusters()
    if train_subset is not None and not isinstance(detector, Dialect):
        raise SidtoolError(f"--train-subset does not apply to group detector {detector.name}")
    with FeatureArchive(enroll_features) as known, FeatureArchive(features) as unknown:
        require_same_front_end(known, unknown)
        if detector.columns and not set(detector.columns) <= set(known.columns):
            raise SidtoolError(
                f"{known.path}: not the features that detector {detector.name} reads; make them "
                f"with `sidtool extract {detector.extraction}`"
            )
        columns = detector.columns or known.columns
        speakers = enrollment(known, enroll_subset, columns)
        training = speakers if train_subset is None else enrollment(known, train_subset, columns)
        tests = Selection.of(unknown, subset, by="speaker" if pool else "id", columns=columns)
        sources = concatenate([part.sources() for part in (speakers, training)])
        overlap = count_overlap(sources, tests.sources(), origin=known.path, allow=allow_overlap)
        groups = _fit(detector, speakers, training, perfect=perfect, seed=seed, jobs=jobs)
        oracle = perfect or groups.affinity is None
        enrolled = text(speakers.ids)

        def decide(trials: Selection) -> tuple[Table, Array]:
            """The trials' labels, with what was decided, and the groups' places in each search."""
            table = trials.labels("speaker", "gender", "region")
            own = np.append(groups.members, NO_GROUP)[positions(enrolled, table["speaker"])]
            places = groups.impose(own) if oracle else _detect(groups, trials, jobs)
            searched = np.isfinite(places)
            return table | {
                "group": text([*groups.names, ""])[likeliest(places)],
                "enrolled": own != NO_GROUP,
                "found": searched[np.arange(len(own)), own] & (own != NO_GROUP),
                "searched": searched @ groups.sizes,
            }, places

        trials, places = decide(tests)
        each = [part.singly() for part in (speakers, tests)]
        singles = take(concatenate([decide(part)[0] for part in each]), _distinct(each))
        summary = {"detector": detector.name, "oracle": oracle} | summarise(
            groups, trials, singles, detector.label
        )
        write_scores(
            output,
            ScoreDescription(
                command=ScoreCommand.GROUP,
                score_type=ScoreType.RANK,
                coverage=Coverage.SHORT_LIST,
                pooled=pool,
                oracle=oracle,
                overlap=overlap,
                notes={
                    "detector": detector.describe(),
                    "perfect": perfect,
                    "seed": seed,
                    "front_end": known.config["front_end"],
                    "enroll_features": known.path,
                    "enroll_subset": enroll_subset and os.fspath(enroll_subset),
                    "train_subset": train_subset and os.fspath(train_subset),
                    "features": unknown.path,
                    "subset": subset and os.fspath(subset),
                    "summary": summary,
                },
            ),
            trials=tests.labels("speaker", "gender", "region") | {"group": trials["group"]},
            utterances=tests.utterances("trial"),
            speakers=speakers.labels("gender", "region")
            | {"group": text(groups.names)[groups.members]},
            rankings=_short_lists(groups, places),
        )
    return summary


def _fit(
    detector: Detector,
    speakers: Selection,
    training: Selection,
    *,
    perfect: bool,
    seed: int,
    jobs: int | None,
) -> Groups:
    labels, training_labels = (_true_labels(detector, part) for part in (speakers, training))
    if perfect:
        detector = detector.idealised()
        usable = [rows[speakers.features.counts[rows] > 0] for rows in speakers.rows]
        speakers = replace(speakers, rows=[rows[: GROUPING_UTTERANCE + 1][-1:] for rows in usable])
    try:
        given = DetectorInput(speakers, labels, training, training_labels)
        return detector.fit(given, seed=seed, jobs=jobs)
    except SidtoolError as error:
        raise SidtoolError(f"{speakers.features.path}: {error}") from None


def _true_labels(detector: Detector, speakers: Selection) -> Array:
    if detector.label is None:
        return text([""] * len(speakers))
    labels = speakers.labels(detector.label)[detector.label]
    if detector.needs_labels and (missing := text(speakers.ids)[labels == ""].tolist()):
        raise SidtoolError(
            f"{speakers.features.path}: no {detector.label} for {some(missing, 3)}; list it in "
            f"the data directory's spk2{detector.label} and extract again"
        )
    return labels


def _detect(groups: Groups, trials: Selection, jobs: int | None) -> Array:
    def task(some: range) -> Array:
        return groups.detect(trials.read(some))

    parts = ordered_map(task, trials.tasks(TASK_VECTORS), jobs=jobs, label="group")
    return np.concatenate(list(parts))


def _distinct(parts: Sequence[Selection]) -> list[int]:
    """A row for each utterance of `parts`. Two corpora may give one id to different audio."""
    table = concatenate([part.utterances("trial") for part in parts])
    keys = zip(table["id"], table["audio"], table["start"], strict=True)
    return list({key: row for row, key in enumerate(keys)}.values())


def _short_lists(groups: Groups, places: Array) -> Iterator[Ranking]:
    for block in blocks(len(places), max(1, TASK_SCORES // len(groups.members))):
        yield groups.short_lists(places[block])
