"""The online SOM rule: for each row in turn, move the winner and its lattice neighbours towards it.

A row moves them only in the columns where it has a value.
"""

import math
from collections.abc import Iterable

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.core.cancellation import checkpoint
from somrbf.core.compiled.jit import compiled_loop, inline
from somrbf.core.compiled.simd import WIDTH, Vector, first_lane, load, store
from somrbf.projection.lattice import Lattice
from somrbf.projection.neighbourhood import Neighbourhood, influence, lattice_tiles, tiles_in_reach
from somrbf.projection.tiles import (
    NO_TILE,
    Tiles,
    bounds_buffer,
    fit_box,
    from_tiles,
    nearest,
    nearest_other,
    to_tiles,
)

# Keeps the triangle inequality true of rounded distances, in float32 too.
_SAFETY = 1.001


def train_online(
    rows: Floats,
    prototypes: Floats,
    layout: Lattice,
    epochs: Iterable[tuple[Integers, Neighbourhood]],
    learning_rate: float,
) -> Floats:
    """The prototypes after the given epochs, each an order of the rows and a neighbourhood.

    Neighbourhoods must not grow. Once only winners move, the map settles, and most searches can be skipped.
    """
    lattice = lattice_tiles(layout, rows.dtype)
    tiles = to_tiles(prototypes, lattice.nodes)
    bounds, position = bounds_buffer(tiles), np.empty(layout.embedded.shape[1], rows.dtype)
    winners = np.full((len(rows), 2), NO_TILE)
    rate = rows.dtype.type(learning_rate)
    anchors, drift = tiles.points, 0.0
    clearance = np.zeros(len(rows))
    settled = 0  # Epochs so far in which only winners moved.
    for order, neighbourhood in epochs:
        checkpoint()
        if neighbourhood.reach > 0:
            _epoch(rows, order, tiles, lattice, neighbourhood, rate, winners, bounds, position)
            continue
        # Nodes move less and less, so anchors are renewed at doubling intervals.
        if settled.bit_count() == 1 and settled > 2:
            anchors, drift = tiles.points.copy(), 0.0
            _measure_clearance(rows, tiles, winners, bounds, clearance)
        drift = _settled_epoch(rows, order, tiles, rate, winners, bounds, anchors, clearance, drift)
        settled += 1
    return from_tiles(tiles.points, tiles.nodes)


@compiled_loop
def _epoch(
    rows: Floats,
    order: Integers,
    tiles: Tiles,
    lattice: Tiles,
    neighbourhood: Neighbourhood,
    rate: float,
    winners: Integers,
    bounds: Floats,
    position: Floats,
) -> None:
    """One pass of the online rule: θ ← θ + γ h (x − θ), where h is the winner's influence on a node.

    Parameters
    ----------
    rows : (rows, columns)
    order : (rows,)
        The order in which the rows are presented.
    tiles : Tiles
        The prototypes, which are moved in place.
    lattice : Tiles
        The nodes' lattice positions, in the same lanes.
    neighbourhood : Neighbourhood
    rate : float
        γ.
    winners : (rows, 2)
        The tile and lane of each row's last winner, where its search starts. They are updated.
    bounds : (blocks of tiles, lanes)
    position : (dimensions,)
        Scratch space, as is `bounds`.
    """
    for row in order:
        x = rows[row]
        tile, lane, _ = nearest(x, tiles, winners[row, 0], bounds)
        winners[row, 0], winners[row, 1] = tile, lane
        for axis in range(len(position)):
            position[axis] = lattice.points[tile, axis, lane]
        for block in range(len(bounds)):
            waiting = tiles_in_reach(position, lattice, block, neighbourhood)
            while waiting:
                tile = block * WIDTH + first_lane(waiting)
                waiting &= waiting - np.uint64(1)
                _move_tile(x, tiles, tile, influence(position, lattice, tile, neighbourhood) * rate)


@inline
def _move_tile(x: Floats, tiles: Tiles, tile: int, rates: Vector) -> None:
    """θ ← θ + γ (x − θ), with γ = 0 outside the neighbourhood. The tile's box is then made tight again."""
    for column in range(len(x)):
        if math.isnan(x[column]):
            continue
        prototypes = load(tiles.points[tile, column])
        prototypes += rates * (x[column] - prototypes)
        store(tiles.points[tile, column], prototypes)
        fit_box(tiles, tile, column, prototypes)


@compiled_loop
def _measure_clearance(
    rows: Floats, tiles: Tiles, winners: Integers, bounds: Floats, clearance: Floats
) -> None:
    """Each row's distance to the nearest node other than its last winner."""
    for row in range(len(rows)):
        clearance[row] = math.sqrt(
            nearest_other(rows[row], tiles, winners[row, 0], winners[row, 1], bounds)[2]
        )


@compiled_loop
def _settled_epoch(
    rows: Floats,
    order: Integers,
    tiles: Tiles,
    rate: float,
    winners: Integers,
    bounds: Floats,
    anchors: Floats,
    clearance: Floats,
    drift: float,
) -> float:
    """An epoch in which only winners move. Returns the new drift.

    Invariant: no node is further than `drift` from its anchor, and no anchor but the last winner's is nearer
    to a row than its `clearance`. So a last winner nearer than clearance − drift wins again.

    Parameters
    ----------
    rows, order, tiles, rate, winners, bounds
        As for `_epoch`.
    anchors : (tiles, columns, lanes)
        The prototypes when `clearance` was measured.
    clearance : (rows,)
        It falls to 0 for a row whose winner changes.
    drift : float
    """
    for row in order:
        x, tile, lane = rows[row], winners[row, 0], winners[row, 1]
        if tile == NO_TILE or _SAFETY * (_gap(x, tiles.points[tile, :, lane]) + drift) >= clearance[row]:
            tile, lane, _ = nearest(x, tiles, tile, bounds)
            if tile != winners[row, 0] or lane != winners[row, 1]:
                winners[row, 0], winners[row, 1], clearance[row] = tile, lane, 0.0
        _move_node(x, tiles, tile, lane, rate)
        drift = max(drift, _gap(anchors[tile, :, lane], tiles.points[tile, :, lane]))
    return drift


@inline
def _gap(a: Floats, b: Floats) -> float:
    square = 0.0
    for column in range(len(a)):
        if not math.isnan(a[column]):
            square += (a[column] - b[column]) ** 2
    return math.sqrt(square)


@inline
def _move_node(x: Floats, tiles: Tiles, tile: int, lane: int, rate: float) -> None:
    """Move one node and the spare lanes that mirror it, and widen the tile's box to hold it."""
    block, place = tile // WIDTH, tile % WIDTH
    for column in range(len(x)):
        if math.isnan(x[column]):
            continue
        old = tiles.points[tile, column, lane]
        new = old + rate * (x[column] - old)
        tiles.points[tile, column, lane] = new
        tiles.low[block, column, place] = min(tiles.low[block, column, place], new)
        tiles.high[block, column, place] = max(tiles.high[block, column, place], new)
    if tiles.padded[tile]:
        for other in range(lane + 1, WIDTH):
            if tiles.nodes[tile, other] == tiles.nodes[tile, lane]:
                for column in range(len(x)):
                    tiles.points[tile, column, other] = tiles.points[tile, column, lane]
