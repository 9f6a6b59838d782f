"""The voice print of Majda-Zdancewicz and Dobrowolski: one vector for each piece of speech."""

import math
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.errors import SettingError
from sidtool.features.base import FrontEnd, numbered
from sidtool.features.f0 import (
    highest_peak,
    normalised_autocorrelation,
    period_range,
    real_cepstrum,
)
from sidtool.features.framing import Framer, hamming
from sidtool.features.lowpass import low_passed
from sidtool.features.mel import mel_bank, mel_cepstra
from sidtool.features.spectrum import magnitude_spectrum
from sidtool.features.vad import NoSpeechError, active_frames, frame_levels
from sidtool.settings import setting

PEAKS = 5  # Cepstral maxima, at one to five periods.
FILTERS = 30
FFT_STEP = 256  # Small multiples of this transform about as fast as powers of two.
BLOCK_TIMES = 4  # Frames are long and half are dropped, so usual blocks would hold very few.

SOURCE = ["f0", *numbered("s", PEAKS)[1:], *numbered("m", PEAKS)[1:]]
MFCCS = numbered("mfcc", FILTERS - 1)
DESCRIPTORS = {
    "paper": ["f0", "s2", "s5", "m2", "m3", "m5", *(f"mfcc{n}" for n in (11, 12, 13, 15, 17))],
    "all": SOURCE + MFCCS[10:17],
    "wide": SOURCE + MFCCS,
}
"""f0 is the mean F0 in Hz; s2 … s5 are eq. 4's S_i / S_1, and m2 … m5 its M_i / M_1."""


@dataclass(frozen=True, kw_only=True)
class VoicePrint(FrontEnd):
    """Every test and descriptor is a ratio, so the paper's normalisation of level is implicit."""

    name = "voiceprint"

    frame_ms: float = setting(65.0, "Frame length in ms.", least=5, most=500)
    shift_ms: float = setting(16.0, "Frame shift in ms.", least=1, most=500)
    min_f0: float = setting(65.0, "Lowest F0 in Hz.", least=20)
    max_f0: float = setting(400.0, "Highest F0 in Hz.", least=20)
    voicing_level: float = setting(
        0.1, "Least autocorrelation peak of a valid frame, over lag 0 (p_v).", least=0, most=1
    )
    power_level: float = setting(
        0.2, "Least variance of a valid frame, over the recording's mean (p_p).", least=0
    )
    f0_tolerance: float = setting(
        0.2, "Most that a valid frame's two F0 estimates differ, over the lower (p_f).", least=0
    )
    band_ms: float = setting(0.5, "Reach in ms to each side of a cepstral peak.", least=0)
    piece_seconds: float = setting(
        15.0, "Speech averaged into one vector.", least=0.5, must_match=False
    )
    descriptors: str = setting(
        "paper",
        "The paper's chosen 11, all its 16, or a wide pool of 38 with MFCCs 1-29.",
        choices=tuple(DESCRIPTORS),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        shortest, longest = self._periods
        if self._framer.length <= longest + 1:
            raise SettingError(
                f"`frame_ms` {self.frame_ms:g} must exceed a period of `min_f0` {self.min_f0:g} "
                f"({1000 * (longest + 1) / self.rate:.1f} ms)"
            )
        if self._reach >= shortest - 1:
            raise SettingError(
                f"`band_ms` {self.band_ms:g} must be under a period of `max_f0` {self.max_f0:g} "
                f"({1000 * (shortest - 1.5) / self.rate:.1f} ms)"
            )

    def columns(self) -> list[str]:
        return list(DESCRIPTORS[self.descriptors])

    def extract(self, samples: Rows) -> Array:
        """A vector for each piece that has a valid frame. Under half a piece joins the last."""
        framer, samples = self._framer, low_passed(samples, self.rate)
        levels = frame_levels(samples, framer)
        variances = 10 ** (levels.astype(np.float64) / 10)
        loud = active_frames(levels, None) & (variances >= self.power_level * variances.mean())
        piece = self.piece_seconds * self.rate
        pieces = max(1, math.floor(len(samples) / piece + 0.5))
        centres = np.flatnonzero(loud) * framer.shift + framer.length / 2
        owners = np.minimum(centres // piece, pieces - 1).astype(np.intp)

        sums, counts = np.zeros((pieces, 1 + 2 * PEAKS + len(MFCCS))), np.zeros(pieces)
        for frames in framer.blocks(samples, loud, BLOCK_TIMES):
            valid, measures = self.measure(frames)
            mine, owners = owners[: len(frames)][valid], owners[len(frames) :]
            present, starts, sizes = np.unique(mine, return_index=True, return_counts=True)
            sums[present] += np.add.reduceat(measures, starts, dtype=np.float64)
            counts[present] += sizes
        if not counts.any():
            raise NoSpeechError("no frame is voiced") if loud.any() else NoSpeechError()

        means = sums[counts > 0] / counts[counts > 0, None]
        f0, bands, maxima, mfccs = np.split(means, [1, 1 + PEAKS, 1 + 2 * PEAKS], axis=1)
        pool = np.hstack([f0, bands[:, 1:] / bands[:, :1], maxima[:, 1:] / maxima[:, :1], mfccs])
        chosen = [DESCRIPTORS["wide"].index(name) for name in self.columns()]
        return pool[:, chosen].astype(np.float32)

    def measure(self, frames: Array) -> tuple[Array, Array]:
        """Which frames are voiced with an agreed F0, and for those a row of eq. 4's terms:

        F0 in Hz, the band sums s_1 … s_5, the maxima m_1 … m_5, and MFCCs 1 … 29.
        """
        shortest, longest = self._periods
        magnitude = magnitude_spectrum(frames * hamming(frames.shape[1]), self._fft_size)
        power = magnitude * magnitude
        lag, voicing = highest_peak(normalised_autocorrelation(power, longest), shortest, longest)
        valid = (voicing >= self.voicing_level) & (voicing > 0)
        cepstra = real_cepstrum(power[valid])
        period, height = highest_peak(cepstra, shortest, longest)
        lag = lag[valid]
        # Eq. 1, multiplied through by both periods.
        agreed = (np.abs(period - lag) <= self.f0_tolerance * np.minimum(period, lag)) & (
            height > 0
        )
        valid[np.flatnonzero(valid)] = agreed

        centres = np.rint(period[agreed, None] * np.arange(1, PEAKS + 1)).astype(np.intp)
        around = np.arange(-self._reach, self._reach + 1)[:, None, None]
        bands = cepstra[np.flatnonzero(agreed)[:, None], centres + around]
        bank = mel_bank(self.rate, self._fft_size, FILTERS, 0.0, self.rate / 2)
        terms = [
            self.rate / period[agreed, None],
            bands.sum(axis=0),
            bands.max(axis=0),
            mel_cepstra(magnitude[valid], bank, len(MFCCS)),
        ]
        return valid, np.hstack(terms)

    @property
    def _framer(self) -> Framer:
        return Framer.timed(self.rate, self.frame_ms, self.shift_ms)

    @property
    def _periods(self) -> tuple[int, int]:
        return period_range(self.rate, self.min_f0, self.max_f0)

    @property
    def _reach(self) -> int:
        return round(self.band_ms * self.rate / 1000)

    @property
    def _fft_size(self) -> int:
        """Room for the lowest voice's last band in half of it, and for lags that do not wrap."""
        longest = self._periods[1] + 1
        needed = max(2 * (PEAKS * longest + self._reach), self._framer.length + longest)
        return math.ceil(needed / FFT_STEP) * FFT_STEP
