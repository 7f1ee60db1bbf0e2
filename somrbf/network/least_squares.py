"""Weights for a chosen set of centres: minimise Σ s (y − f)² + λ Φ[f], directly or by gradient descent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import null_space, svdvals

from somrbf.core.arrays import Floats
from somrbf.core.cancellation import checkpoint
from somrbf.core.errors import InputError
from somrbf.core.memory import require_memory
from somrbf.core.training_set import TrainingSet
from somrbf.network.network import Layer, Network
from somrbf.network.polynomial import monomials, orthonormalise

# Directions weaker than this share of the strongest would need weights so large that rounding shows.
RANK_TOLERANCE = 1e-11
_ROWS_PER_PASS = 20_000


def penalty(layer: Layer) -> tuple[Floats, Floats]:
    """Orthonormal directions in which the weights may go, and the penalty per squared step along each.

    With one width the penalty is the smoothness wᵀKw, as when every row is a centre. Neurons of several
    widths, or averaged ones, have no such norm, and take ‖w‖².
    """
    neurons = layer.neurons
    if layer.averaged or np.ptp(neurons.widths) > 0:
        return np.eye(len(neurons)), np.ones(len(neurons))
    needed, _ = orthonormalise(monomials(neurons.centres - layer.origin, neurons.basis.needed_degree))
    free = null_space(needed.T) if needed.size else np.eye(len(neurons))
    costs, directions = np.linalg.eigh(free.T @ neurons.activations(neurons.centres) @ free)
    kept = costs > RANK_TOLERANCE * costs.max(initial=0)
    return free @ directions[:, kept], costs[kept]


def whitening(layer: Layer) -> Floats:
    """T such that the weights w = T v have the penalty ‖v‖²."""
    directions, costs = penalty(layer)
    return directions / np.sqrt(costs)


def ridge_modes(features: Floats, polynomials: Floats) -> tuple[Floats, Floats, Floats]:
    """The singular value decomposition of what the polynomials leave of the features."""
    left, singular, right = np.linalg.svd(
        features - polynomials @ (polynomials.T @ features), full_matrices=False
    )
    kept = singular > RANK_TOLERANCE * np.linalg.norm(features)
    return left[:, kept], singular[kept], right[kept]


def solve_directly(layer: Layer, training: TrainingSet, smoothing: float) -> Network:
    whiten = whitening(layer)
    # Only the triangular factor of [P Φ y] matters, so memory does not grow with the rows.
    triangle: Any = None
    for start in range(0, len(training), _ROWS_PER_PASS):
        checkpoint()
        part = training.subset(np.arange(start, min(start + _ROWS_PER_PASS, len(training))))
        block = np.hstack([layer.terms(part.rows), layer.outputs(part.rows) @ whiten, part.targets])
        block *= np.sqrt(part.weights)[:, None]
        triangle = np.linalg.qr(block if triangle is None else np.vstack([triangle, block]), mode="r")
    targets = training.targets.shape[1]
    terms, features, y = np.hsplit(triangle, [triangle.shape[1] - targets - whiten.shape[1], -targets])
    polynomials, to_terms = orthonormalise(terms)
    left, singular, right = ridge_modes(features, polynomials)
    steps = right.T @ ((singular / (singular**2 + smoothing))[:, None] * (left.T @ y))
    coefficients = to_terms @ (polynomials.T @ (y - features @ steps))
    return Network(layer, whiten @ steps, coefficients, smoothing)


@dataclass(frozen=True)
class Descent:
    steps: int
    learning_rate: float | None = None


def descend(
    layer: Layer, training: TrainingSet, smoothing: float, descent: Descent, held_out: tuple[Floats, Floats]
) -> tuple[Network, Floats]:
    """w ← w − η ∂E/∂w from w = 0, where E is the mean squared error plus its share of the penalty.

    Also returns the error on the training and on the held-out rows after each step, as (2, steps, targets).
    """
    require_memory(24.0 * len(training) * len(layer.neurons), "Gradient descent", 'Use solver="direct".')
    directions, costs = penalty(layer)
    design, new_design = (
        np.hstack([layer.outputs(rows) @ directions, layer.terms(rows)])
        for rows in (training.rows, held_out[0])
    )
    shares = training.weights / training.weights.sum()
    unpenalised = design.shape[1] - len(costs)
    decay = np.pad(smoothing * costs / training.weights.sum(), (0, unpenalised))[:, None]
    # E curves by at most this much, so its inverse is a safe rate and twice that is the limit.
    curvature = 2 * (svdvals(design * np.sqrt(shares)[:, None])[0] ** 2 + decay.max())
    rate = descent.learning_rate or 1 / curvature
    if rate * curvature > 2:
        raise InputError(
            f"Gradient descent diverges with learning_rate={rate:g}. Keep it below {2 / curvature:.3g}."
        )
    solution = np.zeros((design.shape[1], training.targets.shape[1]))
    curves = np.full((2, descent.steps, solution.shape[1]), np.nan)
    misses = -training.targets
    for step in range(descent.steps):
        checkpoint()
        solution -= 2 * rate * (design.T @ (shares[:, None] * misses) + decay * solution)
        misses = design @ solution - training.targets
        curves[0, step] = shares @ misses**2
        if len(new_design):
            curves[1, step] = ((new_design @ solution - held_out[1]) ** 2).mean(axis=0)
    weights, coefficients = np.vsplit(solution, [len(costs)])
    return Network(layer, directions @ weights, coefficients, smoothing), curves
