"""The nearest few of some points: by a tree in few columns, else by a matrix product."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from somrbf.core.arrays import Floats, Integers, tree_of
from somrbf.core.threads import over_rows
from somrbf.projection.products import ProductSearch

# Beyond this many columns a matrix product usually finds neighbours sooner than a tree.
_MAX_TREE_COLUMNS = 20
_WORK_PER_NEIGHBOUR = 4000


@dataclass(frozen=True)
class NearestPoints:
    """A search for the nearest few of some points."""

    points: Floats
    tree_columns: int = _MAX_TREE_COLUMNS  # Fewer suit points that lie on no manifold.

    def __call__(self, rows: Floats, count: int) -> tuple[Floats, Integers]:
        """The distances and the indices of each row's `count` nearest points, the nearest first."""
        if not len(rows):
            return np.empty((0, count)), np.empty((0, count), np.intp)
        if rows.shape[1] > self.tree_columns:
            return self._product.nearest(rows, count)
        tree = self._tree
        found = over_rows(
            lambda chunk: tree.query(rows[chunk], count), len(rows), _WORK_PER_NEIGHBOUR * count
        )
        distances, indices = (np.concatenate(parts).reshape(-1, count) for parts in zip(*found, strict=True))
        return distances, indices

    @cached_property
    def _tree(self) -> Any:
        return tree_of(self.points)

    @cached_property
    def _product(self) -> ProductSearch:
        return ProductSearch(self.points)
