"""Linear prediction across all frames at once.

The predictor is ŝ[n] = Σ a_k s[n-k], so the all-pole filter is 1 / (1 - Σ a_k z^-k). Arrays have
the frames along their last axis, which keeps every step of a recursion contiguous.
"""

import numpy as np

from sidtool.arrays import Array

WHITE_NOISE = 1e-9  # Of r[0], added so that a pure tone still gives a stable filter.


def autocorrelation(frames: Array, order: int) -> Array:
    """float64 (order + 1, frames) from (frames, samples) (Lerato eq. 2.8)."""
    count, length = frames.shape
    padded = np.zeros((count, length + order))
    padded[:, :length] = frames
    lagged = np.lib.stride_tricks.sliding_window_view(padded, length, axis=1)
    return np.ascontiguousarray(np.vecdot(lagged, padded[:, None, :length]).T)


def levinson(lags: Array) -> Array:
    """Predictor coefficients (order, frames) from lags (order + 1, frames) (eqs. 2.9, 2.10)."""
    order = len(lags) - 1
    predictor = np.zeros((order, lags.shape[1]))
    error = lags[0].astype(np.float64) * (1 + WHITE_NOISE) + 1e-300
    for i in range(order):
        known = predictor[:i]
        reflection = (lags[i + 1] - np.einsum("kn,kn->n", known, lags[i:0:-1])) / error
        known -= reflection * known[::-1]
        predictor[i] = reflection
        error *= 1 - reflection * reflection
    return predictor


def cepstrum(predictor: Array, count: int) -> Array:
    """c_1 … c_count (count, frames) of the all-pole filter (eq. 2.11, with weight k / n)."""
    padded = np.zeros((count, predictor.shape[1]))
    padded[: len(predictor)] = predictor[:count]
    n = np.arange(1, count + 1)[:, None]
    scaled: Array = n * padded  # The recursion is simpler in n c_n than in c_n.
    for i in range(1, count):
        scaled[i] += np.einsum("kn,kn->n", scaled[:i], padded[i - 1 :: -1])
    scaled /= n
    return scaled
