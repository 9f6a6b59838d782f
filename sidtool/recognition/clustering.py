"""Grouping recordings by voice, with no enrollment and no given count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sidtool.arrays import Array, Rows, blocks
from sidtool.corpus.seeds import generator
from sidtool.features.pieces import NARROW_RATE
from sidtool.models.algebra import unit
from sidtool.recognition.embedder import Embedder, Tuning
from sidtool.recognition.listening import enough_speech_in

MOST_PIECES = 4
MOST_NUMBERS = 4096  # A longer vector is folded to this size, so that 20,000 fit in memory.
MOST_WEIGHT = 3.0  # In units of 2 s. More of one recording says no more about another day.
VOICES_TO_CENTRE = 10  # With this many, half of their mean is taken for what all have in common.
GROUP_PRIOR, AGREEMENTS = 3.0, (0.5, 1.5)
STRICTNESS_SCALE = 0.3
BLOCK_PRODUCTS = 1 << 23


@dataclass(frozen=True)
class Sample:
    """What is kept of one recording."""

    vector: Array
    seconds: float  # Of the speech that was heard.
    is_narrow: bool


def sample_of(embedder: Embedder, samples: Rows, rate: int) -> Sample:
    """Raises `NoSpeechError` if the mono `samples` hold too little speech."""
    segmenter = replace(embedder.ensemble.segmenter, most_pieces=MOST_PIECES)
    speech = enough_speech_in(segmenter, samples, rate)
    pieces = [speech[number] for number in range(len(speech))]
    vector = folded(embedder.embed(pieces, speech.rate).mean(axis=0))
    seconds = sum(map(len, pieces)) / speech.rate
    return Sample(unit(vector[None])[0].astype(np.float16), seconds, speech.rate == NARROW_RATE)


def folded(vector: Array) -> Array:
    """At most `MOST_NUMBERS` sums of its numbers with fixed random signs, which keep products."""
    if len(vector) <= MOST_NUMBERS:
        return vector
    signed = vector * generator(0, "fold").choice([-1, 1], len(vector))
    return np.bincount(np.arange(len(vector)) % MOST_NUMBERS, signed)


def clusters(samples: Sequence[Sample], tuning: Tuning, strictness: float = 0.0) -> Array:
    """A number from 0 for each sample's voice, in the order in which the voices first occur.

    One collection's recordings share a language, a kind of line or a room, which makes all of
    them alike. So they are grouped twice, the second time without the mean of the first groups.
    """
    if not samples:
        return np.zeros(0, np.int64)
    seconds = np.array([one.seconds for one in samples])
    is_narrow = np.array([one.is_narrow for one in samples])
    lengths, weights = tuning.voice_lengths(seconds), np.minimum(seconds / 2, MOST_WEIGHT)
    vectors = np.array([one.vector for one in samples], np.float32)
    vectors /= lengths
    labels = _voices(vectors, weights, tuning, 0.0)
    for band in set(is_narrow.tolist()):
        rows = np.flatnonzero(is_narrow == band)
        sizes = np.bincount(labels[rows])
        shares = (is_narrow == band) / np.bincount(labels, is_narrow == band).clip(1)[labels]
        mean = shares.astype(np.float32) @ vectors / (np.count_nonzero(sizes) + VOICES_TO_CENTRE)
        for block in blocks(len(rows), 1024):
            vectors[rows[block]] = unit(vectors[rows[block]] - mean) / lengths[rows[block]]
    return _voices(vectors, weights, tuning, STRICTNESS_SCALE * strictness)


def _voices(vectors: Array, weights: Array, tuning: Tuning, extra: float) -> Array:
    """First the groups that surely are one voice. Their means are then scaled by how well their
    own recordings agree, so that noisy voices are joined as readily as clear ones."""
    means = vectors.copy()
    first = average_linkage(means, np.ones(len(means)), tuning.sure_apart + extra)
    means[:] = 0
    totals, squares = (np.bincount(first, w, len(first)) for w in (weights, weights**2))
    for row, group in enumerate(first.tolist()):
        means[group] += vectors[row] * np.float32(weights[row] / totals[group])
    own = np.bincount(first, weights**2 * np.einsum("ij,ij->i", vectors, vectors), len(first))
    products, pairs = np.einsum("ij,ij->i", means, means) * totals**2 - own, totals**2 - squares
    overall = (products.sum() + GROUP_PRIOR) / (pairs.sum() + GROUP_PRIOR)
    agreements = ((products + GROUP_PRIOR * overall) / (pairs + GROUP_PRIOR)).clip(*AGREEMENTS)
    groups, places = np.unique(first, return_inverse=True)
    for row, group in enumerate(groups.tolist()):  # In place, as each group's row is no earlier.
        means[row] = means[group] / np.sqrt(agreements[group])
    joined = average_linkage(means[: len(groups)], totals[groups], tuning.likeness_apart + extra)
    return by_first_appearance(joined[places])


def average_linkage(vectors: Array, weights: Array, threshold: float) -> Array:
    """Labels for `vectors` (n, d), which it overwrites: groups are joined while the weighted mean
    product of their vectors reaches `threshold`.

    This is SciPy's average linkage without its n² distances, which 20,000 recordings cannot have
    in 2 GB. The mean product of two groups is the product of their means, and any two that are
    each other's nearest can be joined at once (Bruynooghe's reducibility).
    """
    weights, labels = weights.astype(np.float32), np.arange(len(vectors))
    nearest, is_open = np.zeros(len(vectors), np.int64), np.ones(len(vectors), bool)
    best, stale = np.zeros(len(vectors), np.float32), labels.copy()
    while len(stale):
        for block in blocks(len(stale), max(1, BLOCK_PRODUCTS // max(vectors.shape))):
            rows = stale[block]
            products = vectors[rows] @ vectors.T
            products[:, ~is_open] = products[np.arange(len(rows)), rows] = -np.inf
            nearest[rows], best[rows] = products.argmax(axis=1), products.max(axis=1)
        is_open &= best >= threshold  # A join never brings a group nearer than its nearest was.
        rows = np.flatnonzero(is_open)
        if not len(rows):
            break
        kept = rows[(nearest[nearest[rows]] == rows) & (rows < nearest[rows])]
        if not len(kept):  # Ties and rounding can make a ring of nearest neighbours.
            kept = rows[[best[rows].argmax()]]
        gone, renamed = nearest[kept], np.arange(len(vectors))
        for one, other in zip(kept.tolist(), gone.tolist(), strict=True):
            weights[one] += weights[other]
            vectors[one] += (vectors[other] - vectors[one]) * (weights[other] / weights[one])
        is_open[gone], renamed[gone] = False, kept
        labels, changed = renamed[labels], ~is_open
        changed[kept] = True
        stale = np.flatnonzero(is_open & (changed | changed[nearest]))
    return labels


def by_first_appearance(labels: Array) -> Array:
    """`labels`, as numbers from 0 in the order in which they first occur."""
    _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[places]
