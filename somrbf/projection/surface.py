"""Fitted manifolds, which give a new row a continuous position and a distance."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.core.threads import in_threads, row_chunks, single_thread
from somrbf.projection.nearest import NearestPoints

WINNER_SHARPNESS = 8
_PATCH_PROBES = 100
RIDGE = 1e-3
# How far a patch's plane extends from its middle, in root mean square spreads of its positions.
PLANE_EXTENT = 3.0
TINY = 1e-300


@dataclass(frozen=True)
class Plane:
    """A flat surface through `mean`. Its `axes` are orthonormal rows, or zero."""

    mean: Floats
    axes: Floats

    def place(self, rows: Floats) -> Floats:
        chunks = row_chunks(len(rows), 4 * rows.shape[1])
        with single_thread():
            return np.concatenate([(rows[chunk] - self.mean) @ self.axes.T for chunk in chunks])

    def points_at(self, positions: Floats) -> Floats:
        with single_thread():
            return self.mean + positions @ self.axes

    def distance(self, rows: Floats) -> Floats:
        return np.linalg.norm(rows - self.points_at(self.place(rows)), axis=1)


@dataclass(frozen=True)
class Surface:
    """Points in the data space and their positions, read around each row from a patch of its nearest points.

    A point's weight reaches zero just as it leaves the patch, so every result is continuous in the row.
    """

    points: Floats
    positions: Floats
    neighbours: int

    def place(self, rows: Floats) -> Floats:
        """The weighted mean position of each row's patch."""
        return self._in_chunks(self._place, rows, np.empty((len(rows), self.positions.shape[1])))

    def distance(self, rows: Floats) -> Floats:
        """Each row's distance from the plane that fits its patch."""
        return self._in_chunks(self._distance, rows, np.empty(len(rows)))

    def _in_chunks(self, read: Callable[[Floats], Floats], rows: Floats, results: Floats) -> Floats:
        def work(chunk: slice) -> None:
            results[chunk] = read(rows[chunk])

        in_threads(work, row_chunks(len(rows), self.neighbours * (rows.shape[1] + self.positions.shape[1])))
        return results

    def _patches(self, rows: Floats) -> tuple[Integers, Floats]:
        """Each row's nearest points, and their weights as (rows, 1, points)."""
        gaps, near = self._nearest(rows, self.patch_size)
        squares = (gaps / np.maximum(gaps[:, -1:], TINY)) ** 2 + 1e-12
        weights = np.maximum(1 - squares, 1e-12) ** 2  # points that are all equally far share alike
        # Where the surface folds, a mean over two sheets lies on neither. The winner's sheet is preferred.
        closeness = weights / squares
        winning = _shares((closeness / closeness[:, :1]) ** WINNER_SHARPNESS)
        apart = (self.positions[near] - winning @ self.positions[near]) / self.patch_radius
        return near, _shares(weights / (1 + np.sum(apart**2, axis=2)) ** 3)

    def _place(self, rows: Floats) -> Floats:
        near, weights = self._patches(rows)
        return (weights @ self.positions[near])[:, 0]

    def _distance(self, rows: Floats) -> Floats:
        near, weights = self._patches(rows)
        points = self.points[near] - rows[:, None]
        offset = -weights @ points
        steps = (self.positions[near] - weights @ self.positions[near]) / self.patch_radius
        weighted = steps.mT * weights
        covariance = weighted @ steps
        tangents = _ridge_solve(covariance, weighted @ (points + offset))
        step = _ridge_solve(tangents @ tangents.mT, tangents @ offset.mT).mT
        longest = PLANE_EXTENT * np.sqrt(np.trace(covariance, axis1=1, axis2=2))[:, None, None]
        step *= longest / np.maximum(np.linalg.norm(step, axis=2, keepdims=True), longest + TINY)
        return np.linalg.norm(offset - step @ tangents, axis=2)[:, 0]

    @property
    def patch_size(self) -> int:
        return min(self.neighbours + 1, len(self.points))

    @cached_property
    def patch_radius(self) -> float:
        """How far the positions of a patch usually spread where nothing is folded."""
        probes = self.positions[:: len(self.positions) // _PATCH_PROBES + 1]
        radii = NearestPoints(self.positions)(probes, self.patch_size)[0][:, -1]
        return float(max(np.median(radii), 1e-6 * np.ptp(self.positions)) or 1)

    @cached_property
    def _nearest(self) -> NearestPoints:
        return NearestPoints(self.points)


def _shares(weights: Floats) -> Floats:
    return (weights / weights.sum(axis=1, keepdims=True))[:, None]


def _ridge_solve(matrices: Floats, sides: Floats) -> Floats:
    """Solve each system, leaving out the directions that its matrix hardly spans."""
    size = np.trace(matrices, axis1=1, axis2=2)[:, None, None] + TINY
    return np.linalg.solve(matrices / size + RIDGE * np.eye(matrices.shape[1]), sides / size)
