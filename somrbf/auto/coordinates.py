"""The coordinates that distances are measured in: chosen axes, and a smooth warp of each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from somrbf.arrays import Floats
from somrbf.auto.limits import level_off

# A warp's pieces lie between these quantiles of an axis's distinct values. The outer two go on for ever.
_LEVELS = np.array([0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1])
PIECES = len(_LEVELS) - 1
_SHORTEST_PIECE = 1e-6
_MARGIN = 0.5


@dataclass(frozen=True)
class Coordinates:
    """u = warp(x · axes). A warp has a slope on each piece, and multiquadric corners between them."""

    axes: Floats  # (columns, axes)
    ends: Floats  # (2, axes): the training rows' range.
    knots: Floats  # (warped axes, pieces + 1); the first axes are the warped ones.
    bends: Floats  # ln of each piece's slope, flattened; all 0 is no warp.

    @classmethod
    def of(cls, axes: Floats, rows: Floats, warped: int = 0) -> Self:
        along = rows @ axes
        knots = [np.quantile(np.unique(values), _LEVELS) for values in along[:, :warped].T]
        spaced = np.reshape(knots, (-1, PIECES + 1)) + _SHORTEST_PIECE * np.arange(PIECES + 1)
        return cls(
            axes, np.array([along.min(axis=0), along.max(axis=0)]), spaced, np.zeros(len(knots) * PIECES)
        )

    @property
    def evening(self) -> Floats:
        """The bends that would spread each axis's values evenly, as (warped axes, pieces)."""
        densities = np.log(np.diff(_LEVELS) / np.diff(self.knots))
        return densities - (densities @ np.diff(_LEVELS))[:, None]

    @cached_property
    def slopes(self) -> Floats:
        return np.exp(self.bends).reshape(-1, PIECES)

    def pieces(self, along: Floats) -> Floats:
        """How far each row has come along each piece from the origin, as (rows, warped axes, pieces)."""
        places = np.vstack([along[:, : len(self.knots)], np.zeros(len(self.knots))])[:, :, None]
        corners = np.concatenate([places, self._corners(places)[1], -places], axis=2)
        covered = np.diff(corners) / -2
        return covered[:-1] - covered[-1]

    def apply(self, rows: Floats, reined: bool = True) -> Floats:
        along = self._reined(rows)[0] if reined else rows @ self.axes
        for start in range(0, len(rows) if len(self.knots) else 0, 2048):
            self.warp(chunk := along[start : start + 2048], self.pieces(chunk))
        return along

    def warp(self, along: Floats, pieces: Floats) -> Floats:
        """In place."""
        along[:, : len(self.knots)] = np.einsum("rap,ap->ra", pieces, self.slopes)
        return along

    def pull_back(self, rows: Floats, gradients: Floats) -> Floats:
        """Turn gradients by u into gradients by x."""
        along, stretch = self._reined(rows)
        gaps, corners = self._corners(along[:, : len(self.knots), None])
        turns = np.einsum("rap,ap->ra", gaps / corners, np.diff(self.slopes))
        stretch[:, : len(self.knots)] *= (self.slopes[:, 0] + self.slopes[:, -1] + turns) / 2
        return (gradients * stretch) @ self.axes.T

    def _reined(self, rows: Floats) -> tuple[Floats, Floats]:
        """x · axes and its slope. It levels off beyond the range, so that one wild cell does little harm."""
        return level_off(rows @ self.axes, self.ends[0], self.ends[1], _MARGIN)

    def _corners(self, places: Floats) -> tuple[Floats, Floats]:
        lengths = np.diff(self.knots)
        gaps = places - self.knots[:, 1:-1]
        return gaps, np.sqrt(gaps**2 + (np.minimum(lengths[:, :-1], lengths[:, 1:]) / 2) ** 2)
