"""Where a map's nodes lie: in rows and columns or in hexagons, on a sheet or on a torus."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somrbf.core.arrays import Floats, Integers, tree_of

TOPOLOGIES = ("rectangular", "hexagonal")
_ROW_HEIGHT = 3**0.5 / 2


@dataclass(frozen=True)
class Lattice:
    """Nodes are in C order. In hexagons, every other node along the second axis is half a step further on."""

    shape: tuple[int, ...]
    topology: str = "rectangular"
    toroidal: bool = False

    @property
    def is_hexagonal(self) -> bool:
        return self.topology == "hexagonal"

    @cached_property
    def positions(self) -> Floats:
        """Neighbours are 1 apart."""
        places = np.indices(self.shape, dtype=np.float64).reshape(len(self.shape), -1).T.copy()
        if not self.is_hexagonal:
            return places
        return np.column_stack([places[:, 0] + places[:, 1] % 2 / 2, places[:, 1] * _ROW_HEIGHT])

    def indices_at(self, positions: Floats) -> Floats:
        """The inverse of `positions`, between the nodes too."""
        if not self.is_hexagonal:
            return positions
        row = positions[:, 1] / _ROW_HEIGHT
        return np.column_stack([positions[:, 0] - np.abs((row + 1) % 2 - 1) / 2, row])

    @cached_property
    def embedded(self) -> Floats:
        """Points whose plain distances are the nodes'. On a torus each axis is a circle, with steps of 1."""
        if not self.toroidal:
            return self.positions
        sides = np.array(self.shape)
        steps = [1, _ROW_HEIGHT] if self.is_hexagonal else np.ones(len(sides))
        angles, radii = 2 * np.pi * self.positions / (sides * steps), steps / (2 * np.sin(np.pi / sides))
        return np.hstack([radii * np.cos(angles), radii * np.sin(angles)])

    @cached_property
    def edges(self) -> Integers:
        """Each pair of nodes that share a side, as (pairs, 2)."""
        return tree_of(self.embedded).query_pairs(1.2, output_type="ndarray")

    def touch(self, these: Integers, those: Integers) -> np.ndarray:
        """Whether nodes share a side or a corner."""
        if self.is_hexagonal:
            return np.linalg.norm(self.embedded[these] - self.embedded[those], axis=1) < 1.2
        steps = np.abs(self.positions[these] - self.positions[those])
        return (np.minimum(steps, self.shape - steps) if self.toroidal else steps).max(axis=1) <= 1
