"""The batch SOM rule: each node becomes the mean of the rows that it and its lattice neighbours win."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csc_array

from somrbf.arrays import Floats
from somrbf.kernels.jit import kernel
from somrbf.kernels.lanes import WIDTH, aligned, first_lane, load, store
from somrbf.kernels.threads import over_rows
from somrbf.projection.lookup import find_winners
from somrbf.projection.neighbourhood import (
    Neighbourhood,
    influence,
    lattice_positions,
    lattice_tiles,
    tiles_in_reach,
)
from somrbf.projection.tiles import Tiles, from_tiles, to_tiles
from somrbf.stopping import checkpoint


def train_batch(
    rows: Floats, prototypes: Floats, shape: tuple[int, ...], epochs: Iterable[Neighbourhood]
) -> Floats:
    """The prototypes after the given epochs. A node with no winner in reach stays where it is."""
    lattice = lattice_tiles(shape, np.float64)
    # The column of ones turns into each node's total weight.
    counted = np.column_stack([rows, np.ones(len(rows))])
    for neighbourhood in epochs:
        checkpoint()
        winners = find_winners(rows, prototypes, to_tiles(prototypes, lattice.nodes))
        nodes, slots = np.unique(winners, return_inverse=True)
        sums = csc_array((np.ones(len(rows)), slots, np.arange(len(rows) + 1))) @ counted
        totals = _spread(sums, lattice_positions(shape)[nodes], lattice, neighbourhood)
        weights = totals[:, -1:]
        prototypes = np.divide(totals[:, :-1], weights, out=prototypes.copy(), where=weights > 0)
    return prototypes


def _spread(sums: Floats, positions: Floats, lattice: Tiles, neighbourhood: Neighbourhood) -> Floats:
    totals = aligned((len(lattice.nodes), sums.shape[1], WIDTH), np.float64)
    over_rows(
        lambda tiles: _spread_over(sums, positions, lattice, neighbourhood, tiles.start, tiles.stop, totals),
        len(totals),
        work_per_row=sums.size * WIDTH // 16,
    )
    return from_tiles(totals, lattice.nodes)


@kernel
def _spread_over(
    sums: Floats,
    positions: Floats,
    lattice: Tiles,
    neighbourhood: Neighbourhood,
    first: int,
    stop: int,
    totals: Floats,
) -> None:
    """Add each winner's sum to its neighbours in some tiles. Every node adds in the winners' order."""
    for winner in range(len(sums)):
        for block in range(first // WIDTH, (stop - 1) // WIDTH + 1):
            waiting = tiles_in_reach(positions[winner], lattice, block, neighbourhood)
            while waiting:
                tile = block * WIDTH + first_lane(waiting)
                waiting &= waiting - np.uint64(1)
                if first <= tile < stop:
                    weights = influence(positions[winner], lattice, tile, neighbourhood)
                    for column in range(sums.shape[1]):
                        store(
                            totals[tile, column], load(totals[tile, column]) + weights * sums[winner, column]
                        )
