"""Centres from a support vector regression, pruned by sensitivity."""

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular

from somrbf.core.arrays import Floats, Integers
from somrbf.core.training_set import TrainingSet
from somrbf.network.basis import Basis
from somrbf.network.neurons import Neurons

# C and ε, in standard deviations of the target.
_COST, _TUBE = 3.0, 0.1
_SPANNED_TO = 1e-11


def support_vectors(training: TrainingSet, width: float, count: int, constant_term: bool) -> list[Integers]:
    """For each target, the rows of at most `count` support vectors."""
    from sklearn.svm import SVR

    rows, weights = training.rows, training.weights
    kernel = Neurons(Basis("gaussian"), rows, np.full(len(rows), width)).activations(rows)
    design, targets = kernel, training.targets
    departures = targets - training.target_offsets()
    if constant_term:
        design, targets = kernel - weights @ kernel / weights.sum(), departures
    design = design * np.sqrt(weights)[:, None]
    gram = design.T @ design
    chosen: list[Integers] = []
    for target, departure in zip(targets.T, departures.T, strict=True):
        size = np.abs(departure).max()
        if size == 0:
            chosen.append(np.empty(0, np.intp))
            continue
        spread = size * np.sqrt(np.average((departure / size) ** 2, weights=weights))
        regression = SVR(kernel="precomputed", C=_COST, epsilon=_TUBE, tol=_TUBE / 10)
        vectors = regression.fit(kernel, departure / spread, weights / weights.mean()).support_
        moments = design.T @ (target / spread * np.sqrt(weights))
        chosen.append(vectors[prune(gram[np.ix_(vectors, vectors)], moments[vectors], count)])
    return chosen


def prune(gram: Floats, moments: Floats, count: int) -> Integers:
    """Drop, one at a time, the column whose removal raises the refitted squared error least.

    The columns Φ are given as ΦᵀΦ and Φᵀy. Those that the rest already span cost nothing, and go first.
    """
    if len(gram) <= count:
        return np.arange(len(gram))
    factor, pivots, rank, _ = lapack.dpstrf(gram, tol=_SPANNED_TO * gram.diagonal().max(), lower=True)
    if rank <= count:
        return pivots[:count] - 1
    kept = pivots[:rank] - 1
    # Invariant: the duals' dot products are (ΦᵀΦ)⁻¹ for the kept columns, and their products with `fitted`
    # are the weights. Dropping column j then raises the error by w_j² / ‖dual_j‖².
    duals = np.asfortranarray(solve_triangular(factor[:rank, :rank], np.eye(rank), lower=True))
    fitted = duals @ moments[kept]
    while len(kept) > count:
        norms = np.einsum("ij,ij->j", duals, duals)
        weakest = np.argmin((fitted @ duals) ** 2 / norms)
        dual = duals[:, weakest] / np.sqrt(norms[weakest])
        kept[weakest], duals[:, weakest] = kept[-1], duals[:, -1]
        kept, duals = kept[:-1], duals[:, :-1]
        duals = blas.dger(-1.0, dual, dual @ duals, a=duals, overwrite_a=True)
    return kept
