"""Three kinds of cepstra side by side on one frame grid: the front end of `enroll`.

They err differently, so their back ends correct one another. Every value is scaled and rounded to
a whole number that fits a byte, which lets an archive of people keep them compactly and exactly.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.errors import SidtoolError
from sidtool.features.base import FrontEnd, numbered
from sidtool.features.framing import Framer, emphasise, hamming
from sidtool.features.mel import mel_bank, mel_cepstra
from sidtool.features.spectrum import power_spectrum
from sidtool.features.speech import breadth, is_speech, loud_level
from sidtool.features.vad import NoSpeechError, active_frames, frame_levels

LEVEL = "level"  # The first column: a frame's level against the recording's loud speech.
FRAMES_PER_SECOND = 100
SHORT_MS, LONG_MS = 25, 50
LOW_HZ, HIGH_SHARE = 60.0, 0.475  # The band ends at this share of the rate.
PREEMPHASIS = 0.97
VAD_THRESHOLD = 0.3
HANGOVER = 20  # Frames kept on each side of speech: its weak sounds tell speakers apart too.
DEPTH_DB = 40.0  # But none this far below loud speech.
STEPS_PER_DB = 2
FIRST_STEP = 0.04  # Of c_1, for each √filter; c_n has steps √n times finer.
SHAPE_COEFFICIENTS = 6  # Of the mel cepstra, by which speech is told from noise.
BYTE = 127


@dataclass(frozen=True)
class Stream:
    """One kind of cepstra."""

    name: str
    frame_ms: int
    filters: int
    coefficients: int
    mel: bool = True

    @property
    def steps(self) -> Array:
        """What a difference of 1 in each stored coefficient stands for."""
        order = np.arange(1, self.coefficients + 1, dtype=np.float32)
        return FIRST_STEP * np.sqrt(self.filters / order)


MEL = Stream("mel", SHORT_MS, 32, 20)  # The vocal tract, as the ear resolves it.
LINEAR = Stream("linear", SHORT_MS, 32, 24, mel=False)  # More of the upper formants.
FINE = Stream("fine", LONG_MS, 90, 70)  # Resolves the harmonics, and so the pitch.
STREAMS = (MEL, LINEAR, FINE)


@dataclass(frozen=True, kw_only=True)
class Stack(FrontEnd):
    name = "stack"

    def columns(self) -> list[str]:
        return [LEVEL, *(name for s in STREAMS for name in numbered(s.name, s.coefficients))]

    def extract(self, samples: Rows) -> Array:
        return self.analyse(samples)[0].astype(np.float32)

    def analyse(self, samples: Rows) -> tuple[Array, bool]:
        """What `extract` gives, as int8; and whether it is speech, not hum, tones or noise."""
        framer = Framer.timed(self.rate, LONG_MS, 1000 / FRAMES_PER_SECOND)
        levels = frame_levels(samples, framer)
        active = active_frames(levels, VAD_THRESHOLD)
        if not active.any():
            raise NoSpeechError
        loud = loud_level(levels[active])
        near = np.convolve(active, np.ones(2 * HANGOVER + 1))[HANGOVER:-HANGOVER] > 0
        keep = near & (levels > loud - DEPTH_DB)
        vectors = np.empty((keep.sum(), len(self.columns())), np.int8)
        breadths, done = np.empty(len(vectors), np.float32), 0
        for frames in framer.blocks(samples, keep):
            rows = slice(done, done := done + len(frames))
            vectors[rows], breadths[rows] = self._transform(frames, loud)
        shapes = vectors[:, 1 : 1 + SHAPE_COEFFICIENTS] * MEL.steps[:SHAPE_COEFFICIENTS]
        return vectors, is_speech(levels[keep], breadths, shapes)

    def _transform(self, frames: Array, loud: float) -> tuple[Array, Array]:
        """The vectors and spectral breadths of long frames, whose middles are the short ones."""
        margin = round(self.rate * (LONG_MS - SHORT_MS) / 2000)
        middle = frames[:, margin:-margin]
        level = 10 * np.log10(np.einsum("ij,ij->i", middle, middle) / middle.shape[1] + 1e-30)
        emphasised = emphasise(frames, PREEMPHASIS)
        power = {}
        for frame_ms, part in ((SHORT_MS, emphasised[:, margin:-margin]), (LONG_MS, emphasised)):
            length = part.shape[1]
            power[frame_ms] = power_spectrum(part * hamming(length), Framer(length, 1).fft_size)
        columns = [(level[:, None] - loud) * STEPS_PER_DB]
        for stream in STREAMS:
            spectrum = power[stream.frame_ms]
            bank = _bank(stream, self.rate, spectrum.shape[1])
            columns.append(mel_cepstra(spectrum, bank, stream.coefficients) / stream.steps)
        vectors = np.rint(np.hstack(columns)).clip(-BYTE, BYTE)
        return vectors, breadth(power[LONG_MS] @ _bank(FINE, self.rate, power[LONG_MS].shape[1]))


def stream_columns(columns: list[str], stream: str) -> Array:
    """The positions among `columns` of the level and of one stream's coefficients."""
    found = [i for i, name in enumerate(columns) if name.rstrip("0123456789") == stream]
    if not found or LEVEL not in columns:
        raise SidtoolError(f"the features have no {stream} stream; extract them with --feat stack")
    return np.array([columns.index(LEVEL), *found])


@cache
def _bank(stream: Stream, rate: int, bins: int) -> Array:
    """(bins, filters) of triangles, evenly spaced in mels or in hertz."""
    if stream.mel:
        return mel_bank(rate, 2 * (bins - 1), stream.filters, LOW_HZ, HIGH_SHARE * rate)
    corners, width = np.linspace(LOW_HZ, HIGH_SHARE * rate, stream.filters + 2, retstep=True)
    distance = np.abs(np.linspace(0, rate / 2, bins)[:, None] - corners[1:-1]) / width
    bank: Array = np.maximum(0, 1 - distance)
    return bank.astype(np.float32)
