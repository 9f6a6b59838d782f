"""What a front end is, and the frame-by-frame analysis that most of them share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import ClassVar, Self

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.features.dynamics import with_deltas
from sidtool.features.framing import Framer, emphasise, hamming
from sidtool.features.vad import NoSpeechError, active_frames, frame_levels
from sidtool.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class FrontEnd(Settings, ABC):
    """A name, its settings, and a function from samples to feature vectors."""

    forks: ClassVar[bool] = True  # Whether it may run in forked workers, or needs threads.

    rate: int = setting(8000, "Analysis rate in Hz; audio is resampled.", least=4000, most=96000)

    @abstractmethod
    def columns(self) -> list[str]:
        """The name of each dimension."""

    @abstractmethod
    def extract(self, samples: Rows) -> Array:
        """float32 (vectors, dimensions) from mono samples at `rate`; or `NoSpeechError`."""

    @property
    def rates(self) -> tuple[int, ...]:
        """The rates, in rising order, at which `of_recording` takes samples."""
        return (self.rate,)

    def ready(self, network: str | PathLike[str] | None = None) -> Self:
        """With anything that it needs from outside, such as a network, found and checked."""
        return self

    def of_recording(self, samples: Rows, rate: int) -> Array:
        """`extract`, for samples at any of `rates`."""
        return self.extract(samples)

    def of_speech(self, samples: Array) -> Array:
        """`extract`, for a few seconds that are known to be speech."""
        return self.extract(samples)


@dataclass(frozen=True, kw_only=True)
class Framewise(FrontEnd):
    """A front end with one vector for each frame that the energy VAD keeps."""

    frame_ms: float = setting(20.0, "Frame length in ms.", least=5, most=500)
    shift_ms: float = setting(10.0, "Frame shift in ms.", least=1, most=500)
    preemphasis: float = setting(0.97, "Pre-emphasis coefficient.", least=0, most=1)
    vad: bool = setting(True, "Keep only the frames that the energy VAD accepts.")
    vad_threshold: float = setting(
        0.15, "VAD level, from 0 (a recording's noise) to 1 (its loud speech).", least=0, most=1
    )
    cmn: bool = setting(False, "Subtract each utterance's mean vector.")
    deltas: int = setting(0, "Append first (1), or first and second (2), deltas.", least=0, most=2)

    @abstractmethod
    def static_columns(self) -> list[str]:
        """The names of the dimensions that `transform` gives."""

    @abstractmethod
    def transform(self, frames: Array) -> Array:
        """(frames, dimensions) from (frames, samples), which have no mean and no window yet."""

    @cached_property
    def framer(self) -> Framer:
        return Framer.timed(self.rate, self.frame_ms, self.shift_ms)

    @cached_property
    def _width(self) -> int:
        return len(self.static_columns())

    def windowed(self, frames: Array) -> Array:
        """Frames after pre-emphasis and the Hamming window."""
        result = emphasise(frames, self.preemphasis)
        result *= hamming(frames.shape[1])
        return result

    def columns(self) -> list[str]:
        prefixes = ["", "d_", "dd_"][: self.deltas + 1]
        return [prefix + name for prefix in prefixes for name in self.static_columns()]

    def extract(self, samples: Rows) -> Array:
        framer = self.framer
        keep = active_frames(
            frame_levels(samples, framer), self.vad_threshold if self.vad else None
        )
        if not (kept := np.count_nonzero(keep)):
            raise NoSpeechError
        # Deltas need every frame's neighbours; without them, dropped frames cost nothing.
        vectors: Array = np.empty((len(keep) if self.deltas else kept, self._width), np.float32)
        done = 0
        for frames in framer.blocks(samples, None if self.deltas else keep):
            vectors[done : done + len(frames)] = self.transform(frames)
            done += len(frames)
        if self.deltas:
            vectors = with_deltas(vectors, self.deltas)[keep]
        if self.cmn:
            vectors -= vectors.mean(axis=0, dtype=np.float64)
        return vectors


def numbered(prefix: str, count: int) -> list[str]:
    """Column names prefix1, prefix2 and so on."""
    return [f"{prefix}{n}" for n in range(1, count + 1)]
