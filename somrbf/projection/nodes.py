"""A trained map's nodes, and what can be read from them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.projection.lookup import find_winners
from somrbf.projection.neighbourhood import lattice_positions
from somrbf.projection.products import ProductSearch
from somrbf.projection.surface import Surface
from somrbf.projection.tiles import Tiles, tile_nodes, to_tiles

_NEIGHBOURS_PER_DIMENSION = 8


@dataclass(frozen=True)
class Nodes:
    """A lattice, and its prototypes in C order. All else is derived when it is first needed."""

    shape: tuple[int, ...]
    prototypes: Floats

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Nodes, (self.shape, self.prototypes)

    @cached_property
    def positions(self) -> Floats:
        return lattice_positions(self.shape)

    @cached_property
    def surface(self) -> Surface:
        neighbours = _NEIGHBOURS_PER_DIMENSION * len(self.shape)
        return Surface(self.prototypes.astype(np.float64, copy=False), self.positions, neighbours)

    @cached_property
    def _tiles(self) -> Tiles:
        return to_tiles(self.prototypes, tile_nodes(self.shape))

    @cached_property
    def _product(self) -> ProductSearch:
        return ProductSearch(self.prototypes)

    def winners(self, rows: Floats) -> Integers:
        return find_winners(rows, self._product, self._tiles)

    def points_at(self, positions: Floats) -> Floats:
        """Multilinear interpolation between the prototypes, which goes on straight beyond the edges."""
        cells = np.clip(np.floor(positions), 0, np.maximum(np.array(self.shape) - 2, 0)).astype(int)
        points = np.zeros((len(positions), self.prototypes.shape[1]))
        for corner in product((0, 1), repeat=len(self.shape)):
            weights = np.where(corner, positions - cells, 1 - positions + cells).prod(axis=1, keepdims=True)
            points += weights * self.prototypes[np.ravel_multi_index((cells + corner).T, self.shape, "clip")]
        return points

    def u_matrix(self) -> Floats:
        grid = self.prototypes.reshape(*self.shape, -1)
        sums, counts = np.zeros(self.shape), np.zeros(self.shape)
        for axis in range(len(self.shape)):
            gaps = np.linalg.norm(np.diff(grid, axis=axis), axis=-1)
            for end in (np.s_[1:], np.s_[:-1]):
                nodes = (slice(None),) * axis + (end,)
                sums[nodes] += gaps
                counts[nodes] += 1
        return sums / np.maximum(counts, 1)
