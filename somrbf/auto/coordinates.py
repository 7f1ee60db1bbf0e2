"""The coordinates that distances are measured in: chosen axes, and a smooth warp of each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.threads import in_threads, row_chunks

# A warp's pieces lie between these quantiles of an axis's distinct values. The outer two go on for ever.
_LEVELS = np.array([0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1])
PIECES = len(_LEVELS) - 1
_SHORTEST_PIECE = 1e-6
# A value is wild when it lies this many times the span of the middle 90% beyond them.
_WILD = 10
MARGIN = 0.5


@dataclass(frozen=True)
class Coordinates:
    """u = warp(x · axes − origin). A warp has a slope on each piece, and multiquadric corners between them.

    Before the warp, values level off beyond the `ends`, so that one wild cell does little harm.
    """

    axes: Floats  # (columns, axes)
    origin: Floats
    ends: Floats  # (2, axes)
    knots: Floats  # (warped axes, pieces + 1); the first axes are the warped ones.
    bends: Floats  # ln of each piece's slope, flattened; all 0 is no warp.

    @classmethod
    def of(cls, axes: Floats, rows: Floats, warped: int = 0, room: float = 0.0) -> Self:
        """With mean 0 and variance 1 on these rows, and nothing bent. `room` widens the ends, in spans."""
        along: Floats = rows @ axes
        ends = np.array([_tame_range(np.unique(values)) for values in along.T]).T
        ends += room * np.ptp(ends, axis=0) * [[-1], [1]]
        along = level_off(along, ends[0], ends[1], MARGIN)[0]
        mean, spread = along.mean(axis=0), along.std(axis=0)
        knots = [np.quantile(np.unique(values), _LEVELS) for values in ((along - mean) / spread).T[:warped]]
        spaced = np.reshape(knots, (-1, PIECES + 1)) + _SHORTEST_PIECE * np.arange(PIECES + 1)
        return cls(
            axes / spread, mean / spread, (ends - mean) / spread, spaced, np.zeros(len(knots) * PIECES)
        )

    @property
    def evening(self) -> Floats:
        """The bends that would spread each axis's values evenly, as (warped axes, pieces)."""
        densities = np.log(np.diff(_LEVELS) / np.diff(self.knots))
        return densities - (densities @ np.diff(_LEVELS))[:, None]

    @cached_property
    def slopes(self) -> Floats:
        return np.exp(self.bends).reshape(-1, PIECES)

    def apply(self, rows: Floats, levelled: bool = True) -> Floats:
        coordinates = np.empty((len(rows), len(self.origin)))

        def fill(chunk: slice) -> None:
            along = self.unwarped(rows[chunk])[0] if levelled else rows[chunk] @ self.axes - self.origin
            coordinates[chunk] = self.warp(along, self.pieces(along)) if len(self.knots) else along

        in_threads(fill, row_chunks(len(rows), 4 * PIECES * len(self.origin)))
        return coordinates

    def unwarped(self, rows: Floats) -> tuple[Floats, Floats]:
        """The values that the warps take, and the slopes that levelling off has left them."""
        return level_off(rows @ self.axes - self.origin, self.ends[0], self.ends[1], MARGIN)

    def pieces(self, along: Floats) -> Floats:
        """How far each row has come along each piece from the origin, as (rows, warped axes, pieces)."""
        places = np.vstack([along[:, : len(self.knots)], np.zeros(len(self.knots))])[:, :, None]
        covered = np.diff(np.concatenate([places, self._corners(places)[1], -places], axis=2)) / -2
        return covered[:-1] - covered[-1]

    def warp(self, along: Floats, pieces: Floats) -> Floats:
        return np.hstack([np.einsum("rap,ap->ra", pieces, self.slopes), along[:, len(self.knots) :]])

    def pull_back(self, rows: Floats, gradients: Floats) -> Floats:
        """Turn gradients by u into gradients by x."""
        along, stretch = self.unwarped(rows)
        gaps, corners = self._corners(along[:, : len(self.knots), None])
        turns = np.einsum("rap,ap->ra", gaps / corners, np.diff(self.slopes))
        stretch[:, : len(self.knots)] *= (self.slopes[:, 0] + self.slopes[:, -1] + turns) / 2
        return (gradients * stretch) @ self.axes.T

    def _corners(self, places: Floats) -> tuple[Floats, Floats]:
        """The gap to each inner knot, and its size with the corner at 0 rounded."""
        gaps = places - self.knots[:, 1:-1]
        return gaps, np.sqrt(gaps**2 + self.roundings**2)

    @cached_property
    def roundings(self) -> Floats:
        """The radius of each inner knot's corner."""
        lengths = np.diff(self.knots)
        return np.minimum(lengths[:, :-1], lengths[:, 1:]) / 2


def _tame_range(distinct: Floats) -> Floats:
    if len(distinct) <= _WILD:
        return distinct[[0, -1]]
    outer = 1 + len(distinct) // 20
    low, high = distinct[outer], distinct[-1 - outer]
    return distinct[[0, -1]].clip(low - _WILD * (high - low), high + _WILD * (high - low))


def level_off(values: Floats, low: Any, high: Any, margin: float) -> tuple[Floats, Floats]:
    """Values that go smoothly no further than a share of the range beyond it, and their slopes."""
    inside, room = values.clip(low, high), margin * (high - low) + 1e-100
    beyond = np.tanh((values - inside) / room)
    return inside + room * beyond, 1 - beyond**2
