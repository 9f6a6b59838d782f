"""Deciding each tenth of a second anew, once the speakers are known.

Within one recording, a Gaussian of each speaker's cepstra tells them apart in a fraction of a
second, which an embedding cannot. The Viterbi algorithm joins the two kinds of evidence.
"""

import numpy as np

from sidtool.arrays import Array, blocks
from sidtool.models.algebra import whitener
from sidtool.recognition.diarization.speech import (
    CEPSTRA,
    FRAMES_PER_TICK,
    RIDGE,
    TICK_BLOCK,
    Speech,
)

FOLDS = 4  # A segment meets models made without it, or it would only confirm its own label.
MEAN_PRIOR, COVARIANCE_PRIOR = 25, 1000  # Frames of everybody's that are added to a speaker's.
WORST_FRAME = 6.0  # A frame counts against a speaker by at most this log likelihood ratio.
CHANGE_COST, CHANGE_AT_PAUSE = 10.0, 3.0


def tick_speakers(speech: Speech, labels: Array, fits: Array) -> Array:
    """A speaker for each tick, from each segment's label and its `fits` (segments, speakers)."""
    lengths = np.diff(speech.edges)
    if fits.shape[1] == 1:
        return labels.repeat(lengths)
    folds = (np.arange(len(lengths)) % FOLDS).repeat(lengths)
    scores = _likelihoods(speech, labels.repeat(lengths), folds, fits.shape[1])
    scores += fits.astype(np.float32).repeat(lengths, axis=0)
    return _viterbi(scores, np.where(speech.pauses > 0, CHANGE_AT_PAUSE, CHANGE_COST))


def _likelihoods(speech: Speech, labels: Array, folds: Array, speakers: int) -> Array:
    """(ticks, speakers): the mean of the frames' log likelihoods, less the best speaker's."""
    moments = np.zeros((FOLDS, speakers, CEPSTRA + 1, CEPSTRA + 1))  # Of a 1 and the cepstra.
    for fold, speaker in np.ndindex(FOLDS, speakers):
        ticks = np.flatnonzero((folds == fold) & (labels == speaker))
        for block in blocks(len(ticks), TICK_BLOCK):
            cepstra, loud = speech.frames(ticks[block])
            rows = np.column_stack([np.ones(loud.sum()), cepstra[loud]])
            moments[fold, speaker] += rows.T @ rows
    scores = np.empty((len(speech), speakers), np.float32)
    for fold in range(FOLDS):
        means, whiteners = _gaussians(moments.sum(axis=0) - moments[fold])
        volumes = np.log(np.diagonal(whiteners, axis1=1, axis2=2)).sum(axis=1)
        ticks = np.flatnonzero(folds == fold)
        for block in blocks(len(ticks), TICK_BLOCK):
            cepstra, loud = speech.frames(ticks[block])
            each = [
                np.square((cepstra - m) @ w).sum(1) for m, w in zip(means, whiteners, strict=True)
            ]
            logs = volumes - np.column_stack(each) / 2
            ratios = (logs - logs.max(axis=1, keepdims=True)).clip(-WORST_FRAME) * loud[:, None]
            scores[ticks[block]] = ratios.reshape(-1, FRAMES_PER_TICK, speakers).mean(axis=1)
    return scores


def _gaussians(moments: Array) -> tuple[Array, Array]:
    """Each speaker's mean and whitening matrix, drawn towards everybody's."""
    counts, sums, squares = moments[:, 0, :1], moments[:, 0, 1:], moments[:, 1:, 1:]
    total = max(counts.sum(), 1)
    means = (sums + MEAN_PRIOR * sums.sum(axis=0) / total) / (counts + MEAN_PRIOR)
    crossed = sums[:, :, None] * means[:, None]
    outer = counts[:, :, None] * means[:, :, None] * means[:, None]
    scatters = squares - crossed - crossed.swapaxes(1, 2) + outer
    shared = scatters.sum(axis=0)
    shared = (shared + CEPSTRA * np.diag(np.diag(shared) / total + RIDGE)) / (total + CEPSTRA)
    covariances = (scatters + COVARIANCE_PRIOR * shared) / (counts[:, :, None] + COVARIANCE_PRIOR)
    return means, whitener(covariances)


def _viterbi(scores: Array, costs: Array) -> Array:
    """The path with the best total of `scores` (ticks, speakers), less a cost for each change."""
    stays, leaders = np.empty(scores.shape, bool), np.empty(len(scores), np.int64)
    totals = np.zeros(scores.shape[1])
    for tick, cost in enumerate(costs.tolist()):
        leaders[tick] = leader = totals.argmax()
        by_change = totals[leader] - cost
        stays[tick] = totals >= by_change
        totals = np.maximum(totals, by_change) + scores[tick]
    path, speaker = np.empty(len(scores), np.int64), totals.argmax()
    for tick in reversed(range(len(scores))):
        path[tick] = speaker
        speaker = speaker if stays[tick, speaker] else leaders[tick]
    return path
