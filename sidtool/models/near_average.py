"""The near-average method of Majda-Zdancewicz and Dobrowolski: a mean and a radius a speaker."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.models.base import BackEnd, Bank, Parameters, Scorer, ScoreType, Speech, Trainer
from sidtool.models.template import Moments, squared_distances, standardise
from sidtool.settings import setting


@dataclass(frozen=True, kw_only=True)
class NearAverage(BackEnd):
    name = "near-average"
    score_type = ScoreType.NORMALISED

    a: float = setting(
        3.0, "A speaker's extent, in his or her standard deviations; 0 is no limit.", least=0
    )

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        """The standardisation, and the `deviation` of a speaker who has too few vectors for one.

        That is the other speakers' pooled deviation or, failing that, the whole population's.
        """
        moments = Moments.of(population)
        shared, freedom = moments.standardisation(), moments.counts - 1
        within = freedom @ moments.variances @ shared["scale"] ** 2 / max(1, freedom.sum())
        return shared | {"deviation": np.sqrt([within or len(columns)])}

    def trainer(self, shared: Parameters) -> Trainer:
        """A speaker's `mean`, and `deviation`: the RMS standardised distance from that mean."""

        def fit(speech: Speech, _: "np.random.Generator") -> Parameters:
            own = Moments.of([speech])
            deviation = np.sqrt(own.variances @ shared["scale"] ** 2)
            return {
                "mean": own.means,
                "deviation": deviation if deviation.any() else shared["deviation"],
            }

        return fit

    def scorer(self, shared: Parameters, bank: Bank) -> Scorer:
        """Minus the distance from a trial's mean vector, for the speakers whose extent holds it."""

        def score(trials: Sequence[Speech], speakers: Array | None) -> Array:
            tests = standardise(Moments.of(trials).means, shared)
            means = standardise(bank.read("mean", speakers), shared)
            distances = np.sqrt(squared_distances(tests, means))
            extents = self.a * bank.read("deviation", speakers) if self.a else np.inf
            return np.where(distances <= extents, -distances, -np.inf)

        return score
