"""A voice across a room: reverberation and background noise, recorded or made up."""

import numpy as np

from sidtool.arrays import Array, Rows, blocks
from sidtool.corpus.signals import BLOCK, convolved, white_noise
from sidtool.corpus.spool import spooled

REVERBERATION_SECONDS = (0.2, 0.8)  # Until the sound has fallen by 60 dB: an office to a hall.
DIRECT_DB = (-4.0, 8.0)  # The direct sound's energy against all the reflections'.
NOISE_SLOPE_DB = (-7.0, 0.0)  # An octave: from a rumble to a hiss.
_FIRST_REFLECTION_SECONDS = 0.002
_BAND_CENTRES_HZ = (250.0, 1000.0, 3000.0, 8000.0)
_BAND_DECAYS = (1.1, 1.0, 0.85, 0.55)  # Air and furniture absorb high notes sooner.
_COLOUR_TAPS = 256
_COLOUR_RIPPLE_DB = 4.0
_SWELL_SECONDS, _SWELL_DB = 0.25, 3.0  # How fast and how far a noise's level wanders.


def random_response(rate: int, rng: np.random.Generator) -> Array:
    """The impulse response of a made-up room: the direct sound, then noise that dies away."""
    seconds = rng.uniform(*REVERBERATION_SECONDS)
    times = np.arange(round(seconds * rate)) / rate
    spectrum = np.fft.rfft(rng.standard_normal(len(times)))
    hertz = np.fft.rfftfreq(len(times), 1 / rate)
    tail = np.zeros(len(times))
    for band, decay in zip(np.eye(len(_BAND_DECAYS)), _BAND_DECAYS, strict=True):
        part = np.fft.irfft(spectrum * np.interp(hertz, _BAND_CENTRES_HZ, band), len(times))
        tail += part * 1e-3 ** (times / (seconds * decay))
    tail[times < _FIRST_REFLECTION_SECONDS] = 0
    tail *= 10 ** (-rng.uniform(*DIRECT_DB) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail


def reverberated(samples: Rows, response: Array) -> Rows:
    """`samples` through a room's impulse response, aligned on its direct sound."""
    return convolved(
        samples, response / np.linalg.norm(response), delay=int(np.abs(response).argmax())
    )


def random_noise(length: int, rate: int, rng: np.random.Generator) -> Rows:
    """Made-up background noise, with a random colour and a level that wanders."""
    octaves = np.log2(np.maximum(np.fft.rfftfreq(_COLOUR_TAPS, 1 / rate), 100) / 100)
    ripple = np.interp(octaves, np.arange(10), rng.normal(0, _COLOUR_RIPPLE_DB, 10))
    colour = 10 ** ((rng.uniform(*NOISE_SLOPE_DB) * octaves + ripple) / 20)
    taps = np.fft.fftshift(np.fft.irfft(colour)) * np.hanning(_COLOUR_TAPS)
    steady = convolved(white_noise(length, rng), taps, delay=_COLOUR_TAPS // 2)
    knots = np.arange(0, length + rate, _SWELL_SECONDS * rate)
    gains = 10 ** (rng.normal(0, _SWELL_DB, len(knots)) / 20)
    return spooled(
        steady[span] * np.interp(np.arange(span.start, span.stop), knots, gains).astype(np.float32)
        for span in blocks(length, BLOCK)
    )


def looped(recording: Rows, length: int, rng: np.random.Generator) -> Rows:
    """`length` samples of a recorded noise, from a random place and round again at its end."""
    parts, start = [], int(rng.integers(len(recording)))
    while length:
        stop = min(len(recording), start + min(length, BLOCK))
        parts.append(slice(start, stop))
        length, start = length - (stop - start), stop % len(recording)
    return spooled(recording[part] for part in parts)
