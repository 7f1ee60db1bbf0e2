"""Weighing members by their held-out errors."""

from dataclasses import dataclass

import numpy as np

from somrbf.auto.distance import Learned
from somrbf.core.arrays import Floats
from somrbf.core.predictor import Predictor

# A member that earns less is not worth its time in a prediction.
_LEAST_WEIGHT = 0.03
_STEADYING_ROWS = 3
# The mean or a plane can offset one far row's overshoot. If its typical error is this many times the best
# member's, it would spoil all the other rows.
_COARSE = 30.0
# No recipe is the truth, so the evidence is tempered. Few functions are power laws, so powers start behind.
_EVIDENCE_SHARE, _TEMPERATURE, _COST_OF_POWERS = 0.45, 3.0, 3.0
# Evidence for a power of the target speaks of relative errors. It cannot save a far larger squared error.
_HOPELESS = 1000.0
# Networks that do about equally well all keep some weight: their disagreement shows what one alone hides.
_EVEN_SHARE, _EVEN_POWER = 0.2, 0.75


@dataclass(frozen=True)
class Candidate:
    name: str
    member: Predictor
    errors: Floats  # Held out.
    parameters_per_row: float  # Of the settings that were learned from the same rows.
    learned: Learned | None = None  # For a network, its distance.


def weigh(candidates: list[Candidate], counts: Floats, by_evidence: bool) -> Floats:
    """Weights that add up to 1.

    A few rows' errors are a noisy guide. So `by_evidence`, part of the networks' weight is shared out by how
    probable each makes the targets, and part by each one's own error.
    """
    errors = np.column_stack([candidate.errors for candidate in candidates])
    typical, weights = np.median(np.abs(errors), axis=0), np.zeros(len(candidates))
    useful = np.array([bool(each.learned) for each in candidates]) | (typical <= _COARSE * typical.min())
    complexities = np.array([each.parameters_per_row for each in candidates])
    weights[useful] = blend_weights(errors[:, useful], complexities[useful], counts)
    evidence = np.array([_evidence(each.learned) if each.learned else -np.inf for each in candidates])
    networks = np.isfinite(evidence)
    if not by_evidence or not networks.any():
        return weights
    squares = counts @ errors**2 + 1e-300
    merits = np.where(networks, squares[networks].min() / squares, 0)
    evidence[merits * _HOPELESS < 1] = -np.inf
    odds, evened = np.exp((evidence - evidence.max()) / _TEMPERATURE), merits**_EVEN_POWER
    shared = _EVIDENCE_SHARE * odds / odds.sum() + _EVEN_SHARE * evened / evened.sum()
    weights += shared * weights[networks].sum() - (_EVIDENCE_SHARE + _EVEN_SHARE) * weights * networks
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()


def _evidence(learned: Learned) -> float:
    return learned.evidence - _COST_OF_POWERS * bool(learned.distance.inputs or learned.distance.target)


def blend_weights(errors: Floats, complexities: Floats, counts: Floats) -> Floats:
    """Weights that add up to 1 for errors of shape (rows, members).

    Leaving a row out does not make a member forget the settings that it learned from that row. So each pays
    for them as in Mallows' criterion: its squared error counts exp(2 × parameters per row) times.
    """
    products = errors.T * counts @ errors / counts.sum() + 1e-100 * np.eye(len(complexities))
    optimism = products.diagonal() * np.expm1(2 * complexities)
    # A little of each member's own error as ridge, since weights from few rows are noisy.
    products += np.diag(products.diagonal()) * _STEADYING_ROWS / len(errors)
    # Where the weights add up to 1, this adds weights · optimism.
    products += (optimism[:, None] + optimism) / 2
    weights = _least_on_simplex(products)
    while (kept := weights > 0).sum() > 1 and weights[kept].min() < _LEAST_WEIGHT:
        kept[weights == weights[kept].min()] = False
        weights = np.zeros(len(weights))
        weights[kept] = _least_on_simplex(products[np.ix_(kept, kept)])
    return weights


def _least_on_simplex(products: Floats) -> Floats:
    """The w ≥ 0 with sum 1 and the least wᵀ P w, by shifting weight from the worst member to the best."""
    weights = np.eye(len(products))[products.diagonal().argmin()]
    for _ in range(1000):
        slopes = products @ weights
        giver, taker = np.where(weights > 0, slopes, -np.inf).argmax(), slopes.argmin()
        if (saving := slopes[giver] - slopes[taker]) <= 1e-12 * (weights @ slopes):
            break
        curvature = products[giver, giver] + products[taker, taker] - 2 * products[giver, taker]
        shift = min(weights[giver], saving / curvature)
        weights[giver] -= shift
        weights[taker] += shift
    return weights
