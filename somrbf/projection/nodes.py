"""A trained map's nodes, and what can be read from them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.projection.lattice import Lattice
from somrbf.projection.lookup import find_winners
from somrbf.projection.products import ProductSearch
from somrbf.projection.surface import Surface
from somrbf.projection.tiles import Tiles, tile_nodes, to_tiles

_NEIGHBOURS_PER_DIMENSION = 8


@dataclass(frozen=True)
class Nodes:
    """A lattice, and its prototypes in C order. All else is derived when it is first needed."""

    shape: tuple[int, ...]
    prototypes: Floats
    topology: str = "rectangular"
    toroidal: bool = False

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Nodes, (self.shape, self.prototypes, self.topology, self.toroidal)

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice(self.shape, self.topology, self.toroidal)

    @property
    def positions(self) -> Floats:
        return self.lattice.positions

    @cached_property
    def surface(self) -> Surface:
        neighbours = _NEIGHBOURS_PER_DIMENSION * len(self.shape)
        return Surface(self.prototypes.astype(np.float64, copy=False), self.lattice.embedded, neighbours)

    @cached_property
    def _tiles(self) -> Tiles:
        return to_tiles(self.prototypes, tile_nodes(self.shape))

    @cached_property
    def _product(self) -> ProductSearch:
        return ProductSearch(self.prototypes)

    def winners(self, rows: Floats) -> Integers:
        return find_winners(rows, self._product, self._tiles)

    def completed(self, rows: Floats) -> Floats:
        """A copy with the winner's values in each gap. That node still wins, by as much or more."""
        rows, gaps = rows.copy(), np.isnan(rows)
        some = gaps.any(axis=1)
        winners = self.winners(rows[some].astype(self.prototypes.dtype))
        rows[gaps] = self.prototypes[winners][gaps[some]]
        return rows

    def points_at(self, positions: Floats) -> Floats:
        """Multilinear interpolation between the prototypes, which goes on straight beyond the edges."""
        positions = self.lattice.indices_at(positions)
        cells = np.clip(np.floor(positions), 0, np.maximum(np.array(self.shape) - 2, 0)).astype(int)
        points = np.zeros((len(positions), self.prototypes.shape[1]))
        for corner in product((0, 1), repeat=len(self.shape)):
            weights = np.where(corner, positions - cells, 1 - positions + cells).prod(axis=1, keepdims=True)
            points += weights * self.prototypes[np.ravel_multi_index((cells + corner).T, self.shape, "clip")]
        return points

    def u_matrix(self) -> Floats:
        edges, count = self.lattice.edges, len(self.prototypes)
        gaps = np.linalg.norm(self.prototypes[edges[:, 0]] - self.prototypes[edges[:, 1]], axis=1)
        sums = np.bincount(edges.ravel(), gaps.repeat(2), count)
        return (sums / np.bincount(edges.ravel(), minlength=count).clip(1)).reshape(self.shape)
