"""The SOM's nodes, stored in tiles of 64 lattice neighbours, and the exact search for a winner.

Neighbours on the lattice have similar prototypes, so a tile fits in a small box in the data space, and a
search skips every tile whose box is further away than the best node so far. A row's gaps (NaN) are left out
of every distance, and a box bounds its tile in any set of columns.
"""

import math
from typing import NamedTuple

import numpy as np

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.compiled.jit import inline
from somrbf.core.compiled.simd import (
    WIDTH,
    Vector,
    aligned,
    filled,
    first_lane,
    highest,
    load,
    lowest,
    maximum,
    minimum,
    store,
    to_blocks,
)

NO_TILE = -1
_COLUMNS_BETWEEN_CHECKS = 16
_LEAST_FILL = 0.6


class Tiles(NamedTuple):
    """Points by tile. Invariant: the box from `low` to `high` contains the tile's points."""

    points: Floats  # (tiles, columns, lanes)
    low: Floats  # (blocks of tiles, columns, lanes): a lane to a tile
    high: Floats
    nodes: Integers  # (tiles, lanes): the node in each lane; spare lanes mirror an earlier lane
    padded: Flags  # (tiles,): whether the tile overhangs the lattice, and so has spare lanes


def tile_nodes(shape: tuple[int, ...]) -> Integers:
    """Cut the lattice into boxes of 64 nodes that are as near to cubes as it allows.

    Where such boxes would overhang a small lattice by far, it is cut into runs of 64 nodes instead.
    """
    sides = np.ones(len(shape), int)
    while sides.prod() < WIDTH:
        sides[np.argmin(np.where(sides < shape, sides, WIDTH))] *= 2
    corners = (
        np.indices(tuple(-(-np.array(shape) // sides))).reshape(len(shape), -1, 1) * sides[:, None, None]
    )
    runs = -(-math.prod(shape) // WIDTH)
    if runs < _LEAST_FILL * corners.shape[1]:
        return np.arange(runs * WIDTH).clip(max=math.prod(shape) - 1).reshape(runs, WIDTH)
    offsets = np.indices(tuple(sides)).reshape(len(shape), 1, WIDTH)
    return np.ravel_multi_index(tuple(corners + offsets), shape, mode="clip")


def to_tiles(points: Floats, nodes: Integers) -> Tiles:
    tiled = aligned((len(nodes), points.shape[1], WIDTH), points.dtype)
    tiled[:] = points[nodes].transpose(0, 2, 1)
    low, high = to_blocks(tiled.min(axis=2)), to_blocks(tiled.max(axis=2))
    # Boxes that belong to no tile are infinitely far from everything.
    spare = np.s_[-1, :, (len(nodes) - 1) % WIDTH + 1 :]
    low[spare] = high[spare] = np.inf
    return Tiles(tiled, low, high, nodes, padded=np.diff(nodes).min(axis=1) <= 0)


def from_tiles(tiled: Floats, nodes: Integers) -> Floats:
    points = np.empty((nodes.max() + 1, tiled.shape[1]), tiled.dtype)
    points[nodes] = tiled.transpose(0, 2, 1)
    return points


def bounds_buffer(tiles: Tiles) -> Floats:
    return aligned((len(tiles.low), WIDTH), tiles.low.dtype)


@inline
def box_distances(x: Floats, tiles: Tiles, block: int) -> Vector:
    """Squared distances from x to 64 boxes. Even after rounding, no point in a box is nearer."""
    squares = filled(x, 0)
    for column in range(len(x)):
        value = x[column]
        if math.isnan(value):
            continue
        gap = minimum(maximum(load(tiles.low[block, column]), value), load(tiles.high[block, column])) - value
        squares += gap * gap
    return squares


@inline
def distances_to_box(points: Floats, tiles: Tiles, tile: int) -> Vector:
    """Squared distances from a block of 64 points to one tile's box."""
    block, place, squares = tile // WIDTH, tile % WIDTH, filled(points, 0)
    for column in range(len(points)):
        values = load(points[column])
        gap = (
            minimum(maximum(values, tiles.low[block, column, place]), tiles.high[block, column, place])
            - values
        )
        squares += gap * gap
    return squares


@inline
def fit_box(tiles: Tiles, tile: int, column: int, values: Vector) -> None:
    """Make a side of the tile's box tight around its points' new values."""
    tiles.low[tile // WIDTH, column, tile % WIDTH] = lowest(values)
    tiles.high[tile // WIDTH, column, tile % WIDTH] = highest(values)


@inline
def point_distances(x: Floats, tiles: Tiles, tile: int, enough: float) -> Vector:
    """Squared distances from x to a tile's points. The sum may stop once all of them exceed `enough`."""
    squares = filled(x, 0)
    for column in range(len(x)):
        if math.isnan(x[column]):
            continue
        gap = load(tiles.points[tile, column]) - x[column]
        squares += gap * gap
        if (column + 1) % _COLUMNS_BETWEEN_CHECKS == 0 and not squares <= enough:
            break
    return squares


@inline
def nearest(x: Floats, tiles: Tiles, start: int, bounds: Floats) -> tuple[int, int, float]:
    """The winner's tile, lane and squared distance. The search begins in `start`, or the nearest box."""
    _bound_tiles(x, tiles, bounds)
    if start == NO_TILE:
        closest = np.inf
        for block in range(len(bounds)):
            least = lowest(load(bounds[block]))
            if least < closest:
                closest, start = least, block * WIDTH + first_lane(load(bounds[block]) == least)
    return _search(x, tiles, start, point_distances(x, tiles, start, np.inf), bounds)


@inline
def nearest_other(x: Floats, tiles: Tiles, tile: int, lane: int, bounds: Floats) -> tuple[int, int, float]:
    """As `nearest`, among all nodes but the given one."""
    scratch = bounds[0]
    store(scratch, point_distances(x, tiles, tile, np.inf))
    for other in range(WIDTH):
        if tiles.nodes[tile, other] == tiles.nodes[tile, lane]:
            scratch[other] = np.inf
    distances = load(scratch)
    _bound_tiles(x, tiles, bounds)
    return _search(x, tiles, tile, distances, bounds)


@inline
def _bound_tiles(x: Floats, tiles: Tiles, bounds: Floats) -> None:
    for block in range(len(bounds)):
        store(bounds[block], box_distances(x, tiles, block))


@inline
def _search(x: Floats, tiles: Tiles, start: int, distances: Vector, bounds: Floats) -> tuple[int, int, float]:
    """Improve on the distances to tile `start`, visiting only the tiles whose bound allows it."""
    best = lowest(distances)
    best_tile, best_lane = start, first_lane(distances == best)
    for block in range(len(bounds)):
        waiting = load(bounds[block]) <= best
        while waiting:
            tile = block * WIDTH + first_lane(waiting)
            waiting &= waiting - np.uint64(1)
            if tile == start or tile >= len(tiles.nodes):
                continue
            distances = point_distances(x, tiles, tile, best)
            if distances <= best:
                least = lowest(distances)
                lane = first_lane(distances == least)
                if least < best or tiles.nodes[tile, lane] < tiles.nodes[best_tile, best_lane]:
                    best, best_tile, best_lane = least, tile, lane
                    waiting &= load(bounds[block]) <= best
    return best_tile, best_lane, best
