"""Whether two recordings are of one person, with nobody enrolled."""

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.threshold import threshold_at
from sidtool.recognition.calibration import Comparisons
from sidtool.recognition.model import Model
from sidtool.recognition.summaries import Band, Summaries


def pair_ratios(model: Model, first: Summaries, second: Summaries, band: Band) -> Array:
    """(pairs,) of log likelihood ratios, row against row. The order of the sides never matters."""
    ensemble, total = model.ensemble, np.zeros(len(first))
    for trials, voices in ((first, second), (second, first)):
        scores = ensemble.compare_pairs(trials, ensemble.models(voices), band)
        comparisons = Comparisons.alone(scores, band, trials.seconds, voices.seconds)
        total += model.calibration.ratios(comparisons)
    return total / 2


def pair_threshold(model: Model, false_accept: float) -> float:
    """The ratio that this percentage of pairs of different people reach."""
    return threshold_at(model.calibration.curve(0), false_accept=false_accept, enrolled=1)
