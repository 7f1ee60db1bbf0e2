"""How many dimensions the rows of a table really have."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist
from sklearn.utils import check_random_state

from somrbf.core.arrays import Floats
from somrbf.core.errors import check_choice, check_number
from somrbf.core.threads import single_thread
from somrbf.projection.nearest import NearestPoints
from somrbf.projection.rows import distinct, subsample, validate_rows

# A lattice of 10,000 nodes has only six to a side in five dimensions.
MAX_DEFAULT_DIMENSIONS = 5
_NEIGHBOURS = 10
_EXPLAINED_SHARE = 0.95
_PROBES = 1000
_PATCHES = 48
_PATCH_SIZES = (32, 64, 128, 256, 512, 1024)
_TANGENT_SHARE = 0.2
_ROWS_PER_AXIS = 6
_ROWS_PER_BOX = 10
# Near twins show as a higher estimate once the nearest few neighbours are left out.
_TWINS = 5
_TWIN_EFFECT = 1.15


def intrinsic_dimension(
    X: ArrayLike, method: str = "auto", *, max_rows: int | None = 5000, random_state: Any = 0
) -> float:
    """Estimate the dimension of the surface near which the rows lie. Repeated rows count once.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Distances are Euclidean, so columns should be in comparable units.
    method : {"auto", "mle", "twonn", "correlation", "box_counting", "pca", "mds"}
        "auto" is "mle", corrected where the rows show noise or come in near twins. "pca" and "mds"
        measure the flat subspace that holds the rows, so they overestimate a curved surface.
    max_rows : int or None
        A larger table is judged by a uniform subsample. No method builds a rows × rows matrix.
    random_state : int, RandomState or None
        Seeds the subsample.

    Returns
    -------
    float
        At most the number of columns, and seldom a whole number.

    Examples
    --------
    >>> turn = np.random.default_rng(0).uniform(0, 20, 500)
    >>> round(intrinsic_dimension(np.c_[np.cos(turn), np.sin(turn), turn]))
    1
    """
    check_choice("method", method, METHODS)
    if max_rows is not None:
        check_number("max_rows", max_rows, at_least=3, whole=True)
    random = check_random_state(random_state)
    rows = distinct(subsample(validate_rows(X), max_rows, random))
    rows = rows[:, np.ptp(rows, axis=0) > 0]
    if len(rows) < 3:
        return len(rows) - 1.0
    rows = (random.permutation(rows) - rows[0]) / np.ptp(rows, axis=0).max()
    return float(min(METHODS[method](rows), rows.shape[1], len(rows) - 1))


def choose_dimensions(rows: Floats, n_dimensions: int | None) -> int:
    """The dimension that a projection was asked for, or else the rows' own, within practical bounds."""
    if n_dimensions is None:
        return min(max(round(intrinsic_dimension(rows)), 1), MAX_DEFAULT_DIMENSIONS)
    check_number("n_dimensions", n_dimensions, at_least=1, whole=True)
    return int(n_dimensions)


# Each method gets distinct rows in a random order, so that its first rows are a uniform sample.


def _log_distances(probes: Floats, rows: Floats, count: int) -> Floats:
    distances = NearestPoints(rows)(probes, min(count + 1, len(rows)))[0][:, 1:]
    return np.log(np.maximum(distances, np.finfo(float).tiny))


def _likeliest(logs: Floats, skipped: int = 0) -> float:
    """Each gap ln(r_{j+1} / r_j) is exponential with rate j d. This is the likeliest d, pooled over rows."""
    scaled_gaps = np.diff(logs) * np.arange(1, logs.shape[1])
    return 1 / max(float(scaled_gaps[:, skipped:].mean()), np.finfo(float).eps)


def _maximum_likelihood(rows: Floats) -> float:
    """Levina and Bickel's estimator."""
    return _likeliest(_log_distances(rows, rows, _NEIGHBOURS))


def _two_nearest(rows: Floats) -> float:
    """Facco's TwoNN: the ratio μ of the two nearest distances has −ln(1 − F(μ)) = d ln μ."""
    logs = np.sort(np.diff(_log_distances(rows, rows, 2))[:, 0])[: round(0.9 * len(rows))]
    return _slope_through_zero(logs, -np.log1p(-np.arange(len(logs)) / len(rows)))


def _slope_through_zero(x: Floats, y: Floats) -> float:
    return float(np.sum(x * y) / np.sum(x * x)) if x.any() else np.inf


def _correlation(rows: Floats) -> float:
    """Grassberger and Procaccia: the number of pairs within r grows as r^d. Taken over the nearest pairs."""
    logs = _log_distances(rows, rows, 2 * _NEIGHBOURS)
    # Up to this radius, nearly every row has all of its pairs listed.
    near = np.sort(logs[logs <= np.quantile(logs[:, -1], 0.05)])
    first = len(near) // 8
    counts = np.log(np.arange(first + 1, len(near) + 1) / len(near))
    return _slope_through_zero(near[first:] - near[-1], counts)


def _box_counting(rows: Floats) -> float:
    """The number of occupied boxes grows as side^−d, while the boxes are still well filled."""
    # Along the principal axes, less the faint ones, whose noise would cut every box in two.
    with single_thread():
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(rows.T)))
        turned = rows @ axes[:, variances > 0.01 * variances[-1]]
    unit = (turned - turned.min(axis=0)) / np.ptp(turned, axis=0).max() * (1 - 1e-9)
    sizes = []
    for cuts in np.unique(np.geomspace(1, 2**20, 41).round()):
        sizes.append((cuts, len(distinct(np.floor(unit * cuts)))))
        if sizes[-1][1] * _ROWS_PER_BOX > len(rows) and len(sizes) > 1:
            break
    log_cuts, log_boxes = np.log(sizes[-4:]).T
    return float(np.polyfit(log_cuts, log_boxes, 1)[0])


def _variances(rows: Floats) -> Floats:
    """The shares of the variance along the principal axes, largest first."""
    centred = rows - rows.mean(axis=0)
    with single_thread():
        variances = np.linalg.eigvalsh(
            centred @ centred.T if len(rows) < rows.shape[1] else centred.T @ centred
        )
    return np.maximum(variances[::-1], 0) / max(variances.sum(), np.finfo(float).tiny)


def _principal_components(rows: Floats) -> float:
    """The fewest principal axes that explain 95% of the variance."""
    return 1.0 + np.sum(np.cumsum(_variances(rows)) < _EXPLAINED_SHARE)


def _scaling(rows: Floats) -> float:
    """The fewest dimensions in which classical scaling has a Kruskal stress under 5%."""
    sample = rows[:_PROBES] - rows[:_PROBES].mean(axis=0)
    with single_thread():
        directions, lengths, _ = np.linalg.svd(sample, full_matrices=False)
    distances, squares = pdist(sample), 0.0
    for dimension, coordinate in enumerate((directions * lengths).T, 1):
        squares = squares + pdist(coordinate[:, None], "sqeuclidean")
        if np.linalg.norm(np.sqrt(squares) - distances) < (1 - _EXPLAINED_SHARE) * np.linalg.norm(distances):
            return dimension
    return len(lengths)


def _automatic(rows: Floats) -> float:
    """The likelihood's estimate, guarded against near twins, which lower it, and noise, which raises it."""
    logs = _log_distances(rows[:_PROBES], rows, 2 * _NEIGHBOURS)
    estimate = _likeliest(logs[:, :_NEIGHBOURS])
    if len(rows) > 5 * _NEIGHBOURS and (further := _likeliest(logs, _TWINS)) > _TWIN_EFFECT * estimate:
        return min(further, _axes_above_noise(rows, _PATCH_SIZES[2:]))
    return min(estimate, _axes_above_noise(rows, _PATCH_SIZES))


def _axes_above_noise(rows: Floats, patch_sizes: tuple[int, ...]) -> float:
    """Widen patches of neighbours until their count of strong axes settles.

    If the variance that those axes leave is spread over many others, it is noise. If a few hold it, they may
    be thin directions of the surface, and the count bounds nothing.
    """
    sizes = [size for size in patch_sizes if size <= len(rows) // 2]
    patches = NearestPoints(rows)(rows[:_PATCHES], max(sizes, default=1))[1]
    spectra = (np.mean([_variances(rows[patch[:size]]) for patch in patches], axis=0) for size in sizes)
    for size, (narrow, wide) in zip(sizes, pairwise(spectra), strict=False):
        axes, later = (int(np.sum(shares > _TANGENT_SHARE * shares[0])) for shares in (narrow, wide))
        if axes <= later and _ROWS_PER_AXIS * axes <= size:
            rest = narrow[axes:]
            return axes if rest.sum() > 2 * rest.max(initial=0) else np.inf
    return np.inf


METHODS: dict[str, Callable[[Floats], float]] = {
    "auto": _automatic,
    "mle": _maximum_likelihood,
    "twonn": _two_nearest,
    "correlation": _correlation,
    "box_counting": _box_counting,
    "pca": _principal_components,
    "mds": _scaling,
}
