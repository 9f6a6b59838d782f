"""Random numbers tied to a name, so that a result depends on neither order nor company."""

import hashlib

import numpy as np


def generator(seed: int, *names: object) -> "np.random.Generator":
    """The same stream for the same seed and names, on any machine."""
    text = "\0".join(map(str, (seed, *names)))
    return np.random.default_rng(int.from_bytes(hashlib.sha256(text.encode()).digest()[:16]))
