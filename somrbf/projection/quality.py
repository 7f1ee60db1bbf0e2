"""How faithfully a projection keeps the rows apart and their neighbourhoods together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils import check_random_state

from somrbf.core.arrays import Floats, Integers
from somrbf.core.errors import InputError, check_number
from somrbf.core.threads import row_chunks
from somrbf.projection.nearest import NearestPoints
from somrbf.projection.rows import distinct, has_gaps, subsample, validate_rows
from somrbf.projection.som import SOM

_NEIGHBOURS = 10
_PROBES = 500


@dataclass(frozen=True)
class MapQuality:
    """Each measure but `quantisation_error` runs from 0 to 1. The last two are None without a lattice.

    Attributes
    ----------
    injectivity : float
        Distinct positions per distinct row. A SOM is judged by its winners, even if it interpolates.
    distance_preservation : float
        How near to proportional the distances from a row to its ten neighbours are, in the map and in the
        data: the mean squared cosine between the two lists.
    trustworthiness : float
        Venna and Kaski's measure: 1 if each row's ten neighbours in the map are its neighbours in the data.
    quantisation_error : float or None
        The mean distance from a row to its winner's prototype.
    topographic_error : float or None
        The share of rows whose two nearest nodes are not adjacent; diagonal neighbours are adjacent.
    """

    injectivity: float
    distance_preservation: float
    trustworthiness: float
    quantisation_error: float | None = None
    topographic_error: float | None = None


def map_quality(X: Any, projection: Any, *, max_rows: int = 5000, random_state: Any = 0) -> MapQuality:
    """Judge a fitted projection on the distinct rows of X.

    Parameters
    ----------
    X : array-like of shape (rows, columns)
    projection : fitted transformer
    max_rows : int
        A larger table is judged by a uniform subsample.
    random_state : int, RandomState or None
        Seeds the subsample, and the choice of the rows whose neighbourhoods are measured.

    Returns
    -------
    MapQuality

    Examples
    --------
    >>> line = np.geomspace(1, 2, 50)[:, None] * [1, 2]
    >>> quality = map_quality(line, SOM(shape=(500,), random_state=0).fit(line))
    >>> quality.injectivity, quality.trustworthiness > 0.99
    (1.0, True)
    """
    check_number("max_rows", max_rows, at_least=3, whole=True)
    random = check_random_state(random_state)
    rows = subsample(validate_rows(X, gaps=isinstance(projection, SOM)), max_rows, random)
    rows = distinct(projection.nodes_.completed(rows) if has_gaps(rows) else rows)
    if len(rows) < 3:
        raise InputError(f"Map quality needs 3 distinct rows, but there are only {len(rows)}.")
    named = rows  # a projection that was fitted to a data frame wants one
    if hasattr(projection, "feature_names_in_") and hasattr(X, "columns"):
        named = type(X)(dict(zip(X.columns, rows.T, strict=True)))
    positions = np.asarray(projection.transform(named), dtype=np.float64)
    if getattr(projection, "toroidal", False):
        positions = projection.nodes_.lattice.embedded[projection.winners(named)]
    probes = np.sort(random.permutation(len(rows))[:_PROBES])
    preservation, trust = _neighbourhood_measures(rows, positions, probes)
    if not isinstance(projection, SOM):
        return MapQuality(len(distinct(positions)) / len(rows), preservation, trust)
    nodes = projection.nodes_
    distances, near = NearestPoints(nodes.surface.points)(rows, min(2, len(nodes.prototypes)))
    apart = ~nodes.lattice.touch(near[:, 0], near[:, -1])
    injectivity = len(np.unique(projection.winners(named))) / len(rows)
    return MapQuality(injectivity, preservation, trust, float(distances[:, 0].mean()), float(apart.mean()))


def _neighbourhood_measures(rows: Floats, positions: Floats, probes: Integers) -> tuple[float, float]:
    count = min(_NEIGHBOURS, (len(rows) - 1) // 2)
    cosines, excess = [], 0
    for chunk in row_chunks(len(probes), count * len(rows)):
        own = probes[chunk]
        in_data, in_map = cdist(rows[own], rows), cdist(positions[own], positions)
        itself = np.arange(len(own)), own
        in_data[itself] = in_map[itself] = np.inf
        near = np.argpartition(in_data, count - 1)[:, :count]
        a, b = (np.take_along_axis(distances, near, 1) for distances in (in_data, in_map))
        lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
        cosines.append(np.sum(a * b, axis=1) / np.maximum(lengths, np.finfo(float).tiny))
        near_in_map = np.argpartition(in_map, count - 1)[:, :count]
        shown = np.take_along_axis(in_data, near_in_map, 1)
        ranks = 1 + np.sum(in_data[:, None] < shown[:, :, None], axis=2)
        excess += np.maximum(ranks - count, 0).sum()
    worst = len(probes) * count * (2 * len(rows) - 3 * count - 1) / 2
    return float(np.mean(np.concatenate(cosines) ** 2)), float(1 - excess / worst)
