"""ISV supervectors, on each stream of cepstra."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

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
FINE_DELTAS = 13  # The higher cepstra of the fine stream change too erratically to gain by deltas.


@dataclass(frozen=True, kw_only=True)
class IsvMember(StreamMember):
    name = "isv"

    back_end: Isv = part(BACK_END)

    @classmethod
    def built_in(cls) -> Sequence[Self]:
        fine = cls(stream="fine", back_end=replace(BACK_END, delta_columns=FINE_DELTAS))
        return [cls(stream="mel"), cls(stream="linear"), fine]
