"""Whether two recordings are of one person, with nobody enrolled."""

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.threshold import threshold_at
from sidtool.recognition.calibration import Comparisons
from sidtool.recognition.model import Model
from sidtool.recognition.summaries import Band, Summaries, Voice


def pair_ratios(model: Model, first: Summaries, second: Voice, band: Band) -> Array:
    """(pairs,) of log likelihood ratios, row against row. The order of the sides never matters.

    `first` is in that band. If `second` is in a wider one, it has a line copy too, and the better
    of its two ratios counts, as for an enrolled person.
    """
    ratios = [
        _one_way(model, first, one, band) + _one_way(model, one, first, band)
        for one in second.values()
    ]
    best: Array = np.max(ratios, axis=0) / 2
    return best


def _one_way(model: Model, trials: Summaries, voices: Summaries, band: Band) -> Array:
    scores = model.ensemble.compare_pairs(trials, model.ensemble.models(voices), band)
    return model.calibration.ratios(Comparisons.alone(scores, band, trials.seconds, voices.seconds))


def pair_threshold(model: Model, false_accept: float) -> float:
    """The ratio that this percentage of pairs of different people reach."""
    return threshold_at(model.calibration.curve(0), false_accept=false_accept, enrolled=1)
