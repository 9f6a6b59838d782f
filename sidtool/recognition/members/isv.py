"""ISV supervectors, on each stream of cepstra."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sidtool.arrays import Array
from sidtool.models.algebra import TINY, unit
from sidtool.models.base import Parameters
from sidtool.models.isv import Isv
from sidtool.recognition.members.base import StreamMember
from sidtool.settings import part

BACK_END = Isv(
    mixtures=128,
    sample_frames=100_000,
    training_pieces=9000,
    session_scale=0.4,
    levelling=0.5,
    cohort_rank=30,
    cohort_floor=4.0,
)
# The higher cepstra of the fine stream change too erratically to gain by deltas, and with so many
# dimensions a single mixture would take nearly all of a frame.
FINE = replace(BACK_END, delta_columns=13, acoustic_scale=0.4)
MOST_AXES, RECORDINGS_PER_AXIS = 60, 5


@dataclass(frozen=True, kw_only=True)
class IsvMember(StreamMember):
    """Its session subspace knows only the kinds of speech that it was fitted on. So it adapts by
    nuisance attribute projection (Solomonoff, Campbell and Boardman 2005): models are turned away
    from the axes along which the enrolled people's own recordings differ."""

    name = "isv"

    back_end: Isv = part(BACK_END)

    @classmethod
    def built_in(cls) -> Sequence[Self]:
        return [cls(stream="mel"), cls(stream="linear"), cls(stream="fine", back_end=FINE)]

    def adapted(self, parameters: Parameters, people: Sequence[Array]) -> Parameters:
        plain = {name: array for name, array in parameters.items() if name != "nuisance"}
        freedom = sum(len(own) - 1 for own in people)
        if not (count := min(MOST_AXES, freedom // RECORDINGS_PER_AXIS)):
            return plain
        deviations = np.concatenate([own - own.mean(axis=0) for own in people])
        variances, mixes = np.linalg.eigh(deviations @ deviations.T)
        # Each axis is shrunk until it varies no more than the average one.
        excess = 1 - variances.sum() / freedom / variances[-count:].clip(TINY)
        axes = unit(mixes[:, -count:].T @ deviations) * np.sqrt(excess.clip(0, 1))[:, None]
        return plain | {"nuisance": axes.astype(np.float16).astype(np.float32)}

    def models(self, parameters: Parameters, means: Array, counts: Array) -> Array:
        models = super().models(parameters, means, counts)
        if "nuisance" in parameters:
            along = models @ parameters["nuisance"].T
            lost = (along**2).sum(axis=1) / (np.einsum("ij,ij->i", models, models) + TINY)
            models -= along @ parameters["nuisance"]
            models /= np.sqrt(1 - lost.clip(0, 0.9))[:, None]
        return models
