"""Groups of speakers (Lerato §4.2): what a detector is, and the short lists that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.ranking import Ranking
from sidtool.models.base import Speech
from sidtool.settings import Registry, Settings

NO_GROUP = -1

Affinity = Callable[[Sequence[Speech]], Array]
"""Gives (trials, groups), higher for likelier, for trials that have speech."""


@dataclass(frozen=True)
class DetectorInput:
    """What a detector learns from. `labels` are the true ones that it tries to detect, if any."""

    speakers: Sequence[Speech]
    labels: Array
    training: Sequence[Speech]  # Speech for models of the labels; by default, the speakers'.
    training_labels: Array


@dataclass(frozen=True)
class Groups:
    """Enrolled speaker i is in group `members[i]`, a position in `names`.

    A trial searches its likeliest group, and the next ones while they fit `budget` speakers.
    """

    names: Sequence[str]
    members: Array
    affinity: Affinity | None = None  # Scores trials against the groups; None for an oracle.
    budget: int = 0

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.members, minlength=len(self.names))

    def detect(self, trials: Sequence[Speech]) -> Array:
        """(trials, groups): each group's place in the search, from 0, or inf if it is left out.

        A trial with no speech here may have some in another front end, so it searches everyone.
        """
        assert self.affinity is not None
        places = np.zeros((len(trials), len(self.names)), np.float32)
        if heard := [i for i, trial in enumerate(trials) if trial]:
            order = np.argsort(-self.affinity([trials[i] for i in heard]), axis=1, kind="stable")
            fits = np.cumsum(self.sizes[order], axis=1) <= (self.budget or -1)
            fits[:, 0] = True
            places[np.array(heard)[:, None], order] = np.where(
                fits, np.arange(len(self.names)), np.inf
            )
        return places

    def impose(self, groups: Array) -> Array:
        """As `detect`, but each trial searches its given group, or all of them for `NO_GROUP`."""
        searched = (groups[:, None] == np.arange(len(self.names))) | (groups[:, None] == NO_GROUP)
        return np.where(searched, np.float32(0), np.float32(np.inf))

    def short_lists(self, places: Array) -> Ranking:
        """The members of the searched groups, each scored with minus its group's place."""
        return Ranking.of(0 - places[:, self.members])


def likeliest(places: Array) -> Array:
    """Each trial's first group, or `NO_GROUP` where the detector did not choose."""
    return np.where((places == 0).sum(axis=1) == 1, places.argmin(axis=1), NO_GROUP)


@dataclass(frozen=True, kw_only=True)
class Detector(Settings, ABC):
    """A name, its settings, and the function that divides the enrolled speakers into groups."""

    label: ClassVar[str | None] = None  # The true label that the groups stand for.
    needs_labels: ClassVar[bool] = False  # Whether every enrolled speaker must have it.
    columns: ClassVar[tuple[str, ...] | None] = None  # The dimensions that it reads, if not all.
    extraction: ClassVar[str] = ""  # The options of `extract` that give those dimensions.

    @abstractmethod
    def fit(self, enrollment: DetectorInput, *, seed: int, jobs: int | None) -> Groups:
        """The groups, and the means of choosing among them."""

    def idealised(self) -> "Detector":
        """The variant of this detector that forms the groups in the thesis's perfect mode."""
        return self


DETECTORS = Registry[Detector](
    "group detector",
    {
        "clusters": "sidtool.decision.clusters:Clusters",
        "pitch": "sidtool.decision.detectors:MeanPitch",
        "plp": "sidtool.decision.detectors:PlpPeaks",
        "dialect": "sidtool.decision.detectors:Dialect",
        "gender": "sidtool.decision.detectors:TrueGender",
        "region": "sidtool.decision.detectors:TrueRegion",
    },
)
