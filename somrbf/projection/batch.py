"""The batch SOM rule: each node becomes the mean of the rows that it and its lattice neighbours win."""

import math
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.core.cancellation import checkpoint
from somrbf.core.compiled.jit import compiled_loop, inline
from somrbf.core.compiled.simd import WIDTH, aligned, first_lane, load, multiply_add, store, to_blocks
from somrbf.core.threads import over_rows
from somrbf.projection.lattice import Lattice
from somrbf.projection.lookup import find_winners
from somrbf.projection.neighbourhood import Neighbourhood, influence, lattice_tiles
from somrbf.projection.products import ProductSearch
from somrbf.projection.tiles import Tiles, distances_to_box, fit_box, to_tiles

# Winners whose weights stay in the nearest cache while every column passes over them.
_WINNERS_TOGETHER = 32


class _Hits(NamedTuple):
    """The nodes that won rows."""

    sums: Floats  # (all nodes, columns + counts): the sum of a node's rows, then their count or counts
    nodes: Integers
    positions: Floats
    blocks: Floats  # The positions again, in lanes.


def train_batch(
    prototypes: Floats, layout: Lattice, epochs: Iterable[tuple[Floats, Neighbourhood]], gaps: bool
) -> Floats:
    """The prototypes after the given epochs, each some rows and a neighbourhood.

    A node with no winner in reach stays where it is. With `gaps`, each column has a count of its own.
    """
    lattice, positions = lattice_tiles(layout, np.float64), layout.embedded
    prototypes, tiles = prototypes.copy(), to_tiles(prototypes, lattice.nodes)
    columns = prototypes.shape[1]
    sums = np.empty((len(prototypes), columns + (columns if gaps else 1)))

    def average(hits: _Hits, neighbourhood: Neighbourhood, some: slice) -> None:
        scratch = aligned((sums.shape[1], WIDTH), float), aligned((_WINNERS_TOGETHER, WIDTH), float)
        near = np.empty(len(hits.nodes), np.int64)
        _average(hits, lattice, neighbourhood, some.start, some.stop, tiles, prototypes, near, *scratch)

    for rows, neighbourhood in epochs:
        checkpoint()
        winners = find_winners(rows, ProductSearch(prototypes), tiles)
        _add_rows(rows, winners, gaps, sums)
        nodes = np.flatnonzero(np.bincount(winners))
        hits = _Hits(sums, nodes, positions[nodes], to_blocks(positions[nodes]))
        over_rows(partial(average, hits, neighbourhood), len(tiles.nodes), 4 * sums.size)
    return prototypes


@compiled_loop
def _add_rows(rows: Floats, winners: Integers, gaps: bool, sums: Floats) -> None:
    sums[:] = 0
    for row in range(len(rows)):
        x, own = rows[row], sums[winners[row]]
        if gaps:
            for column in range(len(x)):
                if not math.isnan(x[column]):
                    own[column] += x[column]
                    own[len(x) + column] += 1
        else:
            for column in range(len(x)):
                own[column] += x[column]
            own[-1] += 1


@compiled_loop
def _average(
    hits: _Hits,
    lattice: Tiles,
    neighbourhood: Neighbourhood,
    first: int,
    stop: int,
    tiles: Tiles,
    prototypes: Floats,
    near: Integers,
    totals: Floats,
    weights: Floats,
) -> None:
    """The batch rule: θ = Σ h · sum / Σ h · count over the winners. Each node adds in the winners' order.

    Parameters
    ----------
    hits : _Hits
    lattice : Tiles
        The nodes' lattice positions.
    neighbourhood : Neighbourhood
        Gives h, a winner's influence on a node.
    first, stop : int
        The range of tiles to update.
    tiles : Tiles
    prototypes : (nodes, columns)
        The result, which is written to `tiles` too.
    near : (hits,)
    totals : (columns + counts, lanes)
    weights : (_WINNERS_TOGETHER, lanes)
        Scratch space, as are `near` and `totals`.
    """
    for tile in range(first, stop):
        count = _list_in_reach(hits, lattice, tile, neighbourhood, near)
        totals[:] = 0
        for start in range(0, count, _WINNERS_TOGETHER):
            some = near[start : min(start + _WINNERS_TOGETHER, count)]
            for at in range(len(some)):
                store(weights[at], influence(hits.positions[some[at]], lattice, tile, neighbourhood))
                some[at] = hits.nodes[some[at]]
            for column in range(len(totals)):
                total = load(totals[column])
                for at in range(len(some)):
                    total = multiply_add(load(weights[at]), hits.sums[some[at], column], total)
                store(totals[column], total)
        for column in range(prototypes.shape[1]):
            counts = totals[min(prototypes.shape[1] + column, len(totals) - 1)]
            store(totals[column], load(totals[column]) / load(counts))
            for lane in range(WIDTH):
                if counts[lane] > 0:
                    tiles.points[tile, column, lane] = totals[column, lane]
                    prototypes[tiles.nodes[tile, lane], column] = totals[column, lane]
            fit_box(tiles, tile, column, load(tiles.points[tile, column]))


@inline
def _list_in_reach(
    hits: _Hits, lattice: Tiles, tile: int, neighbourhood: Neighbourhood, near: Integers
) -> int:
    """List the hits that have a neighbour in the tile's box, and give their number."""
    count = 0
    for block in range(len(hits.blocks)):
        waiting = distances_to_box(hits.blocks[block], lattice, tile) <= neighbourhood.reach
        while waiting:
            hit = block * WIDTH + first_lane(waiting)
            waiting &= waiting - np.uint64(1)
            if hit < len(hits.nodes):
                near[count] = hit
                count += 1
    return count
