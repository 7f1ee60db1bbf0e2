"""Held-out errors in closed form, from a Cholesky factor."""

import numpy as np

from somrbf.auto import cholesky
from somrbf.core.arrays import Floats, Integers


def held_out(factor: Floats, weights: Floats, groups: Integers | None) -> tuple[Floats, Floats]:
    """Each row's error and variance when it, or its group, is left out. Overwrites the factor.

    With C the inverse covariance, a set g has the errors C_gg⁻¹ weights_g. The last rows' block of C depends
    only on their block of the factor, so that block alone will do for them.
    """
    whitening = cholesky.invert(factor)
    variances = 1 / np.einsum("ij,ij->j", whitening, whitening)
    errors = (weights.T * variances).T
    if groups is not None:
        for group in np.flatnonzero(np.bincount(groups) > 1):
            siblings = np.flatnonzero(groups == group)
            root = np.linalg.inv(np.linalg.qr(whitening[:, siblings], mode="r"))
            errors[siblings], variances[siblings] = root @ (root.T @ weights[siblings]), (root**2).sum(axis=1)
    return errors, variances
