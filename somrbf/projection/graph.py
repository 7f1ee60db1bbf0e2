"""The graph that joins each row to its neighbours along the manifold."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from somrbf.arrays import Floats, Integers
from somrbf.projection.rows import NearestPoints

_MIN_SHARED = 0.3


def neighbour_graph(rows: Floats, neighbours: int) -> csr_array:
    """A connected, symmetric graph of the distances between distinct rows.

    A single edge across a fold would ruin every path near it. The ends of such an edge have few neighbours
    in common, so those edges are left out, except where the shortest spanning tree needs them.
    """
    count = min(neighbours + 1, len(rows))
    distances, near = NearestPoints(rows)(rows, count)
    first = np.repeat(np.arange(len(rows)), count)
    shared = (near[near][..., None] == near[:, None, None]).sum(axis=(2, 3)).ravel()
    trusted = shared > _MIN_SHARED * count
    graph = _edges(rows, first[trusted], near.ravel()[trusted], distances.ravel()[trusted])
    graph = graph.maximum(minimum_spanning_tree(_edges(rows, first, near.ravel(), distances.ravel())))
    while (parts := connected_components(graph, directed=False))[0] > 1:
        graph = graph.maximum(_bridges(rows, parts[1]))
    return graph.maximum(graph.T)


def _bridges(rows: Floats, labels: Integers) -> csr_array:
    """The shortest edge out of each part of the graph."""
    bridges = []
    for label in range(labels.max() + 1):
        inside, outside = np.flatnonzero(labels == label), np.flatnonzero(labels != label)
        distances, near = NearestPoints(rows[outside])(rows[inside], 1)
        best = distances.argmin()
        bridges.append((inside[best], outside[near[best, 0]], distances[best, 0]))
    return _edges(rows, *map(np.array, zip(*bridges, strict=True)))


def _edges(rows: Floats, first: Integers, second: Integers, lengths: Floats) -> csr_array:
    # A length of zero would read as no edge.
    ends = (first.astype(np.int32), second.astype(np.int32))
    return csr_array((np.maximum(lengths, np.finfo(float).tiny), ends), shape=(len(rows), len(rows)))
