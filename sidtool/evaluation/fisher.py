"""Fisher coefficients of features, and the choice of a subset by them."""

import numpy as np

from sidtool.arrays import Array, offsets_of
from sidtool.models.template import squared_distances

TOUCHING = 1e-6  # A squared standardised distance that keeps the logarithm of duplicates finite.
SAFE_RATIO = 2.0  # Ratios are capped here, or one lucky column would win among few speakers.


def total_fisher(means: Array, deviations: Array) -> Array:
    """Σ over pairs of speakers of |mean_i − mean_j| / (σ_i + σ_j), for each dimension.

    Eq. 3 of Majda-Zdancewicz and Dobrowolski; both arguments are (speakers, dimensions). A pair
    with no deviation at all has no coefficient, and adds nothing.
    """
    total = np.zeros(means.shape[1])
    for i in range(1, len(means)):
        gaps, spreads = np.abs(means[:i] - means[i]), deviations[:i] + deviations[i]
        total += np.divide(gaps, spreads, out=np.zeros_like(gaps), where=spreads > 0).sum(axis=0)
    return total


def separation(points: Array, counts: Array) -> tuple[float, float]:
    """How well speakers stand apart, each with `counts` (two or more) neighbouring `points`.

    Each point is held out in turn. Gives the mean of ln(distance to the nearest point of another
    speaker / distance to the nearest of its own), with the ratio held to `SAFE_RATIO`, and the
    percentage of points for which it is above 1.
    """
    squares = squared_distances(points, points)
    np.fill_diagonal(squares, np.inf)
    nearest = np.minimum.reduceat(squares, offsets_of(counts)[:-1], axis=1) + TOUCHING
    own = np.repeat(np.eye(len(counts), dtype=bool), counts, axis=0)
    margins = 0.5 * np.log(np.where(own, np.inf, nearest).min(axis=1) / nearest[own])
    return float(np.minimum(margins, np.log(SAFE_RATIO)).mean()), float(100 * np.mean(margins > 0))
