"""A recording's speech without its pauses, cut into pieces of a few seconds; and its band."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.corpus.signals import resampled
from sidtool.features import detector
from sidtool.features.detector import SpeechDetector, find_speech
from sidtool.features.framing import Framer
from sidtool.features.spectrum import power_spectrum
from sidtool.settings import Settings, part, setting

NARROW_RATE, WIDE_RATE = RATES = (8000, 16000)
GOLDEN = (5**0.5 - 1) / 2  # Its multiples, modulo one, are evenly spread however many are taken.
_SPEECH_HZ, _HIGH_HZ = (300, 3400), (4400, 7000)
_BAND_PIECES, _FRAME = 3, 512


@dataclass(frozen=True, kw_only=True)
class Segmenter(Settings):
    """How samples become `Pieces`."""

    name = "segmenter"

    detector: SpeechDetector = part(SpeechDetector())
    margin: float = setting(0.0, "Seconds of the pause on each side that are heard too.", least=0)
    piece_seconds: float = setting(3.0, "The length that pieces come nearest to.", least=0.5)
    most_pieces: int = setting(20, "Of a longer recording, an even sample is heard.", least=1)
    level: float = setting(0.1, "Each piece is scaled to this root mean square.", least=1e-6)
    wide_db: float = setting(-42.0, "Wideband speech has this share of its power above 4.4 kHz.")

    def speech_times(self, samples: Rows, rate: int) -> Array:
        """The start and end in seconds (n, 2) of each stretch of speech."""
        return find_speech(resampled(samples, rate, detector.RATE), self.detector)

    def levelled(self, samples: Array) -> Array:
        """`samples` without their mean and at the usual level, so that gain never matters."""
        centred = samples - samples.mean()
        result: Array = centred * np.float32(self.level / (centred.std() or 1.0))
        return result

    def pieces(self, samples: Rows, rate: int, times: Array | None = None) -> "Pieces":
        """The speech among mono `samples` at one of `RATES`; or their stretches at `times`."""
        if times is None:
            times = self.speech_times(samples, rate) + np.array([-self.margin, self.margin])
            times = detector.bridged(times, 1 / rate)
        spans = np.rint(times * rate).astype(np.int64).clip(0, len(samples))
        return Pieces(self, samples, rate, spans.reshape(-1, 2))


@dataclass(frozen=True)
class Pieces:
    """Equal pieces, read when asked for. Any first few of them are spread over the recording."""

    settings: Segmenter
    source: Rows
    source_rate: int
    spans: Array  # (n, 2) of samples.

    @property
    def seconds(self) -> float:
        """The length of all the speech."""
        return int(np.diff(self.spans).sum()) / self.source_rate

    @cached_property
    def rate(self) -> int:
        """That of the pieces: 8 kHz for telephone speech, whatever rate it was stored at."""
        if self.source_rate == NARROW_RATE or not len(self):
            return NARROW_RATE
        some = np.concatenate([self._read(i) for i in range(min(len(self), _BAND_PIECES))])
        if len(some) < _FRAME:
            return NARROW_RATE
        frames = np.concatenate(list(Framer(_FRAME, _FRAME).blocks(some)))
        power = power_spectrum(frames * np.hanning(_FRAME).astype(np.float32), _FRAME)
        hertz = np.fft.rfftfreq(_FRAME, 1 / self.source_rate)
        speech, high = (power @ ((a <= hertz) & (hertz <= b)) for a, b in (_SPEECH_HZ, _HIGH_HZ))
        moving = high.mean() - np.sort(high)[len(high) // 3]  # A steady hiss is no speech.
        is_wide = moving > speech.mean() * 10 ** (self.settings.wide_db / 10)
        return WIDE_RATE if is_wide else NARROW_RATE

    def __len__(self) -> int:
        return len(self._edges)

    def __getitem__(self, index: int) -> Array:
        """float32 samples at `rate`."""
        return self.settings.levelled(resampled(self._read(index), self.source_rate, self.rate)[:])

    @cached_property
    def _edges(self) -> Array:
        """(pieces, 2): where each starts and stops, counting only samples of speech."""
        total = int(np.diff(self.spans).sum())
        count = max(min(1, total), round(self.seconds / self.settings.piece_seconds))
        order = np.argsort((np.arange(count) - count // 2) * GOLDEN % 1)
        chosen = order[: self.settings.most_pieces]
        edges: Array = np.column_stack([chosen, chosen + 1]) * total // max(1, count)
        return edges

    def _read(self, index: int) -> Array:
        start, stop = self._edges[index]
        lengths = np.diff(self.spans)[:, 0]
        before = np.cumsum(lengths) - lengths
        first, last = (self.spans[:, 0] + (at - before).clip(0, lengths) for at in (start, stop))
        wanted = np.column_stack([first, last])[last > first].tolist()
        return np.concatenate([self.source[a:b] for a, b in wanted])
