"""Array types, and the operations on rows that every part needs."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def distinct_rows(rows: Floats) -> tuple[Integers, Integers]:
    """The first row of each kind, and each row's kind. Their order does not depend on the table's."""
    # Adding zero turns −0.0 into 0.0, so that equal rows have equal bytes.
    as_bytes = np.ascontiguousarray(rows + 0.0).view(np.dtype((np.void, rows.itemsize * rows.shape[1])))
    _, first, kinds = np.unique(as_bytes.ravel(), return_index=True, return_inverse=True)
    return first, kinds


def varies(values: Floats | Integers, places: Integers) -> Flags:
    """For each place, whether the values there differ."""
    one = np.empty(places.max() + 1, values.dtype)
    one[places] = values
    return np.bincount(places, values != one[places]) > 0


def tree_of(points: Floats) -> Any:
    """A k-d tree that is quick to build. Its import is slow, and most predictions need none."""
    from scipy.spatial import KDTree

    return KDTree(points, leafsize=32, balanced_tree=False)
