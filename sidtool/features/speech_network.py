"""The speech detector's network: dilated convolutions over mel bands, as matrix products.

recipes/builtin/detector.py fits its weights on what `band_powers` and `network_input` give, so a
change to either needs a new fit.
"""

from functools import cache

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.features.framing import Framer, emphasise, hamming
from sidtool.features.mel import mel_bank
from sidtool.features.spectrum import floored_log, power_spectrum

RATE = 8000
FRAMER = Framer.timed(RATE, 40, 20)  # Long enough to tell a held note from a gliding voice.
BANDS = 64
INPUTS = BANDS + 2
DILATIONS = (1, 2, 4, 8, 16, 12, 2)  # Of the residual layers, each of which has three taps.
_PEAK_REACH = 15  # Frames on each side among which a frame's level is compared.
REACH = _PEAK_REACH + 1 + sum(DILATIONS)  # Frames on each side that can change a frame's result.
_EDGES_HZ = (60.0, 3800.0)
_EMPHASIS = 0.9
_SILENCE = 1e-20  # A band's power in digital silence: far below that of 24-bit rounding.
_DEPTH = 12.0  # Natural-log units (52 dB) below which weaker is all the same.

Weights = dict[str, Array]


def band_powers(samples: Rows) -> Array:
    """The power (frames, BANDS) in each mel band of 8 kHz samples that fill a frame or more."""
    bank = mel_bank(RATE, FRAMER.fft_size, BANDS, *_EDGES_HZ)
    window = hamming(FRAMER.length)
    return np.concatenate(
        [
            power_spectrum(emphasise(frames, _EMPHASIS) * window, FRAMER.fft_size) @ bank
            for frames in FRAMER.blocks(samples)
        ]
    )


def network_input(powers: Array) -> Array:
    """(frames, INPUTS) of values near ±1 that do not depend on gain.

    They are the spectrum's shape, the level against the loudest frame nearby, and its last step.
    """
    powers = powers + _SILENCE
    level = np.log(powers @ np.ones(BANDS, np.float32))
    padded = np.pad(level, _PEAK_REACH, mode="edge")
    peak = np.lib.stride_tricks.sliding_window_view(padded, len(level)).max(axis=0)
    inputs = np.empty((len(powers), INPUTS), np.float32)
    inputs[:, :BANDS] = np.maximum(floored_log(powers), -_DEPTH) / 2 + 1
    inputs[:, BANDS] = np.maximum(level - peak, -_DEPTH) / 2 + 1
    inputs[:, BANDS + 1] = np.clip(np.diff(level, prepend=level[:1]), -4, 4)
    return inputs


def log_odds(inputs: Array, weights: Weights) -> Array:
    """The log odds (frames,) of speech, for the rows of `network_input`."""

    def layer(name: str, rows: Array, dilation: int = 1) -> Array:
        taps = weights[f"{name}.taps"]  # (1 or 3, in, out). Beyond the ends, the rows are zero.
        result: Array = rows @ taps[len(taps) // 2]
        if len(taps) == 3:
            result[dilation:] += rows[:-dilation] @ taps[0]
            result[:-dilation] += rows[dilation:] @ taps[2]
        result += weights[f"{name}.bias"]
        return result

    hidden = layer("narrow", np.maximum(layer("first", inputs), 0))
    for number, dilation in enumerate(DILATIONS):
        hidden += np.maximum(layer(f"residual{number}", hidden, dilation), 0)
    return layer("last", hidden)[:, 0]


@cache
def builtin_weights() -> Weights:
    """The weights that ship with sidtool. They are shared between threads, and only read."""
    from importlib.resources import files

    with (
        (files("sidtool") / "builtin" / "detector.npz").open("rb") as file,
        np.load(file) as stored,
    ):
        return {name: stored[name].astype(np.float32) for name in stored.files}
