"""Array types, and the search tree."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def tree_of(points: Floats) -> Any:
    """A k-d tree that is quick to build. Its import is slow, and most predictions need none."""
    from scipy.spatial import KDTree

    return KDTree(points, leafsize=32, balanced_tree=False)
