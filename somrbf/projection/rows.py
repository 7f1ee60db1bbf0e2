"""Check and thin out the rows that a projection is given."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from somrbf.core.arrays import Flags, Floats
from somrbf.core.distinct_rows import distinct_rows
from somrbf.core.errors import InputError
from somrbf.core.threads import in_threads, row_chunks


def validate_rows(
    X: ArrayLike, estimator: Any = None, *, reset: bool = True, dtype: Any = np.float64, gaps: bool = False
) -> Floats:
    """X as a C-ordered array in which every squared distance, and every sum of them, is finite.

    With `gaps` it may hold NaN, though no row may be empty, nor a column that is to be learned.
    """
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
    if math.isnan(largest := float(np.max(ends))) and gaps:
        _check_gaps(np.isnan(rows), reset)
        largest = float(max(-np.nanmin(rows), np.nanmax(rows)))
    if not largest < limit:
        row, column = np.argwhere(np.abs(rows) >= limit if gaps else ~(np.abs(rows) < limit))[0]
        value, banned = rows[row, column], "inf" if gaps else "NaN and inf"
        advice = (
            "Rescale it, so that its square fits." if np.isfinite(value) else f"Fill in or drop {banned}."
        )
        raise InputError(f"Column {column} has {value:.3g} in row {row}. {advice}")
    if reset and 0 < largest < 1e3 * math.sqrt(np.finfo(rows.dtype).tiny):
        raise InputError(
            f"The largest value is {largest:.3g}, so distances would vanish. Rescale the columns."
        )
    return rows


def _check_gaps(gaps: Flags, columns_too: bool) -> None:
    for name, axis in (("Row", 1), ("Column", 0))[: 1 + columns_too]:
        if (empty := gaps.all(axis=axis)).any():
            raise InputError(f"{name} {empty.argmax()} has only NaN. Drop it.")


def has_gaps(rows: Floats) -> bool:
    return bool(rows.size) and math.isnan(rows.min())


def with_means_in_gaps(rows: Floats) -> Floats:
    if not has_gaps(rows):
        return rows
    gaps = np.isnan(rows)
    return np.where(gaps, np.nansum(rows, axis=0) / np.sum(~gaps, axis=0, dtype=rows.dtype).clip(1), rows)


def subsample(rows: Floats, limit: int | None, random: np.random.RandomState) -> Floats:
    """At most `limit` rows, drawn uniformly and kept in their order."""
    if limit is None or len(rows) <= limit:
        return rows
    return rows[np.sort(random.choice(len(rows), limit, replace=False))]


def distinct(rows: Floats) -> Floats:
    """The first of each set of equal rows, in float64."""
    return rows[np.sort(distinct_rows(rows)[0])].astype(np.float64, copy=False)
