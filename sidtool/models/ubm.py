"""The universal background model (UBM): one Gaussian mixture for everybody's speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sidtool.arrays import Array, spread
from sidtool.features.dynamics import delta
from sidtool.models.base import Parameters, Speech
from sidtool.models.em import Em
from sidtool.models.gaussian import Mixture
from sidtool.settings import inherited, setting

PIECE_FRAMES = 300
SAMPLE_SPEAKERS = 700  # Of a larger population, a random choice trains the shared parts.
EM_FRAMES_PER_MIXTURE = 300
FEWEST_MIXTURES = 16


@dataclass(frozen=True, kw_only=True)
class Ubm(Em):
    """The settings of the UBM, for the back ends that rest on one to inherit."""

    mixtures: int = inherited(Em, "mixtures", 64)
    iterations: int = inherited(Em, "iterations", 7)
    tolerance: float = inherited(Em, "tolerance", 0.02)
    variance_floor: float = inherited(Em, "variance_floor", 0.2)
    frames_per_mixture: int = inherited(Em, "frames_per_mixture", 400)
    delta_columns: int = setting(41, "Append the deltas of this many first columns.", least=0)
    sample_frames: int = setting(64_000, "Frames that the UBM is fitted on.", least=1, option=False)

    def extended(self, vectors: Array) -> Array:
        """float32 vectors with the deltas that the model appends."""
        frames = np.asarray(vectors, np.float32)
        return np.hstack([frames, delta(frames[:, : self.delta_columns])])

    def frames(self, shared: Parameters, vectors: Array) -> Array:
        """The vectors as the UBM sees them: extended and standardised."""
        frames = self.extended(vectors)
        frames -= shared["centre"]
        frames *= shared["scale"]
        return frames

    def fit_ubm(
        self, population: Sequence[Speech], random: "np.random.Generator"
    ) -> tuple[Parameters, Array]:
        """The mixture with its standardisation, and a sample of everyone's frames in its units."""
        speakers = sample_speakers(population, random)
        share = -(-self.sample_frames // len(speakers))
        parts = []
        for speaker in speakers:
            chosen = spread(list(pieces(population[speaker])), 2 + 2 * share // PIECE_FRAMES)
            frames = np.concatenate([self.extended(piece) for piece in chosen])
            parts.append(frames[random.permutation(len(frames))[:share]])
        sample = np.concatenate(parts)
        centre, deviation = sample.mean(axis=0, dtype=np.float64), sample.std(axis=0)
        shared = {
            "centre": centre.astype(np.float32),
            "scale": 1 / np.where(deviation > 0, deviation, np.float32(1)),
        }
        sample = (sample[random.permutation(len(sample))] - shared["centre"]) * shared["scale"]
        count = min(self.mixtures, max(FEWEST_MIXTURES, len(sample) // self.frames_per_mixture))
        em = replace(self, mixtures=count, frames_per_mixture=Em.frames_per_mixture)
        mixture = em.fit_mixture(sample[: EM_FRAMES_PER_MIXTURE * count], random)
        shared |= {
            "weights": mixture.weights,
            "means": mixture.means,
            "variances": mixture.variances,
        }
        return shared, sample


def mixture_of(shared: Parameters) -> Mixture:
    """The UBM among a back end's shared parts."""
    return Mixture(shared["weights"], shared["means"], shared["variances"])


def sample_speakers(population: Sequence[Speech], random: "np.random.Generator") -> list[int]:
    """Everyone, or a random `SAMPLE_SPEAKERS` of them."""
    return sorted(random.permutation(len(population))[:SAMPLE_SPEAKERS].tolist())


def piece_edges(frames: int, size: int = PIECE_FRAMES) -> list[int]:
    """The edges that cut `frames` into equal pieces of about `size`."""
    count = max(1, round(frames / size))
    return [frames * i // count for i in range(count + 1)]


def pieces(speech: Speech, size: int = PIECE_FRAMES) -> Iterator[Array]:
    """Each utterance, cut into equal pieces of about `size` frames."""
    for utterance in speech:
        yield from np.split(utterance, piece_edges(len(utterance), size)[1:-1])
