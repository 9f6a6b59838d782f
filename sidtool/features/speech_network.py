"""The speech detector's network, as matrix products.

Two convolutions over time and frequency find harmonics and how they move, at any pitch. Dilated
convolutions over time then weigh a second of that evidence on each side.

recipes/builtin/detector.py fits its weights on what `band_powers` and `network_input` give, so a
change to either needs a new fit.
"""

from functools import cache

import numpy as np

from sidtool.arrays import Array, Rows, blocks
from sidtool.features.framing import Framer, emphasise, hamming
from sidtool.features.mel import mel_bank
from sidtool.features.spectrum import floored_log, power_spectrum

RATE = 8000
FRAMER = Framer.timed(RATE, 40, 20)  # Long enough to tell a held note from a gliding voice.
BANDS = 64
INPUTS = BANDS + 2
PATCH_DILATIONS = (1, 2)  # In time, of the layers that see 3 frames by PATCH_BANDS.
PATCH_BANDS = 4  # Patches start at every second band.
DILATIONS = (2, 4, 8, 16, 12, 1)  # Of the residual layers, each of which has three taps.
_PEAK_REACH = 15  # Frames on each side among which a frame's level is compared.
REACH = _PEAK_REACH + sum(DILATIONS)  # Frames on each side that can change a frame's result.
_EDGES_HZ = (60.0, 3800.0)
_EMPHASIS = 0.9
_CACHED_FRAMES = 200  # Their patches fit the processor's cache.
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
    hidden = np.concatenate(
        [_frame_by_frame(inputs, block, weights) for block in blocks(len(inputs), _CACHED_FRAMES)]
    )
    for number, dilation in enumerate(DILATIONS):
        change = _over_time(hidden, weights, f"residual{number}", dilation)
        hidden += np.maximum(change, 0, out=change)
    return _over_time(hidden, weights, "last")[:, 0]


def _frame_by_frame(inputs: Array, block: slice, weights: Weights) -> Array:
    """What the layers over time are told of each frame of `block`."""
    first = max(block.start - sum(PATCH_DILATIONS), 0)
    image = inputs[first : block.stop + sum(PATCH_DILATIONS), :BANDS, None]
    for number, dilation in enumerate(PATCH_DILATIONS):
        image = _over_patches(image, weights, f"patch{number}", dilation)
    found = image.reshape(len(image), -1)[block.start - first : block.stop - first]
    return _over_time(np.hstack([found, inputs[block]]), weights, "narrow")


def _over_patches(image: Array, weights: Weights, name: str, dilation: int) -> Array:
    """A rectified convolution from (frames, bands, in) to (frames, bands / 2, out)."""
    frames, bands, channels = image.shape
    padded = np.zeros((frames + 2 * dilation, bands + 2, channels), np.float32)
    padded[dilation:-dilation, 1:-1] = image
    frame, band, value = padded.strides
    shape = (frames, bands // 2, 3, PATCH_BANDS * channels)
    strides = (frame, 2 * band, dilation * frame, value)
    patches = np.ndarray(shape, np.float32, padded, strides=strides)
    taps = weights[f"{name}.taps"]  # (3, PATCH_BANDS × in, out).
    result: Array = patches.reshape(frames * bands // 2, -1) @ taps.reshape(-1, taps.shape[2])
    result = result.reshape(frames, -1)
    result += np.tile(weights[f"{name}.bias"], bands // 2)  # NumPy is slow on short rows.
    return np.maximum(result, 0, out=result).reshape(frames, bands // 2, -1)


def _over_time(rows: Array, weights: Weights, name: str, dilation: int = 1) -> Array:
    """A convolution from (frames, in) to (frames, out), with zeros beyond the ends."""
    taps = weights[f"{name}.taps"]  # (1 or 3, in, out).
    result: Array = rows @ taps[len(taps) // 2]
    if len(taps) == 3:
        result[dilation:] += rows[:-dilation] @ taps[0]
        result[:-dilation] += rows[dilation:] @ taps[2]
    result += weights[f"{name}.bias"]
    return result


@cache
def builtin_weights() -> Weights:
    """The weights that ship with sidtool. They are shared between threads, and only read."""
    from importlib.resources import files

    with (
        (files("sidtool") / "builtin" / "detector.npz").open("rb") as file,
        np.load(file) as stored,
    ):
        return {name: stored[name].astype(np.float32) for name in stored.files}
