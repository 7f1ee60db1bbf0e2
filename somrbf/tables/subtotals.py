"""Subtotals under any label or none, known by their values: they cut the whole table into groups."""

import numpy as np

from somrbf.core.arrays import Flags, Floats

_TOLERANCE = 2e-3  # relative; the rows may have been rounded after they were summed
_LARGEST_GROUP = 2000
_LEAST_TERMS = 9  # different values among those summed. Settings such as 10, 20, 30 and 60 add up by chance.


def find_subtotals(values: Floats) -> Flags:
    """The rows that each sum the group above them, or each the group below. `values` is (rows, columns).

    One such row may be chance, so every row must lie in a group.
    """
    with np.errstate(all="ignore"):
        below = _closing_rows(values)
        return below if below.any() else _closing_rows(values[::-1])[::-1]


def _closing_rows(values: Floats) -> Flags:
    found, filled = np.zeros(len(values), bool), np.nan_to_num(values, posinf=0, neginf=0)
    totals, start, terms = (
        [np.zeros(values.shape[1])],
        0,
        set[float](),
    )  # totals of all data, after each group
    while start < len(values):
        # A subtotal of subtotals, or the grand total.
        if _hold(values[start], totals[-1] - np.array(totals)[:-1]).any():
            found[start], start = True, start + 1
            continue
        window = values[start : start + _LARGEST_GROUP]
        sums = filled[start : start + len(window) - 1].cumsum(axis=0)
        if not (is_sum := _hold(window[1:], sums, sums / np.isfinite(window[:-1]).cumsum(axis=0))).any():
            return np.zeros_like(found)
        size = int(is_sum.argmax()) + 1
        totals.append(totals[-1] + sums[size - 1])
        if size > 1:  # a row that equals the one before is rather a repeat
            terms.update(filled[start : start + size, _equal(window[size], sums[size - 1])].ravel().tolist())
        found[start + size], start = True, start + size + 1
    return found & (len(terms) >= _LEAST_TERMS)


def _hold(rows: Floats, sums: Floats, means: Floats | float = np.nan) -> Flags:
    """Whether each row holds sums, and in its other columns only means or gaps."""
    is_sum = _equal(rows, sums)
    return (is_sum | _equal(rows, means) | np.isnan(rows)).all(axis=1) & (is_sum & (rows != 0)).any(axis=1)


def _equal(first: Floats, second: Floats | float) -> Flags:
    return np.isclose(first, second, rtol=_TOLERANCE, atol=0)
