"""Exact searches in many columns: a matrix product in float32 draws up a shortlist to measure."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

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
    total,
)
from somrbf.core.threads import in_threads, row_chunks

# This many radii away, every point is on the shortlist, and the scores still fit float32.
_FAR = 1e12
_EPSILON = float(np.finfo(np.float32).eps)
_UNDERFLOW = 1e-30


@dataclass(frozen=True)
class ProductSearch:
    """A point θ has the score ‖θ‖² / 2 − x·θ, about the points' mean and in their largest radius."""

    points: Floats

    def winners(self, rows: Floats) -> Integers:
        """Each row's nearest point; of equally near points, the first. Distances round as the tiles' do.

        A row with a gap has no scores, and gets −1.
        """
        winners = np.empty(len(rows), np.int64)
        self._with_scores(
            rows, lambda chunk, *scores: _choose(rows[chunk], self.points, *scores, winners[chunk])
        )
        return winners

    def nearest(self, rows: Floats, count: int) -> tuple[Floats, Integers]:
        """The distances and the indices of each row's `count` nearest points, the nearest first."""
        rows, points = np.ascontiguousarray(rows, float), np.ascontiguousarray(self.points, float)
        squares, indices = np.empty((len(rows), count)), np.empty((len(rows), count), np.int64)
        self._with_scores(
            rows, lambda chunk, *scores: _rank(rows[chunk], points, *scores, squares[chunk], indices[chunk])
        )
        return np.sqrt(squares), indices

    @cached_property
    def _factors(self) -> tuple[Floats, float, Floats]:
        """The mean, the radius, and −θ followed by ‖θ‖² / 2. Spare points fill the last lanes."""
        count, mean = len(self.points), self.points.mean(axis=0, dtype=np.float64)
        centred = self.points - mean
        squares = np.einsum("pc,pc->p", centred, centred)
        radius = math.sqrt(squares.max()) or 1.0
        factors = aligned((-(-count // WIDTH) * WIDTH, len(mean) + 1), np.float32)
        np.divide(centred, -radius, out=factors[:count, :-1], casting="same_kind")
        factors[:count, -1] = squares / radius**2 / 2
        factors[count:, -1] = np.finfo(np.float32).max
        return mean, radius, factors

    def _with_scores(self, rows: Floats, use: Callable[[slice, Floats, Floats], object]) -> None:
        """Give `use` each chunk, its scores, and its rows' squared lengths."""
        mean, radius, factors = self._factors

        def work(chunk: slice) -> None:
            unit = np.empty((chunk.stop - chunk.start, rows.shape[1] + 1), np.float32)
            _to_unit(rows[chunk], mean, 1 / radius, unit)
            use(chunk, unit @ factors.T, np.einsum("rc,rc->r", unit[:, :-1], unit[:, :-1]))

        # A product is slow on few rows, so scores count for less. The 100 lets threads share a small job.
        share = 4 + rows.shape[1] // 50
        in_threads(work, row_chunks(len(rows), len(factors) // share + rows.shape[1] + 100))


@compiled_loop
def _to_unit(rows: Floats, mean: Floats, factor: float, unit: Floats) -> None:
    """The rows about the mean, in radii and in float32, with a last column of ones."""
    for row in range(len(rows)):
        x, scaled = rows[row], unit[row]
        for column in range(len(x)):
            value = (x[column] - mean[column]) * factor
            scaled[column] = _FAR if value > _FAR else -_FAR if value < -_FAR else value  # NaN stays
        scaled[-1] = 1


@inline
def _limit(score: float, square: float, columns: int) -> float:
    """No point that is as near as one of this score can score higher, even after rounding.

    A score errs by a share of (‖x‖ + ‖θ‖)², and such a point has ‖θ‖ ≤ ‖x‖ + its distance.
    """
    length, distance = math.sqrt(square), math.sqrt(max(2.0 * score + square, 0.0))
    reach = length + min(1.0, 1.25 * (length + distance))
    return score + 2 * (columns + 8) * _EPSILON * reach**2 + _UNDERFLOW


@compiled_loop
def _choose(rows: Floats, points: Floats, scores: Floats, lengths: Floats, winners: Integers) -> None:
    """Measure the points whose scores are within rounding of the lowest, and keep the nearest.

    Parameters
    ----------
    rows : (rows, columns)
    points : (points, columns)
    scores : (rows, points padded to whole vectors)
    lengths : (rows,)
        The rows' squared lengths, in the units of the scores.
    winners : (rows,)
        The result.
    """
    for row in range(len(rows)):
        least = load(scores[row])
        for start in range(WIDTH, scores.shape[1], WIDTH):
            least = minimum(least, load(scores[row, start:]))
        limit, winner, best = _limit(lowest(least), lengths[row], rows.shape[1]), -1, -1.0
        for start in range(0, scores.shape[1], WIDTH):
            waiting = load(scores[row, start:]) <= limit
            while waiting:
                point = start + first_lane(waiting)
                waiting &= waiting - np.uint64(1)
                if winner < 0:
                    winner = point
                    continue
                # Mostly the first point has no rival, and needs no exact distance.
                if best < 0:
                    best = _square_in_order(rows[row], points[winner])
                square = _square_in_order(rows[row], points[point])
                if square < best:
                    winner, best = point, square
        winners[row] = winner


@compiled_loop
def _rank(
    rows: Floats, points: Floats, scores: Floats, lengths: Floats, squares: Floats, indices: Integers
) -> None:
    """The first pass keeps the lowest scores, and the second the shortest distances of the shortlist.

    Parameters
    ----------
    rows, points, scores, lengths
        As for `_choose`.
    squares, indices : (rows, count)
        The result: the squared distances and indices of the nearest points.
    """
    for row in range(len(rows)):
        kept = squares[row]
        kept[:] = np.inf
        for start in range(0, scores.shape[1], WIDTH):
            waiting = load(scores[row, start:]) <= kept[-1]
            while waiting:
                point = start + first_lane(waiting)
                waiting &= waiting - np.uint64(1)
                _insert(kept, indices[row], scores[row, point], point)
        limit = _limit(kept[-1], lengths[row], rows.shape[1])
        kept[:] = np.inf
        for start in range(0, scores.shape[1], WIDTH):
            waiting = load(scores[row, start:]) <= limit
            while waiting:
                point = start + first_lane(waiting)
                waiting &= waiting - np.uint64(1)
                _insert(kept, indices[row], _square(rows[row], points[point]), point)


@inline
def _insert(kept: Floats, indices: Integers, value: float, index: int) -> None:
    """Invariant: `kept` holds the lowest values so far, in rising order; of equal ones, the first."""
    place = len(kept) - 1
    if value < kept[place]:
        while place > 0 and kept[place - 1] > value:
            kept[place], indices[place] = kept[place - 1], indices[place - 1]
            place -= 1
        kept[place], indices[place] = value, index


@inline
def _square(x: Floats, point: Floats) -> float:
    whole, squares = len(x) // WIDTH * WIDTH, filled(x, 0)
    for start in range(0, whole, WIDTH):
        gaps = load(point[start:]) - load(x[start:])
        squares = multiply_add(gaps, gaps, squares)
    return total(squares) + _square_in_order(x[whole:], point[whole:])


@inline
def _square_in_order(x: Floats, point: Floats) -> float:
    square = x.dtype.type(0)
    for column in range(len(x)):
        gap = point[column] - x[column]
        square += gap * gap
    return float(square)
