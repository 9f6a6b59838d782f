"""Back ends that turn each piece of speech into one vector, and score by a matrix product."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sidtool.arrays import Array, blocks
from sidtool.models.base import BackEnd, Bank, Parameters, Scorer, ScoreType, Speech
from sidtool.models.ubm import PIECE_FRAMES, pieces
from sidtool.settings import setting

PIECE_BLOCK = 128
SPEAKER_BLOCK = 1024


@dataclass(frozen=True, kw_only=True)
class VectorBackEnd(BackEnd):
    """A piece's score for a speaker is the dot product of its summary and the speaker's model.

    A trial's score is the mean of its pieces', so its scale does not depend on duration.
    """

    score_type = ScoreType.NORMALISED

    piece_frames: int = setting(PIECE_FRAMES, "Frames in a piece.", least=1, option=False)

    @abstractmethod
    def summarise(self, shared: Parameters, pieces: Sequence[Array]) -> Array:
        """float32 (pieces, n), from each piece's feature vectors."""

    @abstractmethod
    def models(self, shared: Parameters, means: Array, counts: Array) -> Array:
        """float32 (speakers, n), from each speaker's mean summary and number of pieces."""

    @abstractmethod
    def stored_models(self, bank: Bank, speakers: Array) -> Array:
        """float32 (speakers, n), from the rows that `trainer` made."""

    def mean_summaries(self, shared: Parameters, trials: Sequence[Speech]) -> tuple[Array, Array]:
        """Each trial's mean summary, with its pieces weighted by length, and number of pieces."""
        cut = [list(pieces(trial, self.piece_frames)) for trial in trials]
        counts = np.array([len(trial) for trial in cut])
        owners = np.repeat(np.arange(len(cut)), counts)
        everything = [piece for trial in cut for piece in trial]
        lengths = np.array([len(piece) for piece in everything])
        shares = (lengths / np.bincount(owners, lengths)[owners]).astype(np.float32)
        total = 0.0
        for block in blocks(len(owners), PIECE_BLOCK):
            weights = (owners[block] == np.arange(len(cut))[:, None]) * shares[block]
            total += weights @ self.summarise(shared, everything[block])
        return np.asarray(total), counts

    def scorer(self, shared: Parameters, bank: Bank) -> Scorer:
        @lru_cache(maxsize=2)  # All of a small population; a large one is read again.
        def neighbours(start: int, stop: int) -> Array:
            return self.stored_models(bank, np.arange(start, stop))

        def score(trials: Sequence[Speech], speakers: Array | None) -> Array:
            summaries = self.mean_summaries(shared, trials)[0]
            models = (
                neighbours(some.start, some.stop)
                if speakers is None
                else self.stored_models(bank, speakers[some])
                for some in blocks(len(bank if speakers is None else speakers), SPEAKER_BLOCK)
            )
            return np.hstack([summaries @ some.T for some in models])

        return score


def piece_means(speech: Sequence[Array]) -> Array:
    """float32 (pieces, dimensions): each piece's mean vector, which is often its only one."""
    return np.array([piece.mean(axis=0) for piece in speech], np.float32)


def plain_vectors(population: Sequence[Speech]) -> tuple[Array, Array]:
    """Each utterance's mean vector, and the number of its speaker."""
    each = [piece_means(speech) for speech in population]
    return np.concatenate(each), np.repeat(np.arange(len(each)), [len(own) for own in each])
