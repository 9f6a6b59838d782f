"""Several back ends, each on one stream of `--feat stack`, summed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import overload

import numpy as np

from sidtool.arrays import Array
from sidtool.errors import SettingError
from sidtool.features.stack import STREAMS, stream_columns
from sidtool.models.base import (
    BackEnd,
    Bank,
    Parameters,
    Scorer,
    ScoreType,
    Speech,
    Trainer,
    joined,
    part_of,
)
from sidtool.models.isv import Isv
from sidtool.models.plda import Plda
from sidtool.models.vectors import VectorBackEnd
from sidtool.parallel import ordered_map
from sidtool.settings import part, setting

WEIGHTS = {Isv.name: 1.0, Plda.name: 0.04}  # Of each kind of member.


@dataclass(frozen=True, kw_only=True)
class Fusion(BackEnd):
    """A member's parameters are stored as "member.name"; `weights` and `offset` sum the scores."""

    name = "fusion"
    score_type = ScoreType.NORMALISED

    members: str = setting(
        "isv-fine,isv-mel,isv-linear,plda-fine",
        "The members: isv or plda, on the stream mel, linear or fine.",
    )
    mixtures: int = setting(64, "Most Gaussians of an isv member.", least=1, most=2048)
    isv: Isv = part(Isv())
    plda: Plda = part(Plda())

    def __post_init__(self) -> None:
        super().__post_init__()
        known = [f"{kind}-{stream}" for kind in WEIGHTS for stream in STREAMS]
        if not set(self.names) <= set(known) or len(set(self.names)) < len(self.names):
            raise SettingError(
                f"`members` must be distinct names among {','.join(known)}, not {self.members!r}"
            )

    @property
    def names(self) -> list[str]:
        return self.members.split(",")

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        streams = {n: stream_columns(list(columns), n.partition("-")[2]) for n in self.names}

        def fit(name: str) -> Parameters:
            own = streams[name]
            shared = self.member(name).fit_shared(
                _Columns(population, own), columns=[columns[i] for i in own], seed=seed, jobs=1
            )
            return shared | {"columns": own}

        fitted = ordered_map(fit, self.names, jobs=jobs)
        weights = np.array([WEIGHTS[self.member(name).name] for name in self.names])
        scale = {"weights": weights / len(weights), "offset": np.zeros(1)}
        return joined(dict(zip(self.names, fitted, strict=True))) | scale

    def trainer(self, shared: Parameters) -> Trainer:
        trainers = {name: self.member(name).trainer(part_of(shared, name)) for name in self.names}
        return lambda speech, random: joined(
            {
                name: train(_select(speech, shared[f"{name}.columns"]), random)
                for name, train in trainers.items()
            }
        )

    def _member_scorer(self, shared: Parameters, bank: Bank, name: str) -> Scorer:
        own = part_of(shared, name)
        scorer = self.member(name).scorer(own, Bank(part_of(bank.arrays, name), bank.offsets))
        return lambda trials, speakers: scorer(
            [_select(trial, own["columns"]) for trial in trials], speakers
        )

    def scorer(self, shared: Parameters, bank: Bank) -> Scorer:
        members = [self._member_scorer(shared, bank, name) for name in self.names]

        def score(trials: Sequence[Speech], speakers: Array | None) -> Array:
            scores = np.stack([member(trials, speakers) for member in members], axis=-1)
            fused: Array = scores @ shared["weights"] + shared["offset"]
            return fused

        return score

    def member(self, name: str) -> VectorBackEnd:
        """The back end of the member `name`."""
        return replace(self.isv, mixtures=self.mixtures) if name.startswith(Isv.name) else self.plda


@dataclass(frozen=True)
class _Columns(Sequence[Speech]):
    """Some columns of a population that is still read a speaker at a time."""

    population: Sequence[Speech]
    columns: Array

    def __len__(self) -> int:
        return len(self.population)

    @overload
    def __getitem__(self, index: int) -> Speech: ...

    @overload
    def __getitem__(self, index: slice) -> "_Columns": ...

    def __getitem__(self, index: int | slice) -> "Speech | _Columns":
        if isinstance(index, slice):
            return _Columns(self.population[index], self.columns)
        return _select(self.population[index], self.columns)


def _select(speech: Speech, columns: Array) -> Speech:
    return [utterance.take(columns, axis=1) for utterance in speech]
