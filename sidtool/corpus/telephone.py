"""A telephone channel at 8 kHz: band limits, a line's response and noise, then a codec.

Each function takes mono float32 samples (n,), in memory or spooled, and gives as many, aligned
with them. A short result is an array, so `result[:]` is always one.
"""

import io
import math
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array, Rows, blocks
from sidtool.corpus.signals import convolved, mixed, white_noise
from sidtool.corpus.spool import spooled
from sidtool.errors import SidtoolError

RATE = 8000
CODECS = {"ulaw": "ULAW", "alaw": "ALAW", "gsm": "GSM610", "none": ""}  # To soundfile's names.
PEAK = 0.7  # Of full scale. Codecs wrap round or clip above 1, and GSM overshoots its input.
_REACH = 128  # The line's filter has this many taps on each side of its centre.
_GSM_FRAME = 160
_BLOCK = 4096 * _GSM_FRAME
_GSM_SETTLING = 50 * _GSM_FRAME  # Coded again before each block, to give the codec its state.
_EDGE_ORDERS = (6, 24)  # Of the Butterworth magnitudes at the lower and upper band edges.
_RIPPLES = 5  # Cosines over the band, of falling size, that make a line's response.


@dataclass(frozen=True, kw_only=True)
class Line:
    """The kind of line that calls pass through. Each call draws its own response and SNR."""

    low: float = 300.0  # Hz, 3 dB down.
    high: float = 3400.0
    ripple: float = 3.0  # The response's expected RMS departure from flat, in dB.
    snr: tuple[float, float] = (20.0, 30.0)  # dB, drawn uniformly; (inf, inf) for no noise.

    def __post_init__(self) -> None:
        if not 0 <= self.low < self.high <= RATE / 2:
            raise SidtoolError(
                f"--low-hz {self.low:g} --high-hz {self.high:g} must rise to at most 4000"
            )
        if not 0 <= self.ripple <= 20:
            raise SidtoolError(f"--ripple {self.ripple:g}: give 0 to 20 dB")
        if not (-100 <= self.snr[0] <= self.snr[1] <= 200 or self.snr == (math.inf, math.inf)):
            raise SidtoolError("--snr: give decibels, a range such as 20:30, or inf for no noise")


def transmit(
    samples: Rows, rng: np.random.Generator, *, line: Line | None, codec: str = "ulaw"
) -> Rows:
    """`samples` after one call over `line` (None: no line) and `codec`, peaking near PEAK."""
    return through_codec(samples if line is None else through_line(samples, rng, line), codec)


def through_line(samples: Rows, rng: np.random.Generator, line: Line) -> Rows:
    """Filter by a random line, and add noise of the same band.

    The SNR is the ratio of the filtered signal's mean power, pauses and all, to the noise's.
    """
    frequencies = np.fft.rfftfreq(8 * _REACH, 1 / RATE)
    lower, upper = _EDGE_ORDERS
    band = (1 + (line.low / np.maximum(frequencies, 1e-3)) ** (2 * lower)) ** -0.5
    band *= (1 + (frequencies / line.high) ** (2 * upper)) ** -0.5
    orders = np.arange(1, _RIPPLES + 1)
    sizes = rng.normal(size=_RIPPLES) / orders * math.sqrt(2 / np.sum(1.0 / orders**2))
    decibels = line.ripple * sizes @ np.cos(np.outer(orders, 2 * np.pi * frequencies / RATE))
    speech = _filtered(samples, band * 10 ** (decibels / 20))
    if math.isinf(line.snr[0]) or not len(speech):
        return speech
    snr = rng.uniform(*line.snr)
    return mixed(speech, _filtered(white_noise(len(speech), rng), band), snr)


def through_codec(samples: Rows, codec: str) -> Rows:
    """Scale the peak to PEAK, then encode and decode with one of CODECS."""
    if codec not in CODECS:
        raise SidtoolError(f"unknown codec {codec!r}; choose from {', '.join(CODECS)}")
    spans = list(blocks(len(samples), _BLOCK))
    peak = max((float(np.abs(samples[span]).max()) for span in spans), default=0.0)

    def coded(span: slice) -> Array:
        lead = min(span.start, _GSM_SETTLING)
        scaled = samples[span.start - lead : span.stop] / (peak or 1.0) * PEAK
        return (_recode(scaled, CODECS[codec]) if CODECS[codec] else scaled)[lead:]

    return spooled(coded(span).astype(np.float32) for span in spans)


def _recode(samples: Array, subtype: str) -> Array:
    import soundfile

    file = io.BytesIO()
    soundfile.write(file, samples, RATE, subtype, format="WAV")
    file.seek(0)
    # Reading only as many samples as were written drops the noise that pads GSM's last frame.
    return np.asarray(soundfile.read(file, len(samples), dtype="float32")[0])


def _filtered(samples: Rows, response: Array) -> Rows:
    """`samples` through a zero-phase FIR filter whose magnitude is near `response`."""
    taps = np.roll(np.fft.irfft(response), _REACH)[: 2 * _REACH + 1] * np.hanning(2 * _REACH + 1)
    return convolved(samples, taps, delay=_REACH)
