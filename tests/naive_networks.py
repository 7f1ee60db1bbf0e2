"""Slow, obvious versions of the network kernels and of the Bayesian SOM."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import xlogy
from scipy.stats import multivariate_normal

BASES = {
    "gaussian": lambda r, s: np.exp(-(r**2) / (2 * s**2)),
    "multiquadric": lambda r, c: -np.sqrt(r**2 + c**2),
    "inverse_multiquadric": lambda r, c: 1 / np.sqrt(r**2 + c**2),
    "thin_plate": lambda r, _: xlogy(r**2, r),
    "linear": lambda r, _: -r,
    "cubic": lambda r, _: r**3,
    "quintic": lambda r, _: -(r**5),
    "l1_exponential": lambda r, s: np.exp(-r / s),
    "exponential": lambda r, s: np.exp(-r / s),
    "matern32": lambda r, s: (1 + 3**0.5 * r / s) * np.exp(-(3**0.5) * r / s),
    "matern52": lambda r, s: (1 + 5**0.5 * r / s + 5 * r**2 / (3 * s**2)) * np.exp(-(5**0.5) * r / s),
}


def activations(kernel, rows, centres, widths):
    return BASES[kernel](
        cdist(rows, centres, "cityblock" if kernel == "l1_exponential" else "euclidean"), widths
    )


def slopes(predict, rows, step=1e-5):
    shifts = step * np.eye(rows.shape[1])
    return np.stack(
        [(predict(rows + shift) - predict(rows - shift)) / (2 * step) for shift in shifts], axis=1
    )


def prune(design, target, count):
    def error(columns):
        return np.sum((design[:, columns] @ np.linalg.lstsq(design[:, columns], target)[0] - target) ** 2)

    kept = list(range(design.shape[1]))
    while len(kept) > count:
        kept.remove(min(kept, key=lambda dropped: error([column for column in kept if column != dropped])))
    return kept


def bayesian_som(rows, rates, neighbours, means, covariances, priors):
    means, covariances, priors = means.copy(), covariances.copy(), priors.copy()
    for z, rate in zip(rows, rates, strict=True):
        shares = priors * [multivariate_normal(m, c).pdf(z) for m, c in zip(means, covariances, strict=True)]
        shares /= shares.sum()
        for node in np.flatnonzero(neighbours[shares.argmax()]):
            gap = z - means[node]
            means[node] += rate * shares[node] * gap
            covariances[node] += rate * shares[node] * (np.outer(gap, gap) - covariances[node])
        priors += rate * (shares - priors)
    return means, covariances, priors
