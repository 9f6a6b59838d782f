"""From a reference RTTM and a hypothesis RTTM to the diarization error rate."""

import logging
import math
from typing import Any

from sidtool.arguments import public
from sidtool.errors import SidtoolError, some
from sidtool.evaluation.diarization import COLLAR, TurnErrors, turn_errors
from sidtool.files import StrPath
from sidtool.interchange.rttm import read_rttm

log = logging.getLogger(__name__)


@public
def evaluate_turns(
    reference: StrPath, hypothesis: StrPath, *, collar: float = COLLAR, overlap: bool = False
) -> dict[str, Any]:
    """DER and its three parts in percent, over all recordings and for each: what `--json` prints.

    Each path is an RTTM file or a folder of them. `collar` seconds on each side of a reference
    boundary are not scored, nor is overlapping speech without `overlap`. A recording that the
    hypothesis lacks counts as missed.
    """
    if not 0 <= collar < math.inf:
        raise SidtoolError(f"--collar {collar:g}: give seconds, from 0 up")
    truth, guess = read_rttm(reference), read_rttm(hypothesis)
    if not truth:
        raise SidtoolError(f"{reference}: no turns; the reference comes first, and needs some")
    if extra := sorted(guess.keys() - truth.keys()):
        raise SidtoolError(
            f"{hypothesis}: the reference has no recording {some(extra)}, only "
            f"{some(sorted(truth))}; make the second fields agree, or remove those lines"
        )
    if absent := sorted(truth.keys() - guess.keys()):
        log.warning("%s: no turns for %s, whose speech counts as missed", hypothesis, some(absent))
    total, recordings = TurnErrors(), []
    for name in sorted(truth):
        sides = truth[name], guess.get(name, [])
        errors = turn_errors(*sides, collar=collar, overlap=overlap)
        true, found = (len({turn.speaker for turn in turns}) for turns in sides)
        counts = {"speakers": true, "speakers_found": found}
        recordings.append({"recording": name, **_figures(errors), **counts})
        total += errors
    return {**_figures(total), "collar": collar, "overlap": overlap, "recordings": recordings}


def _figures(errors: TurnErrors) -> dict[str, float | None]:
    return errors.percentages() | {"speech": errors.speech}
