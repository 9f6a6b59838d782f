"""A Gaussian mixture for each speaker, trained on that speaker alone (Lerato §2.3.1)."""

from dataclasses import dataclass, fields

import numpy as np

from sidtool.arrays import Array
from sidtool.models.base import BackEnd, Bank, Parameters, Scorer, ScoreType, Speech, Trainer
from sidtool.models.em import Em
from sidtool.models.gaussian import Mixture
from sidtool.models.likelihood import Likelihoods

PARAMETERS = [item.name for item in fields(Mixture)]


@dataclass(frozen=True, kw_only=True)
class Gmm(Em, BackEnd):
    name = "gmm"
    score_type = ScoreType.SUMMED

    def trainer(self, shared: Parameters) -> Trainer:
        def fit(speech: Speech, random: "np.random.Generator") -> Parameters:
            mixture = self.fit_mixture(np.concatenate(speech), random)
            return {name: getattr(mixture, name).astype(np.float32) for name in PARAMETERS}

        return fit

    def scorer(self, shared: Parameters, bank: Bank) -> Scorer:
        def read(speakers: Array) -> Mixture:
            return Mixture(*(bank.read(name, speakers) for name in PARAMETERS))

        return Likelihoods(bank.counts, read)
