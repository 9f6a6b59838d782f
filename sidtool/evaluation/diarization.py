"""The diarization error rate (DER) of NIST's Rich Transcription evaluations, and its parts."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.turns import Turn

COLLAR = 0.25  # Seconds on each side of a reference boundary that are not scored.


@dataclass(frozen=True)
class TurnErrors:
    """Seconds of reference speech, and of each kind of error. Those of recordings add up."""

    speech: float = 0.0
    missed: float = 0.0
    false_alarm: float = 0.0
    confusion: float = 0.0

    def __add__(self, other: "TurnErrors") -> "TurnErrors":
        return TurnErrors(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def percentages(self) -> dict[str, float | None]:
        """DER and its three parts, as percentages of the speech; None if none was scored."""
        parts = {"missed": self.missed, "false_alarm": self.false_alarm}
        parts |= {"confusion": self.confusion}
        return {
            name: 100 * seconds / self.speech if self.speech else None
            for name, seconds in ({"der": sum(parts.values())} | parts).items()
        }


def turn_errors(
    reference: Sequence[Turn],
    hypothesis: Sequence[Turn],
    *,
    collar: float = COLLAR,
    overlap: bool = False,
    by_name: bool = False,
) -> TurnErrors:
    """The errors of `hypothesis` in one recording.

    Speakers are paired in the way that gives the least confusion or, with `by_name`, by their
    names. Time in which several reference speakers talk is scored only with `overlap`.

    >>> turn_errors([Turn(0, 4, "Ann")], [Turn(0, 3, "1"), Turn(3, 5, "2")], collar=0)
    TurnErrors(speech=4.0, missed=0.0, false_alarm=1.0, confusion=1.0)
    """
    from scipy.optimize import linear_sum_assignment

    truth, guess = _spans(reference), _spans(hypothesis)
    collars = truth[truth[:, 1] > truth[:, 0]].reshape(-1, 1) + np.array([-collar, collar])
    edges = np.unique(np.concatenate([truth, guess, collars]))
    if len(edges) < 2:
        return TurnErrors()
    true_names, true = _activity(reference, edges)
    names, guessed = _activity(hypothesis, edges)
    talking, heard = true.sum(axis=0), guessed.sum(axis=0)
    seconds = np.diff(edges) * ~_covered(collars, edges) * (overlap | (talking < 2))
    shared = (true * seconds) @ guessed.T
    if by_name:
        right = sum(shared[i, names.index(n)] for i, n in enumerate(true_names) if n in names)
    else:
        right = shared[linear_sum_assignment(shared, maximize=True)].sum()
    return TurnErrors(
        speech=float(seconds @ talking),
        missed=float(seconds @ np.maximum(talking - heard, 0)),
        false_alarm=float(seconds @ np.maximum(heard - talking, 0)),
        confusion=max(0.0, float(seconds @ np.minimum(talking, heard) - right)),
    )


def _spans(turns: Sequence[Turn]) -> Array:
    return np.array([(turn.start, turn.end) for turn in turns], float).reshape(-1, 2)


def _activity(turns: Sequence[Turn], edges: Array) -> tuple[list[str], Array]:
    """The speakers, and (speakers, intervals) whether each talks between two of `edges`."""
    spans, speakers = _spans(turns), np.array([turn.speaker for turn in turns], object)
    names = sorted(set(speakers))
    rows = [_covered(spans[speakers == name], edges) for name in names]
    return names, np.array(rows, bool).reshape(len(names), len(edges) - 1)


def _covered(spans: Array, edges: Array) -> Array:
    starts, ends = (np.bincount(np.searchsorted(edges, t), minlength=len(edges)) for t in spans.T)
    covered: Array = np.cumsum(starts - ends)[:-1] > 0
    return covered
