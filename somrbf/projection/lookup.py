"""The winners of many rows: by the tiles' boxes where those skip most nodes, else by a matrix product."""

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.core.compiled.jit import compiled_loop
from somrbf.core.compiled.simd import load
from somrbf.core.threads import over_rows
from somrbf.projection.products import ProductSearch
from somrbf.projection.tiles import NO_TILE, Tiles, bounds_buffer, nearest

_PROBES = 16
_MIN_PRODUCT_ROWS = 128
# Per node, in the time that the product takes for one column: a tile's column, and the product's overhead.
_TILE_COST = 10
_PRODUCT_OVERHEAD = 16


def find_winners(rows: Floats, product: ProductSearch, tiles: Tiles) -> Integers:
    """The node nearest to each row; of equally near nodes, the first. Both ways give the same nodes."""
    if len(rows) < _MIN_PRODUCT_ROWS:
        return winners_by_tiles(rows, tiles)[0]
    probes = np.ascontiguousarray(rows[:: len(rows) // _PROBES])
    _, visits = winners_by_tiles(probes, tiles)
    # A block of boxes takes about as long to search as a tile.
    share = (visits / len(probes) + len(tiles.low)) / len(tiles.nodes)
    if _TILE_COST * share * rows.shape[1] < rows.shape[1] + _PRODUCT_OVERHEAD:
        return winners_by_tiles(rows, tiles)[0]
    winners = product.winners(rows)
    if len(with_gaps := np.flatnonzero(winners < 0)):
        winners[with_gaps] = winners_by_tiles(rows[with_gaps], tiles)[0]
    return winners


def winners_by_tiles(rows: Floats, tiles: Tiles) -> tuple[Integers, int]:
    """The winners, and how many tiles in all could not be skipped."""
    winners = np.empty(len(rows), np.int64)
    visits = over_rows(
        lambda chunk: _search_tiles(rows[chunk], tiles, bounds_buffer(tiles), winners[chunk]),
        len(rows),
        work_per_row=tiles.points.size // 16,
    )
    return winners, sum(visits)


@compiled_loop
def _search_tiles(rows: Floats, tiles: Tiles, bounds: Floats, winners: Integers) -> int:
    visits = 0
    for row in range(len(rows)):
        tile, lane, square = nearest(rows[row], tiles, NO_TILE, bounds)
        winners[row] = tiles.nodes[tile, lane]
        for block in range(len(bounds)):
            within = load(bounds[block]) <= square
            while within:
                within &= within - np.uint64(1)
                visits += 1
    return visits
