"""The linear algebra that the back ends on fixed-size vectors share."""

import numpy as np

from sidtool.arrays import Array

OVERSAMPLING, POWER_ITERATIONS = 20, 2
TINY = 1e-12


def unit(rows: Array) -> Array:
    """Each row at length one."""
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", rows, rows) + np.float32(TINY))
    return rows / lengths[:, None]


def speaker_sums(rows: Array, owners: Array) -> Array:
    """The sum of each speaker's rows. `owners` numbers the speakers from 0, in order."""
    return np.stack(
        [own.sum(axis=0) for own in np.split(rows, np.flatnonzero(np.diff(owners)) + 1)]
    )


def scatter(vectors: Array, owners: Array) -> tuple[Array, Array]:
    """Each speaker's mean, and the within-speaker covariance (zero if nobody has two vectors)."""
    means = speaker_sums(vectors, owners) / np.bincount(owners)[:, None]
    residuals = vectors - means[owners]
    return means, residuals.T @ residuals / max(1, len(vectors) - len(means))


def shrunk(covariance: Array, share: float) -> Array:
    """`covariance`, moved by `share` towards the multiple of the identity with the same trace."""
    isotropic = np.diag(covariance).mean() * np.eye(len(covariance))
    result: Array = covariance + share * (isotropic - covariance)
    return result


def whitener(covariance: Array) -> Array:
    """The triangular W with which `rows @ W` has the identity for covariance; also for a stack."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).swapaxes(-1, -2)


def principal_axes(rows: Array, count: int, random: "np.random.Generator") -> Array:
    """At most `count` leading axes of `rows`, each as long as their root mean square along it.

    Randomised subspace iteration (Halko, Martinsson and Tropp 2011).
    """
    sketch = random.standard_normal((min(count + OVERSAMPLING, *rows.shape), len(rows)), np.float32)
    for _ in range(POWER_ITERATIONS):
        sketch = np.linalg.qr(rows @ (sketch @ rows).T)[0].T
    reduced = sketch @ rows
    rotation = np.linalg.eigh(reduced @ reduced.T)[1][:, ::-1][:, :count]
    axes: Array = np.ascontiguousarray(rotation.T) @ reduced / np.float32(np.sqrt(len(rows)))
    return axes
