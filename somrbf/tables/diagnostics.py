"""Columns that would mislead a model: identifiers, codes for gaps, totals, and copies of the target."""

import re
from math import isclose

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.tables.names import name_key

NEAR_COPY_CORRELATION = 0.97
_RANKED_ROWS = 5000

_THING = (
    "row|run|sample|trial|test|case|record|obs|observation|specimen|experiment|serial|subject|part|item"
    "|batch|lot|patient|participant"
)
_IDENTIFIER = re.compile(
    rf"(?:.*[ _.-])?(?:id|uid|key|nr|no\.?)|id[ _].*|.*#|(?:{_THING})s?(?:[ _.-]?(?:id|no|num|number|index))?"
    r"|index|idx|number|rownames|unnamed: 0|__index_level_\d+__"
)
_NINES = re.compile(r"-?(?:99+(?:\.9+)?|32767|32768|65535)")
# By its count of signs, how far from the other values a code lies, as a multiple of their range.
_SPREADS = {1: 10, 2: 3, 3: 1, 4: 0.1, 5: 0.1}


def is_named_as_identifier(name: str) -> bool:
    """The values cannot tell: a swept setting runs from 1 to 100, just as a row's number does."""
    return bool(_IDENTIFIER.fullmatch(name_key(name)) or re.search(r"[a-z]I[Dd]$", name))


def missing_code(values: Floats) -> tuple[float, int] | None:
    """The smallest or largest value and its count, if it lies further out than its signs of a code allow."""
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(levels) < 3:
        return None
    # A code at one end must not hide the one at the other.
    both = len(levels) > 3 and all(_NINES.fullmatch(f"{level:g}") for level in levels[[0, -1]])
    for end, others in ((0, slice(1, -1 if both else None)), (-1, slice(1 if both else 0, -1))):
        code, count, rest = float(levels[end]), int(counts[end]), levels[others]
        is_nines, recurs, is_varied = bool(_NINES.fullmatch(f"{code:g}")), count > 1, len(rest) >= 10
        # Zero is usually meant, and so are the few levels of a designed sweep.
        if not (
            (is_nines and (recurs or is_varied)) or (code and code.is_integer() and recurs and is_varied)
        ):
            continue
        is_frequent, is_negative = count >= 3 * np.median(counts[others]), code < 0 and end == 0
        signs = sum(map(bool, [is_nines, recurs, is_frequent, is_negative, is_negative and rest[0] >= 0]))
        gap, step = abs(code - rest[end]), abs(rest[end] - rest[1 if end == 0 else -2])
        if (signs > 1 or is_nines) and gap > max(_SPREADS[signs] * np.ptp(rest), 3 * step):
            return code, count
    return None


def ends_in_its_sum(values: Floats) -> bool:
    """Whether the last value is the others' rounded sum, and too large to be so by chance."""
    rest = values[:-1][np.isfinite(values[:-1])]
    return (
        len(rest) > 0
        and abs(values[-1]) / 3 > np.abs(rest).max()
        and isclose(values[-1], rest.sum(), rel_tol=1e-3)
    )


def correlation(first: Floats, second: Floats) -> float:
    """Of the values or of their ranks, whichever is stronger; 0 where too few rows have both."""
    both = np.isfinite(first) & np.isfinite(second)
    if both.sum() < 8:
        return 0.0
    pair = np.array([first[both], second[both]])
    some = pair[:, :: 1 + len(first) // _RANKED_ROWS]
    ranks = [np.searchsorted(np.sort(row), row) + np.searchsorted(np.sort(row), row, "right") for row in some]
    with np.errstate(all="ignore"):
        return max((float(np.nan_to_num(np.corrcoef(each)[0, 1])) for each in (pair, ranks)), key=abs)
