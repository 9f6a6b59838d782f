"""Giving the speakers of a recording their names, or else labels of their own."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.turns import Turn
from sidtool.recognition.answers import Candidate
from sidtool.recognition.diarization.speech import TICKS_PER_SECOND
from sidtool.recognition.diarization.turns import LONGEST_PAUSE, Found

LEAST_LEAD = 1e-6


def names_for(
    candidates: Sequence[Sequence[Candidate]], threshold: Callable[[int], float], *, shared: bool
) -> list[str | None]:
    """A name or None for each speaker, from his or her best candidates.

    A name goes to one speaker, so that somebody's look-alike stays a stranger beside the real one.
    A stranger can then be mistaken only for those who are left, and the same false-accept rate
    allows a lower threshold: `threshold(n)` is that with n names taken (Holm's step-down).
    If `shared`, a name also goes to one who fits it nearly as well: its owner, from another seat.
    """
    from scipy.optimize import linear_sum_assignment

    names = sorted({one.speaker for own in candidates for one in own})
    scores = np.full((len(candidates), len(names)), -np.inf)
    for row, own in enumerate(candidates):
        scores[row, [names.index(one.speaker) for one in own]] = [one.score for one in own]

    def leads_over(level: float) -> Array:
        floor = max(level, scores.min(where=np.isfinite(scores), initial=0))
        return np.where(np.isfinite(scores) & (scores >= level), scores - floor + LEAST_LEAD, 0)

    chosen, taken = dict[int, int](), -1
    while len(chosen) > taken:
        leads, taken = leads_over(threshold(len(chosen))), len(chosen)
        pairs = np.column_stack(linear_sum_assignment(leads, maximize=True)).tolist()
        chosen = {row: column for row, column in pairs if leads[row, column]}
    leads = leads_over(threshold(0))
    for row in np.flatnonzero(leads.any(axis=1)).tolist() if shared else ():
        best = int(leads[row].argmax())
        if leads[row, best] >= leads[:, best].max() / 2:
            chosen.setdefault(row, best)
    return [names[chosen[row]] if row in chosen else None for row in range(len(candidates))]


def labelled_turns(
    found: Sequence[Found],
    channels: Sequence[int | None],
    names: Sequence[str | None] | None = None,
    enrolled: Collection[str] = (),
) -> list[Turn]:
    """Everybody's turns in the order of time. `channels` has the number of each side.

    Without `names` the speakers are speaker1, speaker2 and so on. With them, the strangers are
    unknown1, unknown2 and so on, leaving out any such name that is `enrolled`.
    """
    stem = "speaker" if names is None else "unknown"
    labels = (label for number in count(1) if (label := f"{stem}{number}") not in enrolled)
    turns = []
    for one, name in zip(found, names or [None] * len(found), strict=True):
        about = (name or next(labels), channels[one.side], name is not None)
        turns += [Turn(start, end, *about) for start, end in one.turns.round(3).tolist()]
    whole: list[Turn] = []
    for turn in sorted(turns, key=lambda turn: (turn.channel or 0, turn.start)):
        last = whole[-1] if whole else None
        is_same = last and (last.speaker, last.channel) == (turn.speaker, turn.channel)
        if last and is_same and turn.start - last.end <= LONGEST_PAUSE / TICKS_PER_SECOND:
            whole[-1] = replace(last, end=turn.end)
        else:
            whole.append(turn)
    return sorted(whole, key=lambda turn: turn.start)
