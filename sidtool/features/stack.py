"""Three kinds of cepstra side by side on one frame grid: what `enroll`'s classic members hear.

They err differently, so their back ends correct one another. Every value is scaled and rounded to
a whole number that fits a byte.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from sidtool.arrays import BYTE, Array, Rows
from sidtool.errors import SettingError
from sidtool.features.base import FrontEnd, numbered
from sidtool.features.framing import Framer, emphasise, hamming
from sidtool.features.mel import mel_bank, mel_cepstra
from sidtool.features.spectrum import power_spectrum
from sidtool.features.vad import NoSpeechError, active_frames, frame_levels
from sidtool.settings import constant

LEVEL = "level"  # The first column: a frame's level against the recording's loud speech.
STREAMS = ("mel", "linear", "fine")
FRAMES_PER_SECOND = 100


@dataclass(frozen=True, kw_only=True)
class Stack(FrontEnd):
    """The stream `mel` describes the vocal tract as the ear resolves it, and `linear` shows more
    of the upper formants. The longer frames of `fine` resolve the harmonics, and so the pitch.
    A stream with no coefficients is left out."""

    name = "stack"

    short_ms: int = constant(25, "Frame length of the mel and linear streams.")
    long_ms: int = constant(50, "Frame length of the fine stream.")
    mel_filters: int = constant(32, "Filters of the mel stream.")
    linear_filters: int = constant(32, "Filters of the linear stream.")
    fine_filters: int = constant(90, "Filters of the fine stream.")
    mel_coefficients: int = constant(20, "Cepstra of the mel stream.")
    linear_coefficients: int = constant(24, "Cepstra of the linear stream.")
    fine_coefficients: int = constant(70, "Cepstra of the fine stream.")
    low_hz: float = constant(60.0, "Lower edge of the band.")
    high_share: float = constant(0.475, "Upper edge of the band, as a share of the rate.")
    preemphasis: float = constant(0.97, "Pre-emphasis coefficient.")
    vad_threshold: float = constant(0.3, "Energy VAD level, from noise (0) to loud speech (1).")
    hangover: int = constant(20, "Frames kept on each side of speech, for its weak sounds.")
    depth_db: float = constant(40.0, "No frame is kept this far below loud speech.")
    loud_quantile: float = constant(0.95, "Which of the active frames' levels is loud speech.")
    steps_per_db: float = constant(2.0, "The scale of the level column.")
    noise_floor: float = constant(0.0, "White noise to add, as a share of loud speech's power.")
    first_step: float = constant(0.04, "c_n is stored in steps of this times √(filters / n).")

    def columns(self) -> list[str]:
        return [LEVEL, *(name for s in STREAMS for name in numbered(s, self._size(s)[1]))]

    def extract(self, samples: Rows) -> Array:
        framer = Framer.timed(self.rate, self.long_ms, 1000 / FRAMES_PER_SECOND)
        levels = frame_levels(samples, framer)
        active = active_frames(levels, self.vad_threshold)
        if not active.any():
            raise NoSpeechError
        loud = float(np.sort(levels[active])[int(self.loud_quantile * active.sum())])
        near = np.convolve(active, np.ones(2 * self.hangover + 1))[self.hangover :][: len(active)]
        keep = (near > 0) & (levels > loud - self.depth_db)
        return np.concatenate(
            [self._transform(some, loud) for some in framer.blocks(samples, keep)]
        )

    def _size(self, stream: str) -> tuple[int, int]:
        return getattr(self, f"{stream}_filters"), getattr(self, f"{stream}_coefficients")

    def _noise(self, stream: str, bins: int) -> Array:
        """The mean power spectrum of the noise floor, after pre-emphasis and the window."""
        length = self.rate * (self.long_ms if stream == "fine" else self.short_ms) // 1000
        tilt = np.abs(1 - self.preemphasis * np.exp(1j * np.linspace(0, np.pi, bins))) ** 2
        scale = self.noise_floor * float(hamming(length) @ hamming(length)) / (2 * bins - 2)
        noise: Array = (scale * tilt).astype(np.float32)
        return noise

    def _transform(self, frames: Array, loud: float) -> Array:
        """The vectors of long frames, whose middles are the short ones."""
        margin = round(self.rate * (self.long_ms - self.short_ms) / 2000)
        middle = frames[:, margin:-margin]
        level = 10 * np.log10(np.einsum("ij,ij->i", middle, middle) / middle.shape[1] + 1e-30)
        emphasised = emphasise(frames, self.preemphasis)
        short = _spectra(emphasised[:, margin:-margin])
        columns = [(level[:, None] - loud) * self.steps_per_db]
        for stream in STREAMS:
            filters, count = self._size(stream)
            if not count:
                continue
            power = _spectra(emphasised) if stream == "fine" else short
            if self.noise_floor:
                power = power + self._noise(stream, power.shape[1]) * 10 ** (loud / 10)
            band = (self.low_hz, self.high_share * self.rate)
            make = _linear_bank if stream == "linear" else mel_bank
            bank = make(self.rate, 2 * (power.shape[1] - 1), filters, *band)
            steps = self.first_step * np.sqrt(filters / np.arange(1, count + 1, dtype=np.float32))
            columns.append(mel_cepstra(power, bank, count) / steps)
        vectors: Array = np.rint(np.hstack(columns, dtype=np.float32)).clip(-BYTE, BYTE)
        return vectors


def stream_columns(columns: list[str], stream: str) -> Array:
    """The positions among `columns` of the level and of one stream's coefficients."""
    found = [i for i, name in enumerate(columns) if name.rstrip("0123456789") == stream]
    if not found or LEVEL not in columns:
        raise SettingError(f"the features have no {stream} stream; extract them with `feat` stack")
    return np.array([columns.index(LEVEL), *found])


def _spectra(frames: Array) -> Array:
    return power_spectrum(frames * hamming(frames.shape[1]), Framer(frames.shape[1], 1).fft_size)


@cache
def _linear_bank(rate: int, fft_size: int, filters: int, low_hz: float, high_hz: float) -> Array:
    """(bins, filters) of triangles, evenly spaced in hertz."""
    corners, width = np.linspace(low_hz, high_hz, filters + 2, retstep=True)
    distance = np.abs(np.fft.rfftfreq(fft_size, 1 / rate)[:, None] - corners[1:-1]) / width
    bank: Array = np.maximum(0, 1 - distance)
    return bank.astype(np.float32)
