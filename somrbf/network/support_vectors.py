"""Centres from a support vector regression, pruned by sensitivity."""

import numpy as np
from scipy.linalg import lapack

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.training_set import TrainingSet
from somrbf.network.basis import Basis
from somrbf.network.neurons import Neurons

# C and ε, in standard deviations of the target.
_COST, _TUBE = 3.0, 0.1
_SPANNED_TO = 1e-11
# The inverse is formed anew once this share of its columns has gone, or its diagonal has shrunk so far.
_SHARE_PER_ROUND, _MOST_CANCELLATION = 0.3, 1e4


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
    _, pivots, rank, _ = lapack.dpstrf(gram, tol=_SPANNED_TO * gram.diagonal().max(), lower=True)
    if rank <= count:
        return pivots[:count] - 1
    kept = pivots[:rank] - 1
    while len(kept) > count:
        most = min(len(kept) - count, max(count, int(_SHARE_PER_ROUND * len(kept))))
        kept = kept[_survivors(gram[np.ix_(kept, kept)], moments[kept], most)]
    return kept


def _survivors(gram: Floats, moments: Floats, most: int) -> Flags:
    """Drop up to `most` columns. Dropping column j raises the error by w_j² / H_jj, where H is (ΦᵀΦ)⁻¹.

    Invariant: H for the columns that are left is `inverse` − `updates`ᵀ `updates`. Only its diagonal and one
    row are needed at each step, so it is never formed.
    """
    # Pivoting has left the columns in an order in which they can be factorised.
    root = lapack.dtrtri(lapack.dpotrf(gram, lower=True)[0], lower=True)[0]
    inverse = root.T @ root
    weights, diagonal = root.T @ (root @ moments), inverse.diagonal().copy()
    least, left, updates = (
        diagonal / _MOST_CANCELLATION,
        np.ones(len(gram), bool),
        np.empty((most, len(gram))),
    )
    for step in range(most):
        weakest = np.argmin(np.where(left, weights**2 / diagonal, np.inf))
        row = inverse[weakest] - updates[:step, weakest] @ updates[:step]
        updates[step] = row / np.sqrt(diagonal[weakest])
        weights -= row * (weights[weakest] / diagonal[weakest])
        diagonal -= updates[step] ** 2
        left[weakest], diagonal[weakest] = False, np.inf
        if (diagonal < least).any():
            break
    return left
