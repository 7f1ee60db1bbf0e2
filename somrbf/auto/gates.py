"""The weights that pass smoothly from cell to cell."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.core.compiled.jit import compiled_loop, inline
from somrbf.core.compiled.simd import (
    WIDTH,
    aligned,
    filled,
    first_lane,
    load,
    lowest,
    minimum,
    multiply_add,
    store,
    to_blocks,
)
from somrbf.core.threads import over_rows

# In typical squared radii of a cell: where the score's logarithm levels off, and the excess over the nearest
# cell that always silences another. Without the second, a far row would wake every cell.
CORE, FARTHEST_EXCESS = 0.01, 30.0
_PAIRS_AT_ONCE = 65_536
_WORK_PER_ROW = 5000


@dataclass(frozen=True)
class Shares:
    """Each pair of a row and a cell that weighs on it, ordered by cell. A row's weights add up to 1."""

    rows: Integers
    cells: Integers
    weights: Floats

    def blend(self, values: Floats) -> Floats:
        """Values are (pairs,) or (pairs, outputs)."""
        if values.ndim > 1:
            return np.column_stack([self.blend(each) for each in values.T])
        return np.bincount(self.rows, self.weights * values).astype(float)


def by_cell(ordered: Integers) -> list[tuple[int, slice]]:
    edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(ordered)]
    return [(int(ordered[start]), slice(start, stop)) for start, stop in pairwise(edges) if start < stop]


@dataclass(frozen=True)
class Gates:
    """A cell's weight is (τ − s)₊², where its score s grows with its distance d, and τ makes the sum 1.

    That is 1.5-entmax (Peters, Niculae and Martins, 2019): mostly zero, yet with a continuous gradient.
    s = ln(d² + core) / overlap + d² / farthest excess, so cells of any size overlap in the same proportion.
    """

    chart: Floats  # Takes coordinates to places, in which a typical cell has radius 1.
    prototypes: Floats
    overlap: float

    @cached_property
    def _blocks(self) -> Floats:
        blocks = to_blocks(self.prototypes)
        blocks[-1, :, (len(self.prototypes) - 1) % WIDTH + 1 :] = np.inf
        return blocks

    def shares(self, coordinates: Floats) -> Shares:
        if len(self.prototypes) == 1:
            return Shares(
                np.arange(len(coordinates)), np.zeros(len(coordinates), int), np.ones(len(coordinates))
            )
        blocks = self._blocks

        def pairs_of(some: slice) -> list[list[Any]]:
            scratch, room = aligned((len(blocks), WIDTH), np.float64), _PAIRS_AT_ONCE + len(self.prototypes)
            places, found, done = coordinates[some] @ self.chart, [], 0
            while done < len(places):
                arrays = np.empty(room, int), np.empty(room, int), np.empty(room)
                done, count = _share_out(places, done, blocks, self.overlap, scratch, *arrays)
                found.append([arrays[0][:count] + some.start, arrays[1][:count], arrays[2][:count]])
            return found

        found = chain.from_iterable(over_rows(pairs_of, len(coordinates), blocks.size + _WORK_PER_ROW))
        rows, cells, weights = map(np.concatenate, zip(*found, strict=True))
        order = np.flatnonzero(weights)[np.argsort(cells[weights > 0], kind="stable")]
        return Shares(rows[order], cells[order], weights[order])

    def handover(self, coordinates: Floats, shares: Shares, values: Floats) -> Floats:
        """What each pair adds to its row's gradient because the weights change."""
        roots = np.sqrt(shares.weights)
        means = np.bincount(shares.rows, roots * values) / np.bincount(shares.rows, roots)
        gaps = (coordinates @ self.chart)[shares.rows] - self.prototypes[shares.cells]
        rises = 1 / (((gaps**2).sum(axis=1) + CORE) * self.overlap) + 1 / FARTHEST_EXCESS
        return (4 * roots * (means[shares.rows] - values) * rises)[:, None] * gaps @ self.chart.T


@compiled_loop
def _share_out(
    places: Floats,
    first: int,
    prototypes: Floats,
    overlap: float,
    squared: Floats,
    rows: Integers,
    cells: Integers,
    weights: Floats,
) -> tuple[int, int]:
    """List pairs from the first row on, while there is room. Gives the next row, and the number of pairs."""
    count = 0
    for row in range(first, len(places)):
        if count >= _PAIRS_AT_ONCE:
            return row, count
        least = filled(places, np.inf)
        for block in range(len(prototypes)):
            distance = filled(places, 0)
            for axis in range(places.shape[1]):
                gap = load(prototypes[block, axis]) - places[row, axis]
                distance = multiply_add(gap, gap, distance)
            store(squared[block], distance)
            least = minimum(least, distance)
        nearest, start = lowest(least), count
        # τ is at most 1 above the nearest cell's score, so no cell beyond this has any weight.
        bound = min((nearest + CORE) * np.exp(overlap), nearest + FARTHEST_EXCESS)
        for block in range(len(prototypes)):
            waiting = load(squared[block]) <= bound
            while waiting:
                lane = first_lane(waiting)
                waiting &= waiting - np.uint64(1)
                excess = squared[block, lane] - nearest
                rows[count], cells[count] = row, block * WIDTH + lane
                weights[count] = np.log1p(excess / (nearest + CORE)) / overlap + excess / FARTHEST_EXCESS
                count += 1
        _entmax(weights[start:count])
    return len(places), count


@inline
def _entmax(scores: Floats) -> None:
    """Turn scores, whose least is 0, into weights. Newton's method comes down to τ from above."""
    level, fall = 1.0, 1.0
    while fall > 1e-15:
        roots = squares = 0.0
        for index in range(len(scores)):
            root = max(level - scores[index], 0.0)
            roots, squares = roots + root, squares + root * root
        fall = (squares - 1) / (2 * roots)
        level -= fall
    for index in range(len(scores)):
        scores[index] = max(level - scores[index], 0.0) ** 2
