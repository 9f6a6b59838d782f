"""A piece of speech as Baum-Welch statistics against the UBM, and as a supervector of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sidtool.arrays import Array, spread
from sidtool.models.algebra import TINY, whitener
from sidtool.models.base import Parameters, Speech
from sidtool.models.gaussian import Mixture, expand
from sidtool.models.ubm import PIECE_FRAMES, Ubm, mixture_of, pieces, sample_speakers
from sidtool.models.vectors import PIECE_BLOCK
from sidtool.settings import setting

FEWEST_PIECES = 4  # Of each speaker, however many speakers there are.
LEAST_POSTERIOR = 0.05  # Frames with less do not count in a mixture's covariance.
PRIOR_VARIANCE = 0.7  # What a covariance is shrunk to, with the weight of a frame a dimension.
CHANNEL_COLUMNS = 7


@dataclass(frozen=True)
class BaumWelch:
    """Pieces' statistics, centred on each mixture and whitened by its full covariance."""

    counts: Array  # (pieces, mixtures)
    sums: Array  # (pieces, mixtures, dimensions)

    def adapted_means(self, relevance: float) -> Array:
        """(pieces, mixtures, dimensions): how far MAP adaptation moves each of the UBM's means."""
        means: Array = self.sums / (self.counts + np.float32(relevance))[:, :, None]
        return means


@dataclass(frozen=True, kw_only=True)
class Supervectors(Ubm):
    """The settings and steps that lead from frames to `BaumWelch` statistics."""

    channel_prior: float = setting(
        0.4,
        "Expected offset of the first columns between recordings, in standard deviations.",
        least=0,
        most=10,
    )
    acoustic_scale: float = setting(
        1.0, "Below 1, a frame is shared among more mixtures.", least=0.01, option=False
    )
    training_pieces: int = setting(3600, "Most pieces to fit a subspace on.", least=1, option=False)

    def statistics(self, shared: Parameters, speech: Iterable[Array]) -> BaumWelch:
        """The statistics of each piece of `speech`."""
        mixture, remaining, parts = mixture_of(shared), iter(speech), []
        while block := list(islice(remaining, PIECE_BLOCK)):
            counts = np.empty((len(block), len(mixture.means)), np.float32)
            sums = np.empty((len(block), *mixture.means.shape), np.float32)
            for i, piece in enumerate(block):
                frames = self.frames(shared, piece)
                posteriors = self._posteriors(mixture, frames)
                counts[i], sums[i] = posteriors.sum(axis=1), posteriors @ frames
            sums -= counts[:, :, None] * shared["origins"]
            whitened = sums.transpose(1, 0, 2) @ shared["whiteners"]
            parts.append((counts, whitened.transpose(1, 0, 2)))
        return BaumWelch(
            *(np.ascontiguousarray(np.concatenate(p)) for p in zip(*parts, strict=True))
        )

    def fit_statistics(
        self, population: Sequence[Speech], random: "np.random.Generator"
    ) -> tuple[Parameters, BaumWelch, Array]:
        """The UBM, the statistics of training pieces, and each piece's speaker."""
        shared, sample = self.fit_ubm(population, random)
        shared |= _whitening(sample, self._posteriors(mixture_of(shared), sample))
        speakers = sample_speakers(population, random)
        most = max(FEWEST_PIECES, self.training_pieces // len(speakers))
        owners: list[int] = []

        def training_pieces() -> Iterator[Array]:
            for owner, speaker in enumerate(speakers):
                speech = population[speaker]
                # Two pieces at least, to show how a speaker's speech varies.
                size = min(PIECE_FRAMES, max(1, sum(map(len, speech)) // 2))
                chosen = spread(list(pieces(speech, size)), most)
                owners.extend([owner] * len(chosen))
                yield from chosen

        return shared, self.statistics(shared, training_pieces()), np.array(owners)

    def channel_directions(self, shared: Parameters) -> Array:
        """(directions, mixtures, dimensions): how another microphone or line moves the means.

        A smooth filter adds a constant to the first few cepstra. Enrollment speech cannot show
        this when each speaker has only one recording, so it is built in.
        """
        directions: Array = shared["whiteners"][:, :CHANNEL_COLUMNS].transpose(1, 0, 2)
        return directions * np.float32(self.channel_prior)

    def _posteriors(self, mixture: Mixture, frames: Array) -> Array:
        expanded = expand(frames)
        expanded *= np.float32(self.acoustic_scale)
        return mixture.posteriors(expanded)[0]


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
    whiteners = np.ascontiguousarray(whitener(np.array(covariances)), np.float32)
    return {"origins": origins, "whiteners": whiteners}
