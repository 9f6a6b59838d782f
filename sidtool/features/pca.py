"""Principal component analysis, for looking at features."""

import numpy as np

from sidtool.arrays import Array


def principal_components(points: Array, count: int) -> tuple[Array, Array]:
    """The `points` (n, dimensions) on their first `count` components, or all there are.

    Also each component's percentage of the variance. Its largest weight is made positive.
    """
    centred = points - points.mean(axis=0)
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    axes = axes[:count]
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    variances = singular**2
    return centred @ axes.T, 100 * variances[:count] / (variances.sum() or 1)
