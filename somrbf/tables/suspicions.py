"""Columns that would mislead a model: identifiers, codes for gaps, and copies of the target."""

import re

import numpy as np

from somrbf.arrays import Floats
from somrbf.tables.names import name_key

NEAR_COPY_CORRELATION = 0.98

_THING = (
    "row|run|sample|trial|test|case|record|obs|observation|specimen|experiment|serial|subject|part|item"
    "|batch|lot|patient|participant"
)
_IDENTIFIER = re.compile(
    rf"(?:.*[ _.-])?(?:id|uid|key|nr|no\.?)|id[ _].*|.*#|(?:{_THING})s?(?:[ _.-]?(?:id|no|num|number|index))?"
    r"|index|idx|number|rownames|unnamed: 0|__index_level_\d+__"
)
_NINES = re.compile(r"-?(?:99+(?:\.9+)?|32767|32768|65535)")


def is_named_as_identifier(name: str) -> bool:
    """The values cannot tell: a swept setting runs from 1 to 100, just as a row's number does."""
    return bool(_IDENTIFIER.fullmatch(name_key(name)) or re.search(r"[a-z]I[Dd]$", name))


def missing_code(values: Floats) -> tuple[float, int] | None:
    """A value that recurs far outside all the others, and how often."""
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(levels) < 3:
        return None
    for end, others in ((0, slice(1, None)), (-1, slice(-1))):
        code, count, rest = float(levels[end]), int(counts[end]), levels[others]
        gap, spread = abs(code - rest[end]), rest[-1] - rest[0]
        if _NINES.fullmatch(f"{code:g}"):
            is_code = count >= 2 and gap > spread * (1 if code < 0 else 3)
        else:
            # The levels of a designed sweep are few and equally frequent, and zero is usually meant.
            stands_out = len(rest) >= 10 and count >= 3 * np.median(counts[others]) and code != 0
            has_odd_sign = code <= -1 and rest[0] >= 0 and gap > max(spread / 10, 10 * (rest[1] - rest[0]))
            is_code = stands_out and code.is_integer() and (gap > 3 * spread or has_odd_sign)
        if is_code:
            return code, count
    return None


def correlation(first: Floats, second: Floats) -> float:
    """Over the rows that have both, and 0 where those are too few to tell."""
    both = np.isfinite(first) & np.isfinite(second)
    if both.sum() < 8:
        return 0.0
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(np.corrcoef(first[both], second[both])[0, 1]))
