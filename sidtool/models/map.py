"""GMM-UBM: a UBM with MAP-adapted means (Reynolds, Quatieri and Dunn 2000)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.seeds import generator
from sidtool.models.background import Background, mixture_of
from sidtool.models.base import (
    BackEnd,
    Bank,
    Parameters,
    Scorer,
    ScoreType,
    Speech,
    Trainer,
)
from sidtool.models.gaussian import Mixture, expand
from sidtool.models.likelihood import Likelihoods
from sidtool.settings import setting


@dataclass(frozen=True, kw_only=True)
class Map(Background, BackEnd):
    """A score is the mean log likelihood ratio of a frame, against the background model."""

    name = "map"
    score_type = ScoreType.NORMALISED

    relevance: float = setting(16.0, "Frames that move a mean half way to a speaker's.", least=0.01)

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        return self.fit_background(population, generator(seed, self.name))[0]

    def trainer(self, shared: Parameters) -> Trainer:
        background = mixture_of(shared)

        def fit(speech: Speech, random: "np.random.Generator") -> Parameters:
            first, *rest = (background.statistics(expand(self.frames(shared, u))) for u in speech)
            statistics = sum(rest, first)
            means = statistics.first + self.relevance * background.means
            means /= statistics.counts[:, None] + self.relevance
            return {"means": means.astype(np.float32)}

        return fit

    def scorer(self, shared: Parameters, bank: Bank) -> Scorer:
        background = mixture_of(shared)

        def read(speakers: Array) -> Mixture:
            weights = np.tile(background.weights, len(speakers))
            variances = np.tile(background.variances, (len(speakers), 1))
            return Mixture(weights, bank.read("means", speakers), variances)

        adapted = Likelihoods(bank.counts, read)
        anyone = Likelihoods(np.array([len(background.weights)]), lambda _: background)

        def score(trials: Sequence[Speech], speakers: Array | None) -> Array:
            frames = [[self.frames(shared, utterance) for utterance in trial] for trial in trials]
            lengths = np.array([sum(map(len, trial)) for trial in trials])
            ratios: Array = (adapted(frames, speakers) - anyone(frames, None)) / lengths[:, None]
            return ratios

        return score
