"""GMM-UBM: a UBM with MAP-adapted means (Reynolds, Quatieri and Dunn 2000)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sidtool.arrays import Array, blocks, offsets_of
from sidtool.corpus.seeds import generator
from sidtool.models.base import (
    BackEnd,
    Bank,
    Parameters,
    Scorer,
    ScoreType,
    Speech,
    Trainer,
)
from sidtool.models.gaussian import Mixture, expand, normalise
from sidtool.models.likelihood import BLOCK_VALUES, FRAME_BLOCK, SPEAKER_BLOCK, frame_blocks
from sidtool.models.ubm import Ubm, mixture_of
from sidtool.settings import setting


@dataclass(frozen=True, kw_only=True)
class Map(Ubm, BackEnd):
    """A score is the mean log likelihood ratio of a frame, against the UBM."""

    name = "map"
    score_type = ScoreType.NORMALISED

    relevance: float = setting(16.0, "Frames that move a mean half way to a speaker's.", least=0.01)
    top_mixtures: int = setting(
        5, "Score each frame on this many of its best UBM mixtures.", least=1
    )

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        return self.fit_ubm(population, generator(seed, self.name))[0]

    def trainer(self, shared: Parameters) -> Trainer:
        background = mixture_of(shared)

        def fit(speech: Speech, random: "np.random.Generator") -> Parameters:
            first, *rest = (background.statistics(expand(self.frames(shared, u))) for u in speech)
            statistics = sum(rest, first)
            means = statistics.first + self.relevance * background.means
            means /= statistics.counts[:, None] + self.relevance
            return {"means": means.astype(np.float32)}

        return fit

    def scorer(self, shared: Parameters, bank: Bank) -> Scorer:
        ratios = Ratios(mixture_of(shared), bank, self.top_mixtures)

        def score(trials: Sequence[Speech], speakers: Array | None) -> Array:
            frames = [self.frames(shared, utterance) for trial in trials for utterance in trial]
            lengths = [sum(map(len, trial)) for trial in trials]
            return ratios.means(np.concatenate(frames), lengths, speakers)

        return score


class Ratios:
    """Log likelihood ratios of adapted mixtures to the UBM, on each frame's top UBM components.

    An adapted component differs from the UBM's only in its mean, so the difference of their log
    densities is linear in the frame. A frame's likelihood ratio is the mean of exp(difference)
    over the components, weighted by their posteriors.
    """

    def __init__(self, ubm: Mixture, bank: Bank, top: int) -> None:
        self.ubm, self.top = ubm, min(top, len(ubm.weights))
        mixtures, dimensions = ubm.means.shape
        # Times [x, 1, log posterior], a row gives the log of that component's term.
        self.stack = np.ones((mixtures, len(bank), dimensions + 2), np.float32)
        for block in blocks(len(bank), SPEAKER_BLOCK):
            means = bank.read("means", np.arange(len(bank))[block]).reshape(-1, *ubm.means.shape)
            slopes = (means - ubm.means) / ubm.variances
            self.stack[:, block, :-2] = slopes.swapaxes(0, 1)
            self.stack[:, block, -2] = -0.5 * (slopes * (means + ubm.means)).sum(axis=2).T

    def means(self, frames: Array, lengths: Sequence[int], speakers: Array | None) -> Array:
        """(trials, speakers) of mean ratios, for trials of `lengths` frames, end to end."""
        stack = self.stack if speakers is None else self.stack[:, speakers]
        totals = np.zeros((len(lengths), stack.shape[1]))
        for block, present, starts in frame_blocks(lengths, FRAME_BLOCK):
            pairs, edges, places = self._by_component(frames[block])
            for some in blocks(stack.shape[1], max(1, BLOCK_VALUES // len(pairs))):
                terms = np.empty((len(pairs), some.stop - some.start), np.float32)
                for component, (first, last) in enumerate(pairwise(edges)):
                    terms[places[first:last]] = pairs[first:last] @ stack[component, some].T
                ratios = normalise(terms.reshape(self.top, -1)).reshape(-1, terms.shape[1])
                totals[present, some] += np.add.reduceat(ratios, starts, dtype=np.float64)
        means: Array = totals / np.array(lengths)[:, None]
        return means

    def _by_component(self, frames: Array) -> tuple[Array, list[int], Array]:
        """A row [x, 1, log posterior] for each frame and top component, sorted by component.

        Also gives where each component's rows start, and each row's place in (top, frames).
        """
        densities = expand(frames) @ self.ubm.projection.T
        best = np.argsort(densities, axis=1)[:, -self.top :]
        logs = np.take_along_axis(densities, best, axis=1).T
        logs -= normalise(logs.copy())
        components = best.T.ravel()
        places = np.argsort(components, kind="stable")
        pairs = np.ones((len(places), frames.shape[1] + 2), np.float32)
        pairs[:, :-2], pairs[:, -1] = frames[places % len(frames)], logs.ravel()[places]
        edges = offsets_of(np.bincount(components, minlength=len(self.stack)))
        return pairs, edges.tolist(), places
