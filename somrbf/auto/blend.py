"""Weighing members by their held-out errors."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from somrbf.arrays import Floats

_LEAST_WEIGHT = 0.03


@dataclass(frozen=True)
class Candidate:
    name: str
    member: Any  # Has `predict` and `gradient`.
    errors: Floats
    freedom_per_row: float  # Of the settings that were learned from the same rows.


def blend_weights(errors: Floats, freedoms: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Weights that add up to 1 for errors of shape (rows, members), and the errors to expect of the blend.

    Leaving a row out does not make a member forget the settings that it learned from that row. So each pays
    for its freedom as in Mallows' criterion: its squared error is taken to be exp(2 × freedom per row) times more.
    """
    products = errors.T * counts @ errors / counts.sum() + 1e-300 * np.eye(len(freedoms))
    own = products.diagonal()
    optimism = own * np.expm1(2.0 * freedoms)
    products += (optimism[:, None] + optimism) / 2
    # A little of each member's own error as ridge, since weights from few rows are noisy.
    steadied = products + np.diag(own) * (3.0 / len(errors) + 1e-9)
    best, least = np.eye(len(own))[0], np.inf
    for size in range(1, len(own) + 1):
        for chosen in map(list, combinations(range(len(own)), size)):
            weights, roots = np.zeros(len(own)), np.sqrt(own[chosen])
            scaled = steadied[np.ix_(chosen, chosen)] / np.outer(roots, roots)
            weights[chosen] = np.linalg.solve(scaled, roots.min() / roots) * roots.min() / roots
            weights /= weights.sum()
            if weights[chosen].min() >= _LEAST_WEIGHT and (risk := weights @ steadied @ weights) < least:
                best, least = weights, risk
    blended = errors @ best
    return best, blended * np.sqrt(1 + best @ optimism / (np.average(blended**2, weights=counts) + 1e-300))
