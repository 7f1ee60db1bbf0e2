"""The lattice's shape and its first prototypes, from an embedding of the rows."""

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.projection.embeddings import principal_plane
from somrbf.projection.lattice import Lattice
from somrbf.projection.nearest import NearestPoints

_ROWS_PER_PROTOTYPE = 4


def proportional_shape(extents: Floats, nodes: int) -> tuple[int, ...]:
    """A lattice of about `nodes` nodes with sides in the proportions of `extents`, the longest first."""
    lengths = np.sort(np.maximum(extents / (extents.max() or 1), 1e-6))
    sides, left = [], float(nodes)
    # Short sides first, since they suffer most from rounding; the others make up for it.
    for axis, length in enumerate(lengths):
        rest = lengths[axis:]
        side = length / np.exp(np.log(rest).mean()) * left ** (1 / len(rest))
        sides.append(max(round(side), 2 if left >= 2 ** len(rest) else 1))
        left /= sides[-1]
    return tuple(sorted(sides, reverse=True))


def extent(embedded: Floats) -> Floats:
    """The lowest and the highest value of each coordinate, leaving out stray rows."""
    return np.quantile(embedded, [0.002, 0.998], axis=0)


def spread_lattice(shape: tuple[int, ...], embedded: Floats) -> Floats:
    """Each node's place when the lattice is stretched over the embedding, long sides along long axes."""
    low, high = extent(embedded)
    unit = (Lattice(shape).positions + 0.5) / shape
    return low + unit[:, np.argsort(-np.array(shape), kind="stable")] * (high - low)


def spread_on_plane(shape: tuple[int, ...], rows: Floats, random: np.random.RandomState) -> Floats:
    plane = principal_plane(rows, len(shape), random)
    return plane.points_at(spread_lattice(shape, plane.place(rows))).astype(rows.dtype)


def prototypes_at(places: Floats, embedded: Floats, rows: Floats) -> Floats:
    """For each place in the embedding, a blend of the rows that lie nearest to it."""
    distances, near = NearestPoints(embedded)(places, min(_ROWS_PER_PROTOTYPE, len(rows)))
    weights = 1 / (distances / (distances.max() or 1) + 1e-9)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.sum(
        [weight[:, None] * rows[row] for weight, row in zip(weights.T, near.T, strict=True)], axis=0
    )
