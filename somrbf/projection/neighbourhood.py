"""Which nodes follow a winner, and how strongly."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from somrbf.core.arrays import Floats
from somrbf.core.compiled.elementary import exp_of_negative
from somrbf.core.compiled.jit import inline
from somrbf.core.compiled.simd import Vector, filled, keep, minimum
from somrbf.projection.lattice import Lattice
from somrbf.projection.tiles import Tiles, box_distances, point_distances, tile_nodes, to_tiles

NEIGHBOURHOODS = ("bubble", "gaussian")
# A Gaussian with σ = ρ/2 spreads as widely as the disc of radius ρ. It is cut off at 3σ.
_SIGMAS_PER_RADIUS = 2
_SIGMAS_IN_REACH = 3


class Neighbourhood(NamedTuple):
    """Nodes at squared lattice distance d² ≤ `reach` follow with weight exp(−`falloff` d²)."""

    reach: float
    falloff: float


def neighbourhood_of(kind: str, radius: float, lattice: Lattice) -> Neighbourhood:
    """The nodes nearer to the winner than `radius`, or the Gaussian of the same spread."""
    sigma = radius / _SIGMAS_PER_RADIUS
    limit = min(radius if kind == "bubble" else _SIGMAS_IN_REACH * sigma, math.hypot(*lattice.shape))
    if limit <= 1:
        return Neighbourhood(0.0, 0.0)
    falloff = 0.0 if kind == "bubble" else 0.5 / sigma / sigma
    if lattice.toroidal or lattice.is_hexagonal:
        # Rounding must not decide about a node that lies just at the limit.
        return Neighbourhood(limit**2 * (1 - 1e-4), falloff)
    # Squared lattice distances are whole numbers: take the last one whose root is below the limit.
    reach = math.ceil(limit**2)
    while math.sqrt(reach) >= limit:
        reach -= 1
    return Neighbourhood(float(reach), falloff)


def lattice_tiles(lattice: Lattice, dtype: DTypeLike) -> Tiles:
    return to_tiles(lattice.embedded.astype(dtype), tile_nodes(lattice.shape))


@inline
def tiles_in_reach(position: Floats, lattice: Tiles, block: int, neighbourhood: Neighbourhood) -> int:
    """A mask of the tiles in a block that hold a neighbour of the position."""
    return box_distances(position, lattice, block) <= neighbourhood.reach


@inline
def influence(position: Floats, lattice: Tiles, tile: int, neighbourhood: Neighbourhood) -> Vector:
    """The weight with which each node of a tile follows a winner at the position."""
    squares = point_distances(position, lattice, tile, np.inf)
    near = squares <= neighbourhood.reach
    if neighbourhood.falloff == 0:
        return keep(near, filled(squares, 1))
    return keep(near, exp_of_negative(minimum(squares, neighbourhood.reach) * -neighbourhood.falloff))
