"""Weights when every row is a centre: (K + λ W⁻¹) w + P d = y, Pᵀ w = 0."""

import numpy as np
from scipy.linalg import blas, lapack

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.core.memory import require_memory, reserve_memory
from somrbf.core.threads import single_thread
from somrbf.core.training_set import TrainingSet
from somrbf.network.network import Layer, Network
from somrbf.network.polynomial import orthonormalise

# Smoothing to add, per row and in units of K, when rounding has left the matrix indefinite.
_JITTERS = (0.0, 1e-15, 1e-13)
# A solution may miss its own equations by these shares of the target, and of what smoothing leaves unfitted.
_MISS_OF_TARGET, _MISS_OF_SLACK = 1e-4, 1e-2
# In the units of the jitters. With this much, the condition number needs no checking.
_SAFE_SMOOTHING = 1e-8


def require_kernel_memory(rows: int, instead: str) -> None:
    require_memory(8.0 * rows**2, f"A network with all {rows:,} rows as centres", instead)


def deflated_kernel(
    layer: Layer, rows: Floats, roots: Floats, polynomials: Floats, sign: int
) -> tuple[Floats, Floats, float]:
    """√W K √W with the polynomials Q projected out, and given an eigenvalue of the asked sign instead.

    On the rest of the space every basis is positive definite, so one Cholesky factorisation serves them all.
    Returns the lower triangle, √W K √W Q, and the size of K's entries.
    """
    matrix = layer.neurons.activations(rows)
    if (roots != 1).any():
        matrix *= roots
        matrix *= roots[:, None]
    size = float(max(np.abs(matrix.diagonal()).max(), np.abs(matrix[0]).max())) or 1.0
    # numpy's BLAS threads would go on spinning, on the cores that scipy's are about to need.
    with single_thread():
        along = matrix @ polynomials
    lower = matrix.T
    if terms := polynomials.shape[1]:
        half = along - polynomials @ (polynomials.T @ along + sign * size * np.eye(terms)) / 2
        lower = blas.dsyr2k(-1.0, polynomials, half, beta=1.0, c=lower, lower=True, overwrite_c=True)
    return lower, along, size


def interpolate(layer: Layer, training: TrainingSet, smoothing: float) -> Network:
    with reserve_memory(8.0 * len(training) ** 2):
        return _interpolate(layer, training, smoothing)


def _interpolate(layer: Layer, training: TrainingSet, smoothing: float) -> Network:
    roots = np.sqrt(training.weights) if smoothing else np.ones(len(training))
    polynomials, to_terms = orthonormalise(layer.terms(training.rows) * roots[:, None])
    targets = training.targets * roots[:, None]
    trend = polynomials.T @ targets
    for jitter in _JITTERS:
        lower, along, size = deflated_kernel(layer, training.rows, roots, polynomials, sign=1)
        lower[np.diag_indices_from(lower)] += smoothing + jitter * len(training) * size
        lower, failed = lapack.dpotrf(lower, lower=True, overwrite_a=True, clean=False)
        if not failed:
            weights, _ = lapack.dpotrs(lower, targets - polynomials @ trend, lower=True)
            weights -= polynomials @ (polynomials.T @ weights)
            coefficients = to_terms @ (trend - along.T @ weights)
            network = Network(layer, weights * roots[:, None], coefficients, smoothing)
            if smoothing > _SAFE_SMOOTHING * len(training) * size or _solves(network, training):
                return network
        del lower
    raise InputError(
        f"The system is too ill-conditioned to solve with smoothing={smoothing:g}: rows are too close "
        'together for this kernel and width. Use smoothing="auto", or a smaller width.'
    )


def _solves(network: Network, training: TrainingSet) -> bool:
    slack = network.smoothing * network.weights / training.weights[:, None]
    miss = np.abs(network.predict(training.rows) + slack - training.targets).max(axis=0)
    allowed = _MISS_OF_TARGET * np.abs(training.targets) + _MISS_OF_SLACK * np.abs(slack)
    return bool((miss <= allowed.max(axis=0)).all())
