"""Score archives: for each trial, its ranked candidates and their scores."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from sidtool.archive.base import Archive, append, check_rows, create, read, write
from sidtool.archive.description import REQUIRED_KEYS, ScoreDescription
from sidtool.archive.features import is_of_audio
from sidtool.archive.models import SPEAKER_LABELS
from sidtool.arrays import Array, batches, offsets_of, runs
from sidtool.decision.ranking import Coverage, Ranking
from sidtool.errors import SidtoolError, some
from sidtool.evaluation.system import are_targets
from sidtool.files import StrPath
from sidtool.tables import Table, positions

BLOCK_SCORES = 1 << 21
WRITE_SCORES = 1 << 16  # Gathered for one write, since many small ones are slow.
_ROWS = re.compile(r"([0-9]{1,9}( |$))*")

TRIAL_LABELS = ("id", "speaker", "gender", "region", "frames")
UTTERANCE_LABELS = ("trial", "id", "audio", "start", "end")
"""The utterances that make up the trials, each with its trial's id."""


class ScoreArchive(Archive):
    """An open score archive. `description` says what its scores mean."""

    kind = "scores"
    members = (
        "candidates",
        "scores",
        "offsets",
        *(f"trials/{label}" for label in TRIAL_LABELS),
        *(f"utterances/{label}" for label in UTTERANCE_LABELS),
        *(f"speakers/{label}" for label in SPEAKER_LABELS),
    )
    config_keys = REQUIRED_KEYS

    def check_contents(self) -> None:
        self.offsets = read(self.file["offsets"])
        self.description = replace(ScoreDescription.from_config(self.config), path=self.path)
        self.score_type, self.coverage = self.description.score_type, self.description.coverage
        self._candidates, self._scores = self.rows("candidates"), self.rows("scores")
        check_rows(self.offsets, self.file["trials"], self._candidates, self._scores)
        if "targets" in self.file["trials"] and not all(
            map(_ROWS.fullmatch, self.trials["targets"])
        ):
            raise ValueError("its targets are not rows of its speakers")

    @cached_property
    def trials(self) -> Table:
        return self.table("trials")

    @cached_property
    def utterances(self) -> Table:
        return self.table("utterances")

    @cached_property
    def speakers(self) -> Table:
        return self.table("speakers")

    @cached_property
    def truth(self) -> Array:
        """The row of each trial's own speaker, or -1 for one who is not enrolled."""
        return positions(self.speakers["id"], self.trials["speaker"])

    def ranking(self, trials: range | None = None) -> Ranking:
        """The ranking of some neighbouring trials, or of all."""
        offsets = self.offsets if trials is None else self.offsets[trials.start : trials.stop + 1]
        span = slice(int(offsets[0]), int(offsets[-1]))
        candidates = self._candidates[span]
        if ((candidates < 0) | (candidates >= len(self.file["speakers/id"]))).any():
            raise SidtoolError(f"{self.path}: the archive is damaged (a candidate is no speaker)")
        return Ranking(offsets - offsets[0], candidates, self._scores[span])

    def rankings(self) -> Iterator[tuple[range, Ranking]]:
        """All the trials, a bounded number of scores at a time."""
        for trials in batches(np.diff(self.offsets), BLOCK_SCORES):
            yield trials, self.ranking(trials)

    def are_targets(self, trials: range, ranking: Ranking) -> Array:
        """Whether each pair in the `ranking` of these `trials` is of one speaker."""
        return are_targets(self.trials, self.truth, trials, ranking)

    def require_search(self, purpose: str) -> None:
        """Raise if the candidates come from a trial list, which may hold the answer."""
        if self.coverage is Coverage.TRIAL_LIST:
            raise SidtoolError(
                f"{self.path}: holds only listed pairs, but {purpose} needs the result of a "
                "search; score again without --trials"
            )

    def require_trials(self, trials: Table, utterances: Table, origin: StrPath) -> None:
        """Raise unless this archive has these trials, with the same speakers and utterances."""
        for ours, theirs, keys in (
            (self.trials, trials, ("id", "speaker")),
            (self.utterances, utterances, ("id", "trial")),
        ):
            mine, other = (
                list(zip(*(t[key] for key in keys), strict=True)) for t in (ours, theirs)
            )
            if mine != other:
                odd = sorted({name for name, _ in set(mine) ^ set(other)})
                raise SidtoolError(
                    f"{self.path} and {origin} have different trials ({len(self.trials['id'])} and "
                    f"{len(trials['id'])}, differing in {some(odd, 3) or 'order'}); use the same "
                    "test utterances and --pool for both"
                )

    def require_same_audio(self, utterances: Table, origin: StrPath) -> None:
        """Raise if any of `utterances` has the id of one here, but is from another recording."""
        rows = positions(self.utterances["id"], utterances["id"])
        ours, theirs = self.utterances["audio"][rows], utterances["audio"]
        comparable = is_of_audio(ours) & is_of_audio(theirs)
        if other := utterances["id"][comparable & (ours != theirs)].tolist():
            raise SidtoolError(
                f"{origin}: {some(other, 3)} come from other audio than in {self.path}; use the "
                "same test corpus for both"
            )


def write_scores(
    path: StrPath,
    description: ScoreDescription,
    *,
    trials: Table,
    utterances: Table,
    speakers: Table,
    rankings: Iterable[Ranking],
) -> None:
    """Write a score archive. `rankings` hold the `trials` in order, some at a time.

    The tables may have columns beyond the required ones.
    """
    with create(path, "scores", description.to_config()) as file:
        counts: list[int] = []
        for run in runs(rankings, lambda ranking: len(ranking.scores), WRITE_SCORES):
            counts += [count for ranking in run for count in ranking.counts.tolist()]
            append(file, "candidates", np.concatenate([r.candidates for r in run], dtype=np.int32))
            append(file, "scores", np.concatenate([r.scores for r in run], dtype=np.float32))
        write(file, "offsets", offsets_of(counts))
        write(file, "trials", trials)
        write(file, "utterances", utterances)
        write(file, "speakers", speakers)
