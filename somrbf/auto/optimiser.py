"""Maximise the likelihood by damped Newton steps, under priors whose strength is learned on the way."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from somrbf.auto.likelihood import Likelihood
from somrbf.core.arrays import Floats

# A prior's first spread counts as this many well-determined parameters when it is estimated again.
_TRUST_IN_SPREAD = 2.0
_FARTHEST = 40.0
_SECANTS = 3
# Priors count for more than a Gaussian likelihood would have it, since real errors have heavier tails.
_CAUTION = 2.0


@dataclass(frozen=True)
class Prior:
    """A field may move from its start along the columns of `directions`, by normal amounts."""

    name: str
    directions: Floats
    spread: float
    stride: float  # About the longest step.
    adapts: bool = False


@dataclass(frozen=True)
class Optimum:
    values: dict[str, Floats]
    likelihood: Likelihood
    effective_parameters: float  # The effective number of parameters that the rows decided.
    evidence: float  # Laplace's approximation to the likelihood's integral over the priors.


def maximise_likelihood(
    evaluate: Callable[[dict[str, Floats]], Likelihood],
    start: dict[str, Floats],
    priors: list[Prior],
    steps: int,
    tolerance: float,
) -> Optimum:
    """`start` holds the fields that are free, in the order of the likelihood's derivatives."""
    priors = [prior for prior in priors if prior.directions.size]
    ends = np.cumsum([len(value) for value in start.values()])
    owners = np.repeat(np.arange(len(priors)), [prior.directions.shape[1] for prior in priors])
    directions = np.zeros((ends[-1], len(owners)))
    for index, prior in enumerate(priors):
        end = ends[list(start).index(prior.name)]
        directions[end - len(prior.directions) : end, owners == index] = prior.directions
    first, strides, adapts = np.array([(each.spread**2, each.stride, each.adapts) for each in priors]).T
    origin, strides, variances = np.concatenate(list(start.values())), strides[owners], first

    def values_at(place: Floats) -> dict[str, Floats]:
        moved = origin + (directions @ place).clip(-_FARTHEST, _FARTHEST)
        return dict(zip(start, np.split(moved, ends[:-1]), strict=True))

    place, here, damping, slow = np.zeros(len(owners)), evaluate(start), 1.0, 0
    information = directions.T @ here.information @ directions
    secants: deque[tuple[Floats, Floats]] = deque(maxlen=_SECANTS)
    for _ in range(steps):
        precisions = _CAUTION / variances[owners]
        slope = here.gradient @ directions - precisions * place
        curvature = _corrected(information + np.diag(precisions), precisions, secants)
        # Damping by the slope itself keeps each step near its stride, and fades at the optimum.
        root = _inverse_root(curvature, damping * (np.abs(slope) / strides + 1 / strides**2))
        step = (root @ slope @ root).clip(-2 * strides, 2 * strides)
        expected = step @ slope - step @ curvature @ step / 2
        there = evaluate(values_at(place + step))
        gain = there.value - here.value - precisions @ (step * (place + step / 2))
        secants.append((step, (here.gradient - there.gradient) @ directions))
        if not gain > 0:
            damping = max(3 * damping, 0.25)
            continue
        damping *= 0.4 if gain > 0.6 * expected else 1.0 if gain > 0.25 * expected else 2.0
        # MacKay's rule: a prior's variance is the sum of squares over the number of parameters decided.
        decided = np.bincount(owners, np.einsum("ij,ij->j", root @ information, root)).clip(0)
        place, here = place + step, there
        squares = np.bincount(owners, place**2) + _TRUST_IN_SPREAD * first
        variances = np.where(adapts, squares / (decided + _TRUST_IN_SPREAD), first)
        information = directions.T @ here.information @ directions
        if (slow := slow + 1 if gain < tolerance else 0) == 2:
            break
    root = _inverse_root(information, _CAUTION / variances[owners])
    precisions = _CAUTION / variances[owners]
    shrinkage = np.log(np.abs(root.diagonal()) * np.sqrt(precisions)).sum()
    evidence = float(here.value - precisions @ place**2 / 2 + shrinkage)
    return Optimum(values_at(place), here, float(np.vdot(root @ information, root)), evidence)


def _inverse_root(matrix: Floats, diagonal: Floats) -> Floats:
    """R with RᵀR = (matrix + diagonal)⁻¹. Where rounding has spoilt the matrix, only its diagonal counts."""
    factor, failed = lapack.dpotrf(matrix + np.diag(diagonal + 1e-10 * matrix.diagonal()), lower=True)
    if failed:
        return np.diag((np.abs(matrix.diagonal()) + diagonal) ** -0.5)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def _corrected(curvature: Floats, precisions: Floats, secants: Iterable[tuple[Floats, Floats]]) -> Floats:
    """BFGS updates by the latest steps. The average information alone zigzags along curved ridges."""
    for step, fall in secants:
        observed, assumed = fall + precisions * step, curvature @ step
        if step @ observed > step @ assumed > 0:
            curvature += np.outer(observed, observed / (step @ observed)) - np.outer(
                assumed, assumed / (step @ assumed)
            )
    return curvature
