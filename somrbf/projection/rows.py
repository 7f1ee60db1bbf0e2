"""Check, thin out and search the rows that a projection is given."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from somrbf.arrays import Floats, Integers, distinct_rows, tree_of
from somrbf.errors import InputError
from somrbf.kernels.jit import kernel
from somrbf.kernels.lanes import WIDTH, first_lane, load
from somrbf.kernels.threads import in_threads, row_chunks

# Beyond this many columns a matrix product usually finds neighbours sooner than a tree.
_MAX_TREE_COLUMNS = 20


def checked_rows(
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
        if rows.shape[1] <= _MAX_TREE_COLUMNS:
            distances, indices = self._tree.query(rows, count)
            return distances.reshape(-1, count), indices.reshape(-1, count)
        size = max(len(self.points), count * rows.shape[1])
        found = [self._by_product(rows[chunk], count) for chunk in row_chunks(len(rows), size)]
        return np.vstack([part[0] for part in found]), np.vstack([part[1] for part in found])

    def _by_product(self, rows: Floats, count: int) -> tuple[Floats, Integers]:
        mean, factors = self._factors
        scores = np.column_stack([mean - rows, np.ones(len(rows))]) @ factors.T
        indices = np.zeros((len(rows), count), np.intp)
        _lowest(scores, np.empty(count), indices)
        indices.sort()
        # The product only picks the points: it loses the digits of a short distance.
        gaps = self.points[indices] - rows[:, None]
        distances = np.sqrt(np.einsum("rkc,rkc->rk", gaps, gaps))
        order = np.argsort(distances, kind="stable")
        return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)

    @cached_property
    def _tree(self) -> Any:
        return tree_of(self.points)

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        """The mean, and each point p about it followed by ‖p‖² / 2. Spare points fill the last lanes."""
        mean = self.points.mean(axis=0)
        centred = self.points - mean
        factors = np.zeros((-(-len(centred) // WIDTH) * WIDTH, len(mean) + 1))
        factors[:, -1] = np.finfo(float).max
        factors[: len(centred)] = np.column_stack([centred, np.einsum("pc,pc->p", centred, centred) / 2])
        return mean, factors


@kernel
def _lowest(scores: Floats, kept: Floats, indices: Integers) -> None:
    """The places of each row's lowest scores. Invariant: `kept` holds the lowest so far, in rising order."""
    for row in range(len(scores)):
        kept[:] = np.inf
        for start in range(0, scores.shape[1], WIDTH):
            waiting = load(scores[row, start:]) <= kept[-1]
            while waiting:
                index, place = start + first_lane(waiting), len(kept) - 1
                waiting &= waiting - np.uint64(1)
                score = scores[row, index]
                if score < kept[place]:
                    while place > 0 and kept[place - 1] > score:
                        kept[place], indices[row, place] = kept[place - 1], indices[row, place - 1]
                        place -= 1
                    kept[place], indices[row, place] = score, index
