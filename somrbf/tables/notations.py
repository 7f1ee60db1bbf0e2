"""The ways in which people write numbers and dates, and which of them a column of text follows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

Column: TypeAlias = pa.ChunkedArray

MISSING_LABELS = ("", "na", "n/a", "nan", "null", "?", "<na>", "#n/a")
# Among numbers these are gaps too. Among labels they can mean something, as "-" and "+" do in a design.
MISSING_VALUES = (
    *MISSING_LABELS,
    *("none", "missing", "n.a.", "nat", "-nan", "\\n", ".", "-", "--", "---", "–", "—"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
_CLOCK = r"(?P<h>\d{1,4}):(?P<min>[0-5]\d)(?::(?P<s>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r"(?:z|utc|gmt|(?P<sign>[+-])(?P<zone_h>\d\d):?(?P<zone_min>\d\d)?)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_MONTH = r"(?P<m>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|[ety]|ust|t?ember|ober)?\.?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_DATES = {
    "dates, year-first": r"(?P<y>\d{4})[-/.年](?P<m>\d\d?)[-/.月](?P<d>\d\d?)日?",
    "dates, day-first": rf"(?P<d>\d\d?)[-/.](?P<m>\d\d?)[-/.]{_YEAR}",
    "dates, month-first": rf"(?P<m>\d\d?)[-/](?P<d>\d\d?)[-/]{_YEAR}",
    "dates like 31 Jan 2024": rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
    "dates like Jan 31, 2024": rf"{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}",
    "dates like 2024-Jan-31": rf"(?P<y>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
}
_TIMESTAMP = rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:%s)(?:(?:t|,? +){_CLOCK} ?{_ZONE})?"
_VALUE = re.compile(
    r"[-+−–($€£¥ ]*[.,]?\d(?:[\d.,:/'’\s+−-]|(?<=[\d.])[ed](?=[-+]?\d)|(?<=\d)t(?=\d\d:))*"
    r"(?:[%$€£¥)z]|[ap]m|utc)?|[-+]?inf(?:inity)?|true|false|"
    + re.sub(r"\?P<\w+>", "?:", _TIMESTAMP % "|".join(_DATES.values())),
    re.IGNORECASE,
)
_UNIT = r"[%$A-Za-z£¥°Α-я‰€][^ \d]{0,11}(?:[123](?:/[a-z]+)?)?"  # digits only as powers, as in m3/h
_AMOUNT = (
    r"^(?P<sign>[-−(]?)(?P<before>[$€£¥]?) ?"
    r"(?P<number>[-+−–]?[\d.,'’ ]*\d\.?(?:[eE][+-]?\d+|[dD][+-]\d+)?\)?)"
    rf" ?(?P<after>(?:{_UNIT})?)$"
)


def looks_like_value(cell: str) -> bool:
    """A quick, loose test for a number, date or time, for the few rows that decide a file's layout."""
    return _VALUE.fullmatch(unicodedata.normalize("NFKC", cell).strip()) is not None


def without(cells: Column, markers: Collection[str]) -> Column:
    """The cells trimmed, with null for each marker in any letter case."""
    cells = pc.utf8_trim(pc.utf8_trim_whitespace(cells), "\0\u200b\ufeff")
    gaps = pc.is_in(pc.utf8_lower(cells), pa.array([marker.strip().lower() for marker in markers]))
    return pc.if_else(gaps, None, cells)


def usual_unit(sample: Column) -> str:
    """The unit that at least half of these cells have, such as mm, % or $, or else ""."""
    amounts = (re.match(_AMOUNT, unicodedata.normalize("NFKC", cell)) for cell in sample.to_pylist())
    units = Counter(amount["before"] + amount["after"] for amount in amounts if amount)
    common = (unit for unit, count in units.items() if 2 * count >= len(sample))
    return next((unit for unit in common if unit.lower() not in ("", "am", "pm")), "")


def in_unit(cells: Column, unit: str) -> Column:
    """The numbers of the cells that have this unit, and null for the others."""
    if not unit:
        return cells
    sign, before, number, after = pc.extract_regex(pc.utf8_normalize(cells, "NFKC"), _AMOUNT).flatten()
    has_unit = pc.equal(pc.binary_join_element_wise(before, after, ""), unit)
    return pc.if_else(has_unit, pc.binary_join_element_wise(sign, number, ""), None)


def _matching(cells: Column, pattern: str) -> Column:
    return pc.if_else(pc.match_substring_regex(cells, f"(?i)^(?:{pattern})$"), cells, None)


def _whole_numbers(cells: Column) -> Column:
    return pc.utf8_ltrim(_matching(cells, r"[+-]?\d{1,18}"), "+").cast(pa.int64())


def _numbers(cells: Column, mark: str) -> Column:
    cells = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), "[−–]", "-")
    cells = pc.replace_substring_regex(cells, r"^\((.+)\)$|^(.+)-$", r"-\1\2")  # as accountants write them
    group = "[, '’]" if mark == "." else "[. '’]"
    whole = rf"(?:\d+|[1-9]\d?\d?(?:{group}\d\d\d)+)"
    number = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+|d[+-]\d+)?"
    cells = pc.replace_substring_regex(_matching(cells, rf"[+-]?(?:{number}|inf|infinity)"), group, "")
    return pc.replace_substring_regex(pc.replace_substring(cells, mark, "."), "[dD]", "e").cast(pa.float64())


def _booleans(cells: Column) -> Column:
    return _matching(cells, "true|false").cast(pa.bool_())


def _part(parts: Column, name: str) -> Column:
    """A captured number; an optional one that is absent is zero."""
    digits = pc.replace_substring(pc.struct_field(parts, name), ",", ".")
    return pc.utf8_lpad(digits, 1, "0").cast(pa.float64())


def _duration(hours: Column, minutes: Column, seconds: Column | float) -> Column:
    total = pc.add(pc.multiply(pc.add(pc.multiply(hours, 60), minutes), 60), seconds)
    return pc.round(pc.multiply(total, 1e6)).cast(pa.int64()).cast(pa.duration("us"))


def _clock(parts: Column) -> Column:
    hours, half = _part(parts, "h"), pc.struct_field(parts, "half")
    hours = pc.if_else(pc.and_(pc.equal(hours, 12), pc.not_equal(half, "")), 0.0, hours)
    hours = pc.if_else(pc.and_(pc.equal(half, "pm"), pc.less(hours, 12)), pc.add(hours, 12), hours)
    return _duration(hours, _part(parts, "min"), _part(parts, "s"))


def _times(cells: Column) -> Column:
    return _clock(pc.extract_regex(pc.utf8_lower(cells), f"^{_CLOCK}$"))


def _dates(cells: Column, pattern: str) -> Column:
    parts = pc.extract_regex(pc.utf8_lower(cells), f"^{_TIMESTAMP % pattern}$")
    month = "%b" if _MONTH in pattern else "%m"
    day = pc.binary_join_element_wise(*(pc.struct_field(parts, name) for name in "ymd"), " ")
    short, long = (pc.strptime(day, f"{year} {month} %d", "us", error_is_null=True) for year in ("%y", "%Y"))
    midnight = pc.if_else(pc.equal(pc.utf8_length(pc.struct_field(parts, "y")), 2), short, long)
    zone = _duration(_part(parts, "zone_h"), _part(parts, "zone_min"), 0.0)
    zone = pc.multiply(zone, pc.if_else(pc.equal(pc.struct_field(parts, "sign"), "-"), 1, -1))
    return pc.add(pc.add(midnight, _clock(parts)), zone)


# Each gives null for a cell that it cannot read. Where several read a column, the first is preferred.
NOTATIONS: dict[str, Callable[[Column], Column]] = {
    "whole numbers": _whole_numbers,
    "numbers with a decimal point": partial(_numbers, mark="."),
    "numbers with a decimal comma": partial(_numbers, mark=","),
    "true or false": _booleans,
    "times": _times,
    **{name: partial(_dates, pattern=pattern) for name, pattern in _DATES.items()},
}
WHOLE, POINT, COMMA = NUMBERS = list(NOTATIONS)[:3]
# These say how their writer means 1,234 or 01/02/2024. A decimal point does not: it is every program's.
REGIONAL = (COMMA, "dates, day-first", "dates, month-first")
# Arrow's own parser reads the usual spelling of these, many times faster than a pattern does.
_ARROW_TYPES = {WHOLE: pa.int64(), POINT: pa.float64(), "dates, year-first": pa.timestamp("us")}


def parse(cells: Column, notation: str) -> Column:
    """The values of cells that are trimmed and have null for their gaps."""
    if notation in _ARROW_TYPES:
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(_ARROW_TYPES[notation])  # a failing cast is slow, so fail on a few
            return cells.cast(_ARROW_TYPES[notation])
    return NOTATIONS[notation](cells)
