"""What a back end is: shared parts, a model for each speaker, and a scorer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, TypeVar

import numpy as np

from sidtool.arrays import Array, Picked, Rows, offsets_of, take_rows
from sidtool.settings import Settings

T = TypeVar("T")

Speech = Sequence[Array]
"""One speaker's or one trial's utterances, each float32 (vectors, dimensions), none empty."""

Parameters = dict[str, Array]
"""Named arrays. In a speaker's, all have the same length: a row for each mixture, say."""

Trainer = Callable[[Speech, "np.random.Generator"], Parameters]
"""Fits one speaker. It may raise `SidtoolError`, to which the caller adds the speaker's name."""

Scorer = Callable[[Sequence[Speech], Array | None], Array]
"""Gives (trials, speakers), higher for likelier, for a short list of bank rows or for all.

A score of -inf rejects that speaker, who is then not a candidate for that trial.
"""


class ScoreType(StrEnum):
    """What scores mean, which decides the metrics and fusions that may use them."""

    SUMMED = "summed-likelihood"  # Grows with duration: comparable within a trial only.
    NORMALISED = "normalised"  # Comparable between trials.
    CALIBRATED = "calibrated"  # A natural-log likelihood ratio.
    RANK = "rank-only"  # Only the order within a trial has meaning.


@dataclass(frozen=True)
class Bank:
    """Many speakers' parameters, in memory or on disk: speaker i has the rows from offsets[i]."""

    arrays: Mapping[str, Rows]
    offsets: Array

    @classmethod
    def of(cls, speakers: Sequence[Parameters]) -> "Bank":
        arrays = {name: np.concatenate([one[name] for one in speakers]) for name in speakers[0]}
        return cls(arrays, offsets_of([len(next(iter(one.values()))) for one in speakers]))

    @classmethod
    def join(cls, banks: Sequence["Bank"]) -> "Bank":
        arrays = {name: np.concatenate([b.read(name) for b in banks]) for name in banks[0].arrays}
        return cls(arrays, offsets_of(np.concatenate([bank.counts for bank in banks])))

    @classmethod
    def picked(cls, banks: Sequence["Bank"], speakers: Array) -> "Bank":
        """Some speakers of several banks, numbered as in their `join`; -1 is one with no rows.

        Nothing is read until it is asked for.
        """
        every = np.concatenate([*(bank.counts for bank in banks), [0]])
        counts, offsets = every[speakers], offsets_of(every[speakers])
        rows = np.arange(offsets[-1]) + np.repeat(
            offsets_of(every)[speakers] - offsets[:-1], counts
        )
        filled = [bank.arrays for bank in banks if bank.arrays]
        names = filled[0] if filled else ()
        return cls({n: Picked([arrays[n] for arrays in filled], rows) for n in names}, offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def counts(self) -> Array:
        """Each speaker's number of rows."""
        return np.diff(self.offsets)

    def read(self, name: str, speakers: Array | None = None) -> Array:
        """The rows of one parameter for `speakers`, in their order, or for all."""
        if speakers is None:
            return self.arrays[name][:]
        return take_rows(self.arrays[name], self.offsets, speakers)

    def take(self, speakers: Array) -> "Bank":
        """A bank, in memory, of `speakers` alone."""
        arrays = {name: self.read(name, speakers) for name in self.arrays}
        return Bank(arrays, offsets_of(self.counts[speakers]))


@dataclass(frozen=True, kw_only=True)
class BackEnd(Settings, ABC):
    """A name, its settings, and the functions that train and score."""

    score_type: ClassVar[ScoreType]

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        """The parts that all speakers share. `population` reads each speaker when asked."""
        return {}

    @abstractmethod
    def trainer(self, shared: Parameters) -> Trainer:
        """The function that fits one speaker, whatever the others are."""

    @abstractmethod
    def scorer(self, shared: Parameters, bank: Bank) -> Scorer:
        """The function that scores trials against the speakers of `bank`."""


def joined(parts: Mapping[str, Mapping[str, T]]) -> dict[str, T]:
    """Several parts' parameters in one mapping, under the keys "part.name"."""
    return {f"{name}.{key}": value for name, own in parts.items() for key, value in own.items()}


def part_of(parameters: Mapping[str, T], name: str) -> dict[str, T]:
    """The parameters that `joined` was given for the part `name`."""
    prefix = f"{name}."
    return {key[len(prefix) :]: one for key, one in parameters.items() if key.startswith(prefix)}
