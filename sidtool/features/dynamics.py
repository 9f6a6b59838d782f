"""Delta coefficients."""

import numpy as np

from sidtool.arrays import Array


def delta(vectors: Array) -> Array:
    """Each column's least-squares slope over five frames; the end frames repeat."""
    padded = np.concatenate([vectors[:1], vectors[:1], vectors, vectors[-1:], vectors[-1:]])
    slope: Array = (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
    return slope


def with_deltas(vectors: Array, order: int) -> Array:
    """(frames, dimensions × (order + 1)): the vectors, their deltas, and the deltas of those."""
    parts = [vectors]
    for _ in range(order):
        parts.append(delta(parts[-1]))
    return np.hstack(parts)
