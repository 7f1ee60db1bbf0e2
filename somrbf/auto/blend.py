"""Weighing members by their held-out errors."""

from dataclasses import dataclass

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.predictor import Predictor

# A member that earns less is not worth its time in a prediction.
_LEAST_WEIGHT = 0.03
_STEADYING_ROWS = 3


@dataclass(frozen=True)
class Candidate:
    name: str
    member: Predictor
    errors: Floats  # Held out.
    parameters_per_row: float  # Of the settings that were learned from the same rows.


def blend_weights(errors: Floats, complexities: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Weights that add up to 1 for errors of shape (rows, members), and the errors to expect of the blend.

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
    blended = errors @ weights
    return weights, blended * np.sqrt(
        1 + weights @ optimism / (np.average(blended**2, weights=counts) + 1e-100)
    )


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
