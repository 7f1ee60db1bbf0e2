"""Continuous positions for new rows, among points whose positions are known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somrbf.arrays import Floats
from somrbf.kernels.threads import over_rows, single_thread
from somrbf.projection.rows import NearestPoints

_RIDGE = 1e-3
# How far a row may be placed from the middle of its patch, in root mean square spreads of the patch.
_MAX_STEP = 3.0
_TINY = 1e-300


@dataclass(frozen=True)
class Surface:
    """Points in the data space and their positions, read as a surface that is flat around each row.

    A plane is fitted to a row's nearest points, and the row is dropped onto it. A point's weight reaches zero
    just as it leaves the nearest, so the result is continuous in the row.
    """

    points: Floats
    positions: Floats
    neighbours: int

    def locate(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each row's position, and its distance from the surface."""
        positions, distances = np.empty((len(rows), self.positions.shape[1])), np.empty(len(rows))

        def work(chunk: slice) -> None:
            positions[chunk], distances[chunk] = self._locate(rows[chunk])

        over_rows(work, len(rows), work_per_row=40 * self.neighbours * (rows.shape[1] + positions.shape[1]))
        return positions, distances

    def _locate(self, rows: Floats) -> tuple[Floats, Floats]:
        with single_thread():
            gaps, near = self._nearest(rows, min(self.neighbours + 1, len(self.points)))
        squares = (gaps / np.maximum(gaps[:, -1:], _TINY)) ** 2
        weights = (1 - squares) ** 2 + 1e-30  # points that are all equally far share alike
        weights = (weights / weights.sum(axis=1, keepdims=True))[:, None]
        points, positions = self.points[near] - rows[:, None], self.positions[near]
        offset, middle = -weights @ points, weights @ positions
        steps = positions - middle
        weighted = steps.mT * weights
        covariance = weighted @ steps
        tangents = _ridge_solve(covariance, weighted @ points)
        step = _ridge_solve(tangents @ tangents.mT, tangents @ offset.mT).mT
        longest = _MAX_STEP * np.sqrt(np.trace(covariance, axis1=1, axis2=2))[:, None, None]
        step *= longest / np.maximum(np.linalg.norm(step, axis=2, keepdims=True), longest + _TINY)
        return (middle + step)[:, 0], np.linalg.norm(offset - step @ tangents, axis=2)[:, 0]

    @cached_property
    def _nearest(self) -> NearestPoints:
        return NearestPoints(self.points)


def _ridge_solve(matrices: Floats, sides: Floats) -> Floats:
    """Solve each system, leaving out the directions that its matrix hardly spans."""
    size = np.trace(matrices, axis1=1, axis2=2)[:, None, None] + _TINY
    return np.linalg.solve(matrices / size + _RIDGE * np.eye(matrices.shape[1]), sides / size)
