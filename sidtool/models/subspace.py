"""What ISV and PLDA share: a piece of speech as its offsets from the background model's means."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from sidtool.arrays import Array, blocks
from sidtool.models.background import (
    PIECE_FRAMES,
    Background,
    mixture_of,
    pieces,
    sample_speakers,
    spread,
)
from sidtool.models.base import BackEnd, Bank, Parameters, Scorer, ScoreType, Speech, Trainer
from sidtool.models.gaussian import expand
from sidtool.settings import setting

TRAINING_PIECES = 3600
FEWEST_PIECES = 4  # Of each speaker, however many speakers there are.
PIECE_BLOCK = 128
SPEAKER_BLOCK = 1024
LEAST_POSTERIOR = 0.05  # Frames with less do not count in a mixture's covariance.
PRIOR_VARIANCE = 0.7  # What a covariance is shrunk to, with the weight of a frame a dimension.
CHANNEL_COLUMNS = 7
OVERSAMPLING, POWER_ITERATIONS = 20, 2
TINY = 1e-12

Enroller = Callable[[Speech, Parameters | None], Parameters]
"""Gives a speaker's row from new speech and, if there is one, the row from earlier speech."""


@dataclass(frozen=True)
class Offsets:
    """Baum-Welch statistics of pieces, centred on each mixture and whitened by its covariance."""

    counts: Array  # (pieces, mixtures)
    sums: Array  # (pieces, mixtures, dimensions)

    def means(self, relevance: float) -> Array:
        """(pieces, mixtures × dimensions): the supervectors of MAP-adapted offsets."""
        means: Array = self.sums / (self.counts + np.float32(relevance))[:, :, None]
        return means.reshape(len(means), -1)


@dataclass(frozen=True, kw_only=True)
class Subspace(Background, BackEnd):
    """A back end whose speakers are one row each, and whose scores are a matrix product.

    A trial's score is the mean of its pieces', so its scale does not depend on duration.
    """

    score_type = ScoreType.NORMALISED

    channel_prior: float = setting(
        0.4,
        "Expected offset of the first columns between recordings, in standard deviations.",
        least=0,
    )

    @abstractmethod
    def enroller(self, shared: Parameters) -> Enroller:
        """The function that fits one speaker, or adds to one."""

    @abstractmethod
    def embed(self, shared: Parameters, offsets: Offsets) -> Array:
        """(pieces, n): vectors in which the score is linear."""

    @abstractmethod
    def comparer(self, shared: Parameters, bank: Bank, speakers: Array) -> Callable[[Array], Array]:
        """The function from embeddings (trials, n) to scores (trials, speakers)."""

    def trainer(self, shared: Parameters) -> Trainer:
        enroll = self.enroller(shared)
        return lambda speech, _: enroll(speech, None)

    def scorer(self, shared: Parameters, bank: Bank) -> Scorer:
        measure = self.measurer(shared)

        @lru_cache(maxsize=2)  # All of a small population; a large one is read again.
        def neighbours(start: int, stop: int) -> Callable[[Array], Array]:
            return self.comparer(shared, bank, np.arange(start, stop))

        def score(trials: Sequence[Speech], speakers: Array | None) -> Array:
            cut = [list(pieces(trial)) for trial in trials]
            owners = np.repeat(np.arange(len(cut)), [len(trial) for trial in cut])
            shares = np.concatenate([_shares(trial) for trial in cut])
            pooled = 0.0
            everything = measure(piece for trial in cut for piece in trial)
            for block, offsets in zip(blocks(len(owners), PIECE_BLOCK), everything, strict=True):
                weights = (owners[block] == np.arange(len(cut))[:, None]) * shares[block]
                pooled += weights @ self.embed(shared, offsets)
            comparers = (
                neighbours(some.start, some.stop)
                if speakers is None
                else self.comparer(shared, bank, speakers[some])
                for some in blocks(len(bank if speakers is None else speakers), SPEAKER_BLOCK)
            )
            return np.hstack([compare(np.asarray(pooled)) for compare in comparers])

        return score

    def measurer(self, shared: Parameters) -> Callable[[Iterable[Array]], Iterator[Offsets]]:
        """The function that gives the offsets of pieces, `PIECE_BLOCK` of them at a time."""
        mixture = mixture_of(shared)

        def measure(some: Iterable[Array]) -> Iterator[Offsets]:
            remaining = iter(some)
            while block := list(islice(remaining, PIECE_BLOCK)):
                counts = np.empty((len(block), len(mixture.means)), np.float32)
                sums = np.empty((len(block), *mixture.means.shape), np.float32)
                for i, piece in enumerate(block):
                    frames = self.frames(shared, piece)
                    posteriors = mixture.posteriors(expand(frames))[0]
                    counts[i], sums[i] = posteriors.sum(axis=1), posteriors @ frames
                sums -= counts[:, :, None] * shared["origins"]
                whitened = sums.transpose(1, 0, 2) @ shared["whiteners"]
                yield Offsets(counts, np.ascontiguousarray(whitened.transpose(1, 0, 2)))

        return measure

    def fit_offsets(
        self, population: Sequence[Speech], random: "np.random.Generator"
    ) -> tuple[Parameters, Offsets, Array]:
        """The background model, the offsets of training pieces, and each piece's speaker."""
        shared, sample = self.fit_background(population, random)
        shared |= _whitening(sample, mixture_of(shared).posteriors(expand(sample))[0])
        speakers = sample_speakers(population, random)
        most = max(FEWEST_PIECES, TRAINING_PIECES // len(speakers))
        owners: list[int] = []

        def training_pieces() -> Iterator[Array]:
            for owner, speaker in enumerate(speakers):
                speech = population[speaker]
                # Two pieces at least, to show how a speaker's speech varies.
                size = min(PIECE_FRAMES, max(1, sum(map(len, speech)) // 2))
                chosen = spread(list(pieces(speech, size)), most)
                owners.extend([owner] * len(chosen))
                yield from chosen

        parts = list(self.measurer(shared)(training_pieces()))
        counts = np.concatenate([part.counts for part in parts])
        sums = np.concatenate([part.sums for part in parts])
        return shared, Offsets(counts, sums), np.array(owners)

    def channel_directions(self, shared: Parameters) -> Array:
        """(directions, mixtures, dimensions): how another microphone or line moves the offsets.

        A smooth filter adds a constant to the first few cepstra. Enrollment speech cannot show
        this when each speaker has only one recording, so it is built in.
        """
        directions: Array = shared["whiteners"][:, :CHANNEL_COLUMNS].transpose(1, 0, 2)
        return directions * np.float32(self.channel_prior)


def by_speaker(rows: Array, owners: Array) -> Array:
    """The sum of each speaker's rows, which are neighbours."""
    return np.stack(
        [own.sum(axis=0) for own in np.split(rows, np.flatnonzero(np.diff(owners)) + 1)]
    )


def unit(rows: Array) -> Array:
    """Each row at length one."""
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", rows, rows) + np.float32(TINY))
    return rows / lengths[:, None]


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


def _shares(trial: Sequence[Array]) -> Array:
    lengths = np.array([len(piece) for piece in trial], np.float32)
    shares: Array = lengths / lengths.sum()
    return shares


def _whitening(frames: Array, posteriors: Array) -> Parameters:
    """Each mixture's mean, and the matrix that makes its full covariance the identity."""
    dimensions = frames.shape[1]
    origins = posteriors @ frames / (posteriors.sum(axis=1, keepdims=True) + np.float32(TINY))
    covariances = []
    for origin, weights in zip(origins, posteriors, strict=True):
        near = weights > LEAST_POSTERIOR
        centred = (frames[near] - origin) * np.sqrt(weights[near, None])
        scatter = centred.T @ centred + PRIOR_VARIANCE * dimensions * np.eye(dimensions)
        covariances.append(scatter / (weights[near].sum() + dimensions))
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances)).transpose(0, 2, 1)
    return {"origins": origins, "whiteners": np.ascontiguousarray(whiteners, np.float32)}
