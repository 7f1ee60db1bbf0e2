"""The winners of many rows: by the tiles' boxes where those skip most nodes, else by a matrix product."""

import numpy as np

from somrbf.arrays import Floats, Integers
from somrbf.kernels.jit import inline, kernel
from somrbf.kernels.lanes import WIDTH, aligned, first_lane, load, lowest, minimum
from somrbf.kernels.threads import in_threads, over_rows, row_chunks
from somrbf.projection.tiles import NO_TILE, Tiles, bounds_buffer, nearest

_PROBES = 16
_MIN_PRODUCT_ROWS = 128
# Per node, in the time that the product takes for one column: a tile's column, and the product's overhead.
_TILE_COST = 10
_PRODUCT_OVERHEAD = 16
# This many map radii away, every node is on the shortlist, and the scores still fit float32.
_FAR = 1e12


def find_winners(rows: Floats, prototypes: Floats, tiles: Tiles) -> Integers:
    """The node nearest to each row; of equally near nodes, the first. Both ways give the same nodes."""
    if len(rows) < _MIN_PRODUCT_ROWS:
        return winners_by_tiles(rows, tiles)[0]
    probes = np.ascontiguousarray(rows[:: len(rows) // _PROBES])
    # A block of boxes takes about as long to search as a tile.
    share = (winners_by_tiles(probes, tiles)[1] / len(probes) + len(tiles.low)) / len(tiles.nodes)
    if _TILE_COST * share * rows.shape[1] < rows.shape[1] + _PRODUCT_OVERHEAD:
        return winners_by_tiles(rows, tiles)[0]
    return winners_by_product(rows, prototypes)


def winners_by_tiles(rows: Floats, tiles: Tiles) -> tuple[Integers, int]:
    """The winners, and how many tiles in all could not be skipped."""
    winners = np.empty(len(rows), np.int64)
    visits = over_rows(
        lambda chunk: _search_tiles(rows[chunk], tiles, bounds_buffer(tiles), winners[chunk]),
        len(rows),
        work_per_row=tiles.points.size // 16,
    )
    return winners, sum(visits)


@kernel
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


def winners_by_product(rows: Floats, prototypes: Floats) -> Integers:
    """Shortlist nodes by ‖θ‖² / 2 − x·θ in float32, and compare those exactly."""
    mean = prototypes.mean(axis=0, dtype=np.float64)
    centred = prototypes - mean
    squares = np.einsum("nc,nc->n", centred, centred)
    radius = np.sqrt(squares.max()) or 1.0
    factors = aligned((-(-len(prototypes) // WIDTH) * WIDTH, rows.shape[1] + 1), np.float32)
    factors[: len(prototypes), :-1] = centred / -radius
    factors[: len(prototypes), -1] = squares / radius**2 / 2
    factors[len(prototypes) :, -1] = np.finfo(np.float32).max
    # Twice the rounding error of a score and of an exact distance, per unit of (‖x‖ + ‖θ‖)².
    rounding = 2 * (rows.shape[1] + 8) * float(np.finfo(np.float32).eps)
    winners = np.empty(len(rows), np.int64)

    def work(chunk: slice) -> None:
        unit = np.empty((chunk.stop - chunk.start, rows.shape[1] + 1), np.float32)
        _to_unit(rows[chunk], mean, 1 / radius, unit)
        slack = rounding * (np.sqrt(np.einsum("rc,rc->r", unit[:, :-1], unit[:, :-1])) + 1) ** 2
        _choose(rows[chunk], prototypes, unit @ factors.T, slack, winners[chunk])

    # A product is slow on few rows, so scores count a quarter. The 100 lets threads share a small map.
    in_threads(work, row_chunks(len(rows), len(factors) // 4 + rows.shape[1] + 100))
    return winners


@kernel
def _to_unit(rows: Floats, mean: Floats, factor: float, unit: Floats) -> None:
    """The rows about the mean, in map radii and in float32, with a last column of ones."""
    for row in range(len(rows)):
        x, scaled = rows[row], unit[row]
        for column in range(len(x)):
            scaled[column] = min(max((x[column] - mean[column]) * factor, -_FAR), _FAR)
        scaled[-1] = 1


@kernel
def _choose(rows: Floats, prototypes: Floats, scores: Floats, slack: Floats, winners: Integers) -> None:
    """The winner's score is within `slack` of the lowest. Distances are summed as the tiles sum them."""
    for row in range(len(rows)):
        least = load(scores[row])
        for start in range(WIDTH, scores.shape[1], WIDTH):
            least = minimum(least, load(scores[row, start:]))
        limit, winner, best = lowest(least) + slack[row], -1, -1.0
        for start in range(0, scores.shape[1], WIDTH):
            waiting = load(scores[row, start:]) <= limit
            while waiting:
                node = start + first_lane(waiting)
                waiting &= waiting - np.uint64(1)
                if winner < 0:
                    winner = node
                    continue
                # Mostly the first node has no rival, and needs no exact distance.
                if best < 0:
                    best = _square(rows[row], prototypes[winner])
                square = _square(rows[row], prototypes[node])
                if square < best:
                    winner, best = node, square
        winners[row] = winner


@inline
def _square(x: Floats, prototype: Floats) -> float:
    square = x.dtype.type(0)
    for column in range(len(x)):
        gap = prototype[column] - x[column]
        square += gap * gap
    return float(square)
