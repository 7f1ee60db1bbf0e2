"""The polynomial term p(x), which smoothing leaves alone."""

import math
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from somrbf.core.arrays import Floats, Integers

_RANK_TOLERANCE = 1e-10


def term_count(columns: int, degree: int) -> int:
    return math.comb(columns + degree, degree) if degree >= 0 else 0


@cache
def monomial_factors(columns: int, degree: int) -> Integers:
    """Each monomial as `degree` factors, numbered from 1; factor 0 is the number one."""
    terms = list(combinations_with_replacement(range(columns + 1), degree)) if degree >= 0 else []
    return np.array(terms, np.intp).reshape(len(terms), max(degree, 0))


def _with_ones(rows: Floats) -> Floats:
    return np.column_stack([np.ones(len(rows)), rows])


def monomials(rows: Floats, degree: int) -> Floats:
    """The matrix P, as (rows, terms). The constant comes first."""
    if degree <= 0:
        return np.ones((len(rows), degree + 1))
    return _with_ones(rows)[:, monomial_factors(rows.shape[1], degree)].prod(axis=2)


def polynomial_gradient(rows: Floats, degree: int, coefficients: Floats) -> Floats:
    """The slopes of p, as (rows, columns, targets)."""
    padded = _with_ones(rows)
    slopes = np.zeros((*padded.shape, coefficients.shape[1]))
    for factors, coefficient in zip(monomial_factors(rows.shape[1], degree), coefficients, strict=True):
        for place, factor in enumerate(factors):
            slopes[:, factor] += np.outer(padded[:, np.delete(factors, place)].prod(axis=1), coefficient)
    return slopes[:, 1:]


def orthonormalise(terms: Floats) -> tuple[Floats, Floats]:
    """An orthonormal basis Q of the columns, and R with `terms @ R = Q`. Dependent columns add nothing."""
    norms = np.linalg.norm(terms, axis=0)
    norms[norms == 0] = 1
    left, singular, right = np.linalg.svd(terms / norms, full_matrices=False)
    kept = singular > _RANK_TOLERANCE
    return left[:, kept], right[kept].T / singular[kept] / norms[:, None]
