"""The weights and the threshold of `enroll`, learned on held-out enrollment speech.

A stranger is someone whom the shared parts never heard, so each round leaves some voices out
altogether. The others give up a part of their speech, to serve as genuine trials.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.archive.training import fit, hold_out
from sidtool.archive.utterance_selection import Selection
from sidtool.arrays import Array
from sidtool.corpus.seeds import generator
from sidtool.decision.fusion import Weighting, learn_weighting
from sidtool.decision.threshold import LOG_HAZARDS, threshold_curve
from sidtool.models.background import PIECE_FRAMES, spread
from sidtool.models.base import Speech
from sidtool.models.fusion import Fusion
from sidtool.parallel import ordered_map
from sidtool.tables import positions, text

FEWEST_VOICES = 8
MOST_VOICES = 1000
ROUNDS = 5  # Each leaves out this part of the voices,
PARTS = 8  # and this part of the others' speech.
ENOUGH_STRANGERS = 160
TRIALS = 1500  # Of each kind in a round, at most.
FEWEST_TARGETS = 10
FEWEST_ENROLLED_STRANGERS = 3
IMPOSTOR_SCORES = 100_000
CAUTIOUS_ROUNDS = 4
CAUTIOUS_MISSES = 0.4  # The share of genuine trials below the threshold of a small population,
LEAST_THRESHOLD = 3.5  # which is never under this, for the members with their first weights.
UNTESTED_THRESHOLD = 4.5  # Where nobody has speech to spare.


@dataclass(frozen=True)
class Calibration:
    """A threshold curve, and the weighting that it is for if one could be learned."""

    thresholds: Array
    weighting: Weighting | None = None


@dataclass(frozen=True)
class _Round:
    """Scores are (trials, candidates, members); voices are numbered as in the whole population."""

    candidates: Array
    genuine: Array
    truth: Array  # Each genuine trial's own place among the candidates.
    strange: Array
    strangers: Array  # Each strange trial's voice.

    @property
    def targets(self) -> Array:
        """(trials, members): the genuine trials' scores for their own speakers."""
        targets: Array = self.genuine[np.arange(len(self.truth)), self.truth]
        return targets


def calibrate(
    fusion: Fusion, voices: Selection, enrolled: Array, *, seed: int, jobs: int | None
) -> Calibration:
    """Calibrate for the `voices` that the mask `enrolled` marks; the others are background."""
    if len(voices) < FEWEST_VOICES:
        level = _cautious(fusion, voices, seed, jobs) if len(voices) > 1 else np.inf
        return Calibration(np.full(len(LOG_HAZARDS), level))
    random = generator(seed, "calibration")
    order = random.permutation(len(voices))[:MOST_VOICES]
    order = order[np.argsort(enrolled[order], kind="stable")]  # Each round gets both kinds.
    count = min(ROUNDS, -(-ENOUGH_STRANGERS * ROUNDS // len(order)))

    def run(number: int) -> _Round:
        return _round(fusion, voices, order, np.sort(order[number::ROUNDS]), number, seed, jobs)

    rounds = list(ordered_map(run, range(count), jobs=jobs, label="calibrate"))
    weighting = _learn(rounds, fusion.first_weights, random)
    fuse = weighting or Weighting(fusion.first_weights)
    everyone = np.ones(len(voices), bool)
    curves = [_curve(rounds, fuse, everyone, int(enrolled.sum()), random)]
    if FEWEST_ENROLLED_STRANGERS <= enrolled.sum() < len(voices):
        # Background speech from elsewhere makes easier strangers than the enrolled people do.
        curves.append(_curve(rounds, fuse, enrolled, int(enrolled.sum()), random))
    return Calibration(np.max(curves, axis=0), weighting)


def _cautious(fusion: Fusion, voices: Selection, seed: int, jobs: int | None) -> float:
    """A threshold for too few voices to spare strangers: one that genuine speech often misses."""
    everyone = np.arange(len(voices))

    def run(number: int) -> Array:
        return _round(fusion, voices, everyone, everyone[:0], number, seed, jobs).targets

    targets = np.concatenate(list(ordered_map(run, range(CAUTIOUS_ROUNDS), jobs=jobs)))
    scores = targets @ fusion.first_weights
    if not len(scores):
        return UNTESTED_THRESHOLD
    return max(LEAST_THRESHOLD, float(np.quantile(scores, CAUTIOUS_MISSES)))


def _round(
    fusion: Fusion,
    voices: Selection,
    taking_part: Array,
    strangers: Array,
    number: int,
    seed: int,
    jobs: int | None,
) -> _Round:
    candidates = np.setdiff1d(taking_part, strangers)
    training, held = hold_out(voices.take(candidates.tolist()), number, PARTS)
    shared, bank = fit(fusion, training, voices.features.columns, seed=seed, jobs=jobs)
    members = [fusion.member_scorer(shared, bank, name) for name in fusion.names]

    def scores(speakers: Selection) -> tuple[Array, Array]:
        each = [spread(_sentences(one), -(-TRIALS // len(speakers))) for one in speakers]
        trials = [[sentence] for sentences in each for sentence in sentences]
        owners = np.repeat(np.arange(len(each)), [len(sentences) for sentences in each])
        if not trials:
            return np.empty((0, len(bank), len(members))), owners
        return np.stack([member(trials, None) for member in members], axis=-1), owners

    genuine, owners = scores(held)
    truth = positions(text(training.ids), held.ids)[owners]
    strange, owners = scores(voices.take(strangers.tolist()))
    return _Round(candidates, genuine, truth, strange, strangers[owners])


def _sentences(speech: Speech) -> list[Array]:
    """Pieces, with short ones joined: they would score lower than a stranger's sentence does."""
    joined: list[Array] = []
    for piece in speech:
        if joined and len(joined[-1]) + len(piece) / 2 < PIECE_FRAMES:
            joined[-1] = np.concatenate([joined[-1], piece])
        else:
            joined.append(piece)
    return joined


def _learn(
    rounds: Sequence[_Round], start: Array, random: "np.random.Generator"
) -> Weighting | None:
    targets = np.concatenate([one.targets for one in rounds])
    if len(targets) < FEWEST_TARGETS:
        return None
    impostors = np.concatenate([r.strange.reshape(-1, len(start)) for r in rounds])
    some = impostors[random.permutation(len(impostors))[:IMPOSTOR_SCORES]]
    weighting = learn_weighting(targets, some, start)
    return weighting if weighting.weights @ start > 0 else None


def _curve(
    rounds: Sequence[_Round],
    fuse: Weighting,
    among: Array,
    enrolled: int,
    random: "np.random.Generator",
) -> Array:
    """The threshold curve from the strangers and candidates that the mask `among` marks."""
    best, sizes, heard = [], [], set()
    for one in rounds:
        trials = among[one.strangers]
        scores = fuse(one.strange[trials][:, among[one.candidates]])
        size = min(enrolled, scores.shape[1])  # A stranger meets only as many as are enrolled.
        groups = random.permuted(scores, axis=1)[:, : scores.shape[1] // size * size]
        best.append(groups.reshape(-1, size).max(axis=1))
        sizes.append(size)
        heard |= set(one.strangers[trials].tolist())
    candidates = np.average(sizes, weights=[len(scores) for scores in best])
    return threshold_curve(np.concatenate(best), candidates=candidates, strangers=len(heard))
