"""From a score archive to Kaldi's `speaker test score` lines, or to CSV."""

import logging
from collections.abc import Iterator
from itertools import chain

import numpy as np

from sidtool.archive.scores import ScoreArchive
from sidtool.archive.trial_lists import listed_pairs
from sidtool.arrays import Array, blocks
from sidtool.corpus.lists import as_key, read_trials
from sidtool.decision.ranking import Coverage
from sidtool.errors import SidtoolError, counted
from sidtool.files import StrPath, text_file
from sidtool.interchange import spreadsheet
from sidtool.models.base import ScoreType

log = logging.getLogger(__name__)

SCORE_FORMATS = ("kaldi", "csv")
CSV_HEADER = ("trial", "true_speaker", "frames", "rank", "candidate", "score", "target")
BLOCK_LINES = 1 << 16

ScoreLine = tuple[int, int, int, str, bool, str]
"""A trial's row, a rank from 1 (0 if it has no candidate), a speaker's row, the score, whether the
pair is a target, and what a trial list calls the trial, if one does."""


def export_scores(scores: StrPath, output: StrPath, *, format: str, trials: StrPath | None) -> None:
    """Write every score, each trial's best first; or those of the list `trials`, in its order."""
    with ScoreArchive(scores) as archive:
        lines = _every_line(archive) if trials is None else _listed_lines(archive, trials)
        encoding = spreadsheet.ENCODING if format == "csv" else "utf-8"
        with text_file(output, encoding=encoding) as file:
            if format == "csv":
                spreadsheet.write_csv(file, chain([CSV_HEADER], _csv_rows(archive, lines)))
            else:
                file.writelines(_kaldi_lines(archive, lines))
                _warn_of_bias(archive, listed=trials is not None)


def _every_line(archive: ScoreArchive) -> Iterator[ScoreLine]:
    for trials, ranking in archive.rankings():
        edges, are_targets = ranking.offsets.tolist(), archive.are_targets(trials, ranking)
        for trial, start, stop in zip(trials, edges, edges[1:], strict=False):
            if start == stop:
                yield trial, 0, 0, "", False, ""
            own = slice(start, stop)
            columns = ranking.candidates[own].tolist(), _digits(ranking.scores[own])
            for rank, pair in enumerate(zip(*columns, are_targets[own].tolist(), strict=True), 1):
                yield trial, rank, *pair, ""


def _listed_lines(archive: ScoreArchive, path: StrPath) -> Iterator[ScoreLine]:
    """One line for each of the list's, since Kaldi's recipes pair the two files by position."""
    pairs = read_trials(path)
    speakers, trials = listed_pairs(
        pairs, archive.speakers["id"], archive.trials["id"], archive.path
    )
    population = len(archive.speakers["id"])
    wanted = trials * population + speakers
    order = np.argsort(wanted)
    ascending = wanted[order]
    ranks, scores = np.zeros(len(pairs), np.int64), np.zeros(len(pairs), np.float32)
    are_targets = np.zeros(len(pairs), bool)
    for some, ranking in archive.rankings():
        held = (some.start + ranking.owners) * population + ranking.candidates
        at = np.minimum(np.searchsorted(ascending, held), len(pairs) - 1)
        hit = ascending[at] == held
        ranks[order[at[hit]]], scores[order[at[hit]]] = ranking.places[hit] + 1, ranking.scores[hit]
        are_targets[order[at[hit]]] = archive.are_targets(some, ranking)[hit]
    if len(lacking := np.flatnonzero(ranks == 0)):
        speaker, test, origin, _ = pairs[lacking[0]]
        raise SidtoolError(
            f"{origin}: {archive.path} has no score for {speaker} against {test} "
            f"({len(lacking)} of the {len(pairs)} pairs lack one); score with --trials, or "
            "remove the utterances that were skipped as bad"
        )
    for rows in blocks(len(pairs), BLOCK_LINES):
        numbers = (column[rows].tolist() for column in (trials, ranks, speakers, are_targets))
        lines = zip(pairs[rows], _digits(scores[rows]), *numbers, strict=True)
        for pair, score, trial, rank, speaker, is_target in lines:
            is_target = is_target if pair.is_target is None else pair.is_target
            yield trial, rank, speaker, score, is_target, pair.test


def _digits(scores: Array) -> list[str]:
    """The shortest text that restores each float32."""
    texts: list[str] = scores.astype(str).tolist()
    return texts


def _kaldi_lines(archive: ScoreArchive, lines: Iterator[ScoreLine]) -> Iterator[str]:
    speakers = [as_key(name) for name in archive.speakers["id"]]
    # An utterance's id is a key already, but the name of a speaker or of a compared file is not.
    pooled = archive.description.pooled
    tests = [as_key(name) if pooled or " " in name else name for name in archive.trials["id"]]
    return (
        f"{speakers[who]} {listed or tests[trial]} {score}\n"
        for trial, rank, who, score, _, listed in lines
        if rank
    )


def _csv_rows(archive: ScoreArchive, lines: Iterator[ScoreLine]) -> Iterator[tuple[object, ...]]:
    speakers = archive.speakers["id"].tolist()
    about = list(
        zip(*(archive.trials[k].tolist() for k in ("id", "speaker", "frames")), strict=True)
    )
    for trial, rank, who, score, is_target, _ in lines:
        found = (rank, speakers[who], float(score), int(is_target)) if rank else [None] * 4
        yield *about[trial], *found


def _warn_of_bias(archive: ScoreArchive, *, listed: bool) -> None:
    """Kaldi's lines cannot carry what the archive knows of its scores."""
    if archive.score_type in (ScoreType.SUMMED, ScoreType.RANK):
        log.warning(
            "%s: %s scores compare only within a trial; an EER needs those of `sidtool normalise`",
            archive.path,
            archive.score_type,
        )
    if not listed and archive.coverage in (Coverage.TOP, Coverage.SHORT_LIST):
        log.warning("%s: holds only each trial's best scores, which bias an EER", archive.path)
    if not listed and (empty := np.count_nonzero(np.diff(archive.offsets) == 0)):
        log.warning(
            "%s: no score, and so no line, for %s", archive.path, counted(int(empty), "trial")
        )
