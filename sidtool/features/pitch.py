"""The fundamental frequency of voiced frames, from the cepstral peak (Lerato §4.2.1)."""

import math
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.errors import SettingError
from sidtool.features.base import FrontEnd
from sidtool.features.f0 import highest_peak, period_range, real_cepstrum
from sidtool.features.framing import Framer, hamming
from sidtool.features.spectrum import power_spectrum
from sidtool.features.vad import NoSpeechError, active_frames, frame_levels
from sidtool.settings import setting

HARMONICS_BELOW_HZ = 4000.0  # Only this band is analysed, so one voicing level suits every rate.
LEAST_FFT_PERIODS = 2.5  # A cepstrum is half the FFT, and must reach past the longest period.
LEAST_VOICED = 0.1  # This share of speech frames is always kept, since noise lowers every peak.


@dataclass(frozen=True, kw_only=True)
class Pitch(FrontEnd):
    """F0 in Hz. The peak measures the harmonics' spacing, so it needs no fundamental."""

    name = "pitch"

    frame_ms: float = setting(40.0, "Frame length in ms.", least=5, most=500)
    shift_ms: float = setting(10.0, "Frame shift in ms.", least=1, most=500)
    vad_threshold: float = setting(
        0.15, "VAD level, from 0 (a recording's noise) to 1 (its loud speech).", least=0, most=1
    )
    min_f0: float = setting(60.0, "Lowest F0 in Hz.", least=20)
    max_f0: float = setting(400.0, "Highest F0 in Hz.", least=20)
    voicing_peak: float = setting(0.16, "Least cepstral peak of a voiced frame.", least=0)
    median_frames: int = setting(9, "Voiced frames in the median filter; odd.", least=1, most=99)

    def __post_init__(self) -> None:
        super().__post_init__()
        period_range(min(self.rate, 2 * HARMONICS_BELOW_HZ), self.min_f0, self.max_f0)
        if self.frame_ms <= 1000 / self.min_f0:
            raise SettingError(
                f"`frame_ms` must exceed {1000 / self.min_f0:.1f}, the period of `min_f0`"
            )
        if not self.median_frames % 2:
            raise SettingError(f"`median_frames` must be odd, not {self.median_frames}")

    def columns(self) -> list[str]:
        return ["f0"]

    def extract(self, samples: Rows) -> Array:
        framer = Framer.timed(self.rate, self.frame_ms, self.shift_ms)
        keep = active_frames(frame_levels(samples, framer), self.vad_threshold)
        if not keep.any():
            raise NoSpeechError
        f0, heights = np.hstack([self._peaks(part) for part in framer.blocks(samples, keep)])
        clearest = np.sort(heights)[int((1 - LEAST_VOICED) * len(heights))]
        f0 = f0[(heights >= min(self.voicing_peak, clearest)) & (heights > 0)]
        if not len(f0):
            raise NoSpeechError("no frame is voiced")
        return median_filter(f0, self.median_frames).astype(np.float32)[:, None]

    def _peaks(self, frames: Array) -> Array:
        """(2, frames): the F0 and the height of each frame's cepstral peak."""
        length = frames.shape[1]
        least = math.ceil(LEAST_FFT_PERIODS * self.rate / self.min_f0)
        fft_size = Framer(max(length, least), 1).fft_size
        last = min(fft_size // 2, round(HARMONICS_BELOW_HZ * fft_size / self.rate))
        band_rate = 2 * last * self.rate / fft_size  # Dropping the higher bins decimates.
        power = power_spectrum(frames * hamming(length), fft_size)[:, : last + 1]
        periods = period_range(band_rate, self.min_f0, self.max_f0)
        period, height = highest_peak(real_cepstrum(power), *periods)
        return np.stack([band_rate / period, height])


def median_filter(values: Array, width: int) -> Array:
    """The median of each `width` neighbours (an odd number), mirrored at the ends."""
    padded = np.pad(values, width // 2, mode="reflect")
    return np.sort(np.lib.stride_tricks.sliding_window_view(padded, width))[:, width // 2]
