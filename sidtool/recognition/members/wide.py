"""ISV supervectors on what a telephone loses: they hear only wideband speech."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from sidtool.features.pieces import WIDE_RATE
from sidtool.features.stack import Stack
from sidtool.models.isv import Isv
from sidtool.recognition.members.base import Member, StreamMember
from sidtool.recognition.members.isv import BACK_END, IsvMember
from sidtool.settings import inherited, part

# The noise floor makes a band that a codec has emptied look like that of a quiet room.
WHOLE = Stack(
    rate=WIDE_RATE,
    mel_coefficients=0,
    fine_coefficients=0,
    linear_filters=48,
    linear_coefficients=32,
    high_share=0.46,
    noise_floor=1.3e-4,
)
UPPER = replace(WHOLE, low_hz=2500.0, linear_filters=28, linear_coefficients=18, noise_floor=3e-5)


@dataclass(frozen=True, kw_only=True)
class WideMember(IsvMember):
    """The highs also tell microphones apart, so these have less say than same-day speech earns."""

    name = "wide"
    wideband_only = True

    front_end: Stack = part(WHOLE)
    back_end: Isv = part(replace(BACK_END, delta_columns=25))
    stream: str = inherited(StreamMember, "stream", "linear")
    narrow_share: float = inherited(Member, "narrow_share", 0.0)
    wide_share: float = inherited(Member, "wide_share", 0.9)

    @classmethod
    def built_in(cls) -> Sequence[Self]:
        return [cls(), cls(front_end=UPPER, wide_share=0.6)]

    @property
    def label(self) -> str:
        return f"wide-from-{self.front_end.low_hz:.0f}"
