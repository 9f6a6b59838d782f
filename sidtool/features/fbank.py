"""Log mel filter banks as Kaldi computes them, which is what pretrained networks were taught on."""

from functools import cache

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.features.framing import Framer, emphasise, hamming
from sidtool.features.mel import mel_bank
from sidtool.features.spectrum import power_spectrum

FRAME_MS, SHIFT_MS = 25, 10
PREEMPHASIS = 0.97
LOW_HZ = 20.0
LEAST_ENERGY = np.finfo(np.float32).eps


def filter_banks(samples: Rows, *, rate: int, bins: int, window: str = "povey") -> Array:
    """float32 (frames, bins): Kaldi's `compute-fbank-feats` with its defaults and no dither.

    `window` is "povey" or "hamming". Unlike our cepstra, these depend on the samples' scale.
    """
    framer = Framer.timed(rate, FRAME_MS, SHIFT_MS)
    taper = hamming(framer.length) if window == "hamming" else _povey(framer.length)
    # Our power spectrum is divided by the FFT size, and Kaldi's is not.
    bank = framer.fft_size * mel_bank(rate, framer.fft_size, bins, LOW_HZ, rate / 2, kaldi=True)
    parts = [
        power_spectrum(emphasise(frames, PREEMPHASIS) * taper, framer.fft_size) @ bank
        for frames in framer.blocks(samples)
    ]
    energies = np.concatenate([np.empty((0, bins), np.float32), *parts])
    logs: Array = np.log(np.maximum(energies, LEAST_ENERGY, out=energies), out=energies)
    return logs


@cache
def _povey(length: int) -> Array:
    window: Array = np.hanning(length) ** 0.85
    return window.astype(np.float32)
