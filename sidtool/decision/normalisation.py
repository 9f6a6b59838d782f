"""Scores as standard deviations above a cohort's (z-, t- and s-norm; Auckenthaler et al. 2000)."""

from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array

FEWEST_SCORES = 8  # A mean and deviation from fewer would add more noise than they remove.
LEAST_DEVIATION = 1e-9


@dataclass(frozen=True)
class Cohort:
    """For each trial or each speaker: the number, sum and sum of squares of its cohort scores."""

    moments: Array  # (owners, 3)

    @classmethod
    def of(cls, owners: Array, scores: Array, count: int) -> "Cohort":
        """From scores and their `owners`, numbered below `count`."""
        values = scores.astype(np.float64)
        return cls(np.column_stack([np.bincount(owners, values**n, count) for n in range(3)]))

    def __add__(self, other: "Cohort") -> "Cohort":
        return Cohort(self.moments + other.moments)

    def too_small(self, owners: Array) -> Array:
        """Those of `owners` who have too few cohort scores."""
        return np.unique(owners[self.moments[owners, 0] < FEWEST_SCORES])

    def standardise(self, owners: Array, scores: Array) -> Array:
        """Each score less its owner's cohort mean, over the deviation."""
        count, total, squares = self.moments[owners].T
        mean = total / count
        deviation = np.sqrt(np.maximum(squares / count - mean**2, LEAST_DEVIATION**2))
        standard: Array = (scores - mean) / deviation
        return standard
