"""Refining a width and a smoothing on all rows, with one Cholesky factorisation for each pair that is tried.

That costs a tenth of the decomposition that scores every smoothing at once.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.linalg import lapack

from somrbf.core.arrays import Floats
from somrbf.core.cancellation import checkpoint
from somrbf.core.threads import single_thread
from somrbf.core.training_set import TrainingSet
from somrbf.network.interpolation import deflated_kernel
from somrbf.network.network import Layer
from somrbf.network.polynomial import orthonormalise

_LEAST_TESTED, _TESTED_SHARE = 1200, 0.5
_MOST_STEPS, _MOST_ROUNDS = 8, 4


def tested_last(training: TrainingSet) -> tuple[TrainingSet, TrainingSet]:
    """The rows in a new order, and the last of them, which are left out in turn and weigh as much as all.

    The outermost rows have the largest errors, so they are all among those.
    """
    count = min(len(training), max(_LEAST_TESTED, int(_TESTED_SHARE * len(training))))
    remoteness = ((training.rows - training.rows.mean(axis=0)) ** 2).sum(axis=1)
    inner, outer = np.split(np.argsort(remoteness, kind="stable"), [len(training) - count // 3])
    rows = training.subset(np.append(np.random.default_rng(0).permutation(inner), outer))
    tested, sampled = rows.subset(slice(-count, None)), count - len(outer)
    shares = np.append(np.full(sampled, len(inner) / sampled), np.ones(len(outer)))
    return rows, replace(tested, weights=tested.weights * shares)


@single_thread()
def last_errors(layer: Layer, training: TrainingSet, smoothing: float, count: int) -> Floats:
    """The leave-one-out errors of the last rows, which need only their corner of the factor inverted.

    They are infinite if the system cannot be solved. The layer's centres are the training rows.
    """
    checkpoint()
    roots = np.sqrt(training.weights)[:, None]
    polynomials, _ = orthonormalise(layer.terms(training.rows) * roots)
    lower, _, size = deflated_kernel(layer, training.rows, roots[:, 0], polynomials, sign=1)
    lower[np.diag_indices_from(lower)] += smoothing
    lower, failed = lapack.dpotrf(lower, lower=True, overwrite_a=True, clean=False)
    if failed:
        return np.full((count, training.targets.shape[1]), np.inf)
    targets = training.targets * roots
    weights = lapack.dpotrs(lower, targets - polynomials @ (polynomials.T @ targets), lower=True)[0]
    whitening = np.tril(lapack.dtrtri(lower[-count:, -count:], lower=True)[0])
    # The polynomials' stand-in eigenvalue is no part of the true inverse.
    diagonal = np.einsum("ij,ij->j", whitening, whitening) - (polynomials[-count:] ** 2).sum(axis=1) / (
        size + smoothing
    )
    return weights[-count:] / (np.maximum(diagonal, 1e-12 * diagonal.max())[:, None] * roots[-count:])


def downhill(error: Callable[[Floats], float], start: Floats, steps: list[Floats]) -> Floats:
    """Search along each of the steps in turn, until a round gains little."""
    place = start
    for _ in range(_MOST_ROUNDS):
        before = error(place)
        for step in steps:
            place = _along(error, place, step)
        if not error(place) < 0.9 * before:
            break
    return place


def _along(error: Callable[[Floats], float], start: Floats, step: Floats) -> Floats:
    """Whole steps while they gain, and then to the bottom of a parabola if that promises enough."""

    @cache
    def at(count: float) -> float:
        return float(np.log(error(start + count * step)))

    count, way = 0, 1 if at(1) < at(0) else -1
    while abs(count) < _MOST_STEPS and at(count + way) < at(count) - 2e-4:
        count += way
    with np.errstate(invalid="ignore"):
        slope, bend = (at(count + 1) - at(count - 1)) / 2, at(count + 1) + at(count - 1) - 2 * at(count)
    if 0 < bend < np.inf and slope**2 / (2 * bend) > 2e-3 and at(bottom := count - slope / bend) < at(count):
        return start + bottom * step
    return start + count * step
