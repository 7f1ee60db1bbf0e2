"""Check, thin out and search the rows that a projection is given."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from somrbf.core.arrays import Floats, Integers, tree_of
from somrbf.core.distinct_rows import distinct_rows
from somrbf.core.errors import InputError
from somrbf.core.threads import in_threads, over_rows, row_chunks
from somrbf.projection.products import ProductSearch

# Beyond this many columns a matrix product usually finds neighbours sooner than a tree.
_MAX_TREE_COLUMNS = 20
_WORK_PER_NEIGHBOUR = 4000


def validate_rows(
    X: ArrayLike, estimator: Any = None, *, reset: bool = True, dtype: Any = np.float64
) -> Floats:
    """X as a C-ordered array in which every squared distance, and every sum of them, is finite."""
    options = {"dtype": dtype, "order": "C", "ensure_all_finite": False}
    try:
        with np.errstate(over="ignore"):
            rows = (
                validate_data(estimator, X, reset=reset, **options)
                if estimator
                else check_array(X, **options)
            )
    except ValueError as error:
        lines = str(error).strip().splitlines()
        raise InputError(" ".join(lines if len(lines) < 3 else [lines[0], lines[-1]])) from error
    # The margin leaves room for sums over rows, and for prototypes that start outside the rows' box.
    limit = math.sqrt(np.finfo(rows.dtype).max / rows.shape[1]) / 1e6
    # A chunk at a time, so that its second pass reads from the cache.
    ends = in_threads(
        lambda chunk: (-rows[chunk].min(), rows[chunk].max()), row_chunks(len(rows), 4 * rows.shape[1])
    )
    if not (largest := float(np.max(ends))) < limit:
        row, column = np.argwhere(~(np.abs(rows) < limit))[0]
        value = rows[row, column]
        advice = (
            "Rescale it, so that its square fits." if np.isfinite(value) else "Fill in or drop NaN and inf."
        )
        raise InputError(f"Column {column} has {value:.3g} in row {row}. {advice}")
    if reset and 0 < largest < 1e3 * math.sqrt(np.finfo(rows.dtype).tiny):
        raise InputError(
            f"The largest value is {largest:.3g}, so distances would vanish. Rescale the columns."
        )
    return rows


def subsample(rows: Floats, limit: int | None, random: np.random.RandomState) -> Floats:
    """At most `limit` rows, drawn uniformly and kept in their order."""
    if limit is None or len(rows) <= limit:
        return rows
    return rows[np.sort(random.choice(len(rows), limit, replace=False))]


def distinct(rows: Floats) -> Floats:
    """The first of each set of equal rows, in float64."""
    return rows[np.sort(distinct_rows(rows)[0])].astype(np.float64, copy=False)


@dataclass(frozen=True)
class NearestPoints:
    """A search for the nearest few of some points."""

    points: Floats

    def __call__(self, rows: Floats, count: int) -> tuple[Floats, Integers]:
        """The distances and the indices of each row's `count` nearest points, the nearest first."""
        if rows.shape[1] > _MAX_TREE_COLUMNS:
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
