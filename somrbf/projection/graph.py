"""The graph that joins each row to its neighbours along the manifold."""

import numpy as np
from scipy.sparse import csr_array, eye_array, triu
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from somrbf.core.arrays import Floats, Integers
from somrbf.core.threads import row_chunks
from somrbf.projection.nearest import NearestPoints

_MIN_SHARED = 0.3
_MOMENTUM = 0.85
_RELAXATION_STEPS = 50


def neighbour_graph(rows: Floats, neighbours: int) -> csr_array:
    """A connected, symmetric graph of the distances between distinct rows.

    A single edge across a fold would ruin every path near it. So an edge is trusted only if each end counts
    the other as a neighbour and they have more in common, or if the shortest spanning tree needs it.
    """
    count = min(neighbours + 1, len(rows))
    distances, near = NearestPoints(rows)(rows, count)
    first = np.repeat(np.arange(len(rows)), count)
    shared = (near[near][..., None] == near[:, None, None]).sum(axis=(2, 3)).ravel()
    trusted = shared > _MIN_SHARED * count
    graph = _edges(rows, first[trusted], near.ravel()[trusted], distances.ravel()[trusted])
    graph = graph.minimum(graph.T).maximum(
        minimum_spanning_tree(_edges(rows, first, near.ravel(), distances.ravel()))
    )
    while True:
        parts, labels = connected_components(graph, directed=False)
        if parts == 1:
            return graph.maximum(graph.T)
        graph = graph.maximum(_bridges(rows, labels))


def with_second_neighbours(graph: csr_array, rows: Floats) -> csr_array:
    """Join rows that are two edges apart directly, so that paths zigzag less. This crosses no new fold."""
    links = graph.astype(bool)
    first, second = triu(links + links @ links, 1).nonzero()
    gaps = (rows[first[chunk]] - rows[second[chunk]] for chunk in row_chunks(len(first), rows.shape[1]))
    wider = _edges(rows, first, second, np.concatenate([np.linalg.norm(gap, axis=1) for gap in gaps]))
    return wider + wider.T


def relax(positions: Floats, graph: csr_array) -> Floats:
    """Pull on the positions, as springs would, until the graph's edges have about their lengths."""
    edges = triu(graph).tocoo()
    identity = eye_array(len(positions), format="csr")
    incidence = identity[edges.row] - identity[edges.col]
    ends, degrees = incidence.T, np.diff(graph.indptr)[:, None]
    velocity = np.zeros_like(positions)
    for _ in range(_RELAXATION_STEPS):
        gaps = incidence @ positions
        lengths = np.sqrt(np.einsum("ed,ed->e", gaps, gaps))
        gaps *= np.divide(edges.data - lengths, lengths, out=lengths, where=lengths > 0)[:, None]
        velocity = _MOMENTUM * velocity + ends @ gaps / degrees
        positions = positions + velocity
    return positions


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
