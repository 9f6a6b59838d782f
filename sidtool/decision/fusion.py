"""Fusion and calibration by logistic regression (Brümmer and du Preez 2006)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.ranking import Ranking

TARGET_PRIOR = 0.05  # Low, to stress the high non-target scores that cause misidentifications.
STIFFNESS = 3.0  # Strength of the prior on the weights' proportions, counted in target trials.
RIDGE = 1e-3
NEWTON_STEPS = 50
CONVERGED = 1e-7


@dataclass(frozen=True)
class Weighting:
    """A weighted sum of several systems' scores."""

    weights: Array
    offset: float = 0.0

    def __call__(self, scores: Array) -> Array:
        """(…) from (…, systems)."""
        fused: Array = scores @ self.weights + self.offset
        return fused


def learn_weighting(targets: Array, impostors: Array) -> Weighting:
    """The weighting of (trials, systems) scores that gives natural-log likelihood ratios.

    With few trials the weights stay in the proportions that give each system's impostor scores
    the same spread. Labels are softened as in Platt (1999), so the weights stay finite when the
    development trials have no errors.
    """
    centre = impostors.mean(axis=0, dtype=np.float64)
    scale = 1 / (impostors.std(axis=0) + 1e-12)
    scale = scale / (((impostors - centre) @ scale).std() + 1e-12)
    scaled = (np.concatenate([targets, impostors]) - centre) * scale
    # Solve for each system's departure from a shared weight, the shared weight, and the offset.
    design = np.column_stack([scaled, scaled.sum(axis=1), np.ones(len(scaled))])
    penalty = np.array([STIFFNESS] * len(scale) + [RIDGE, 0.0])
    sizes = [len(targets), len(impostors)]
    labels = np.repeat([1 - 1 / (sizes[0] + 2), 1 / (sizes[1] + 2)], sizes)
    shares = np.repeat([1.0, (1 - TARGET_PRIOR) / TARGET_PRIOR * sizes[0] / sizes[1]], sizes)
    solution = logistic_regression(design, labels, shares, penalty)
    weights = (solution[:-2] + solution[-2]) * scale
    prior_odds = np.log(TARGET_PRIOR / (1 - TARGET_PRIOR))
    return Weighting(weights, float(solution[-1] - prior_odds - centre @ weights))


def common_scores(rankings: Sequence[Ranking], speakers: int) -> tuple[Array, Array, Array]:
    """The trial, the speaker and the scores (pairs, systems) of the pairs that all systems have."""
    dense = np.stack([ranking.dense(speakers) for ranking in rankings], axis=-1)
    trials, candidates = np.nonzero(np.isfinite(dense).all(axis=-1))
    return trials, candidates, dense[trials, candidates]


def logistic_regression(design: Array, labels: Array, shares: Array, penalty: Array) -> Array:
    """Newton's method, with step halving, on the weighted and penalised cross-entropy."""

    def cost(solution: Array) -> float:
        odds = design @ solution
        return float(shares @ (np.logaddexp(0, odds) - labels * odds) + penalty @ solution**2 / 2)

    solution = np.zeros(design.shape[1])
    current = cost(solution)
    for _ in range(NEWTON_STEPS):
        chance = 0.5 + 0.5 * np.tanh(design @ solution / 2)
        gradient = (shares * (chance - labels)) @ design + penalty * solution
        hessian = (design.T * (shares * chance * (1 - chance))) @ design + np.diag(penalty + 1e-9)
        step = np.linalg.solve(hessian, gradient)
        while (reached := cost(solution - step)) > current:
            step /= 2
        solution -= step
        if current - reached < CONVERGED * current:
            break
        current = reached
    return solution
