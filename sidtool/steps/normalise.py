"""From a score archive to one whose scores are comparable between trials."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from sidtool.archive.description import ScoreCommand, ScoreDescription
from sidtool.archive.score_checks import require_development, require_values
from sidtool.archive.scores import ScoreArchive, write_scores
from sidtool.arguments import public
from sidtool.arrays import Array
from sidtool.decision.normalisation import FEWEST_SCORES, Cohort
from sidtool.decision.ranking import Coverage, Ranking
from sidtool.errors import SidtoolError, some
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.models.base import ScoreType
from sidtool.tables import positions


@public
def normalise(
    scores: StrPath,
    output: StrPath,
    *,
    t_cohort: StrPath | None = None,
    z_cohort: StrPath | None = None,
    cohort_top: int | None = None,
) -> None:
    """Express each score in standard deviations above a cohort's.

    `t_cohort` holds the same trials scored against other people's models (t-norm), of which
    `cohort_top` takes only each trial's best. `z_cohort` holds other trials scored against the same
    speakers (z-norm). Both together give their mean (s-norm). With neither, a trial's cohort is all
    the enrolled speakers.
    """
    refuse_input_as_output(output, [scores, t_cohort, z_cohort])
    if cohort_top is not None and (cohort_top < FEWEST_SCORES or (z_cohort and not t_cohort)):
        raise SidtoolError(f"--cohort-top is for t-norm, and must be at least {FEWEST_SCORES}")
    with ExitStack() as stack:
        archive = stack.enter_context(ScoreArchive(scores))
        require_values(archive, "normalising", summed=z_cohort is None)
        about = ScoreDescription.derived(
            [archive.description], ScoreCommand.NORMALISE, ScoreType.NORMALISED
        )
        t_norm = z_norm = None
        if t_cohort is not None or z_cohort is None:
            others = archive if t_cohort is None else stack.enter_context(ScoreArchive(t_cohort))
            t_norm = _trial_cohort(archive, others, cohort_top)
            about = replace(about, t_cohort=others.path, cohort_top=cohort_top)
        if z_cohort is not None:
            z_norm = _speaker_cohort(archive, stack.enter_context(ScoreArchive(z_cohort)))
            about = replace(about, z_cohort=str(z_cohort))

        def rankings() -> Iterator[Ranking]:
            for trials, ranking in archive.rankings():
                sides = (
                    (t_norm, ranking.owners + trials.start),
                    (z_norm, ranking.candidates),
                )
                each = [side.standardise(owners, ranking.scores) for side, owners in sides if side]
                yield Ranking.of_pairs(
                    len(trials), ranking.owners, ranking.candidates, np.mean(each, axis=0)
                )

        write_scores(
            output,
            about,
            trials=archive.trials,
            utterances=archive.utterances,
            speakers=archive.speakers,
            rankings=rankings(),
        )


def _trial_cohort(archive: ScoreArchive, others: ScoreArchive, top: int | None) -> Cohort:
    _require_everyone(others)
    others.require_trials(archive.trials, archive.utterances, archive.path)
    archive.require_same_audio(others.utterances, others.path)
    require_development(archive, others, held_out=False)
    count = len(archive.trials["id"])

    def part(trials: range, ranking: Ranking) -> Cohort:
        best = ranking.places < (top or np.inf)
        return Cohort.of(ranking.owners[best] + trials.start, ranking.scores[best], count)

    cohort = reduce(add, (part(*each) for each in others.rankings()))
    scored = np.flatnonzero(np.diff(archive.offsets))
    _require_size(cohort, scored, archive.trials["id"], others, "--t-cohort with more speakers")
    return cohort


def _speaker_cohort(archive: ScoreArchive, others: ScoreArchive) -> Cohort:
    _require_everyone(others)
    require_development(archive, others, held_out=True)
    names = archive.speakers["id"]
    rows = positions(names, others.speakers["id"])

    def part(trials: range, ranking: Ranking) -> Cohort:
        impostor = ~others.are_targets(trials, ranking)
        ours = replace(ranking, candidates=rows[ranking.candidates])
        used = impostor & (ours.candidates >= 0)
        return Cohort.of(ours.candidates[used], ours.scores[used], len(names))

    cohort = reduce(add, (part(*each) for each in others.rankings()))
    _require_size(cohort, np.arange(len(names)), names, others, "--z-cohort with more trials")
    return cohort


def _require_everyone(cohort: ScoreArchive) -> None:
    if cohort.coverage is not Coverage.ALL:
        raise SidtoolError(
            f"{cohort.path}: holds only some speakers' scores, which are no cohort; give "
            "--t-cohort or --z-cohort an archive from a full search"
        )


def _require_size(
    cohort: Cohort, owners: Array, names: Array, origin: ScoreArchive, remedy: str
) -> None:
    if len(short := cohort.too_small(owners)):
        raise SidtoolError(
            f"{origin.path}: fewer than {FEWEST_SCORES} cohort scores for "
            f"{some(names[short].tolist(), 3)}; give {remedy}"
        )
