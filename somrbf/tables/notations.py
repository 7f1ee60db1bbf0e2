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
)
# #DIV/0!, #SPILL!, #WERT!, LibreOffice's Err:502, and the #### of a column that is too narrow.
_SPREADSHEET_ERROR = r"#[¡¿]?[^\s\d#!?]{3,}\d?[!?]|#(?:getting_data|nv|n/[abd]|н/д)|###+|err:\d\d\d"
_INVISIBLE = "\0\u200b\ufeff"
_CLOCK = r"(?P<h>\d{1,4}):(?P<min>[0-5]\d)(?::(?P<s>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r"(?:z|utc|gmt|(?P<sign>[+-])(?P<zone_h>\d\d):?(?P<zone_min>\d\d)?)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_MONTH = r"(?P<m>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|[ety]|ust|t?ember|ober)?\.?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_DATES = {
    "dates, year-first": r"(?P<y>\d{4})[-/. 年](?P<m>\d\d?)[-/. 月](?P<d>\d\d?)日?",
    "dates, day-first": rf"(?P<d>\d\d?)[-/. ](?P<m>\d\d?)[-/. ]{_YEAR}",
    "dates, month-first": rf"(?P<m>\d\d?)[-/ ](?P<d>\d\d?)[-/ ]{_YEAR}",
    "dates like 31 Jan 2024": rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
    "dates like Jan 31, 2024": rf"{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}",
    "dates like 2024-Jan-31": rf"(?P<y>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
}
_TIMESTAMPS = {
    **{
        name: rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{date}(?:(?:[t_:]|,? +){_CLOCK} ?{_ZONE})?"
        for name, date in _DATES.items()
    },
    # Without a time, eight digits are a number.
    "dates like 20240131:1330": r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)[t_: -](?P<h>[0-2]\d):?(?P<min>[0-5]\d)"
    rf"(?::?(?P<s>[0-5]\d(?:\.\d+)?))?(?P<half>){_ZONE}",
}
_NOT_NUMBERS = re.sub(
    r"\?P<\w+>", "?:", "|".join([r"[-+]?inf(?:inity)?|true|false", f"-?{_CLOCK}", *_TIMESTAMPS.values()])
)
_LIKE_A_VALUE = re.compile(
    r"[-+−–($€£¥ ]*[.,]?\d(?:[\d.,:/'’\s+−-]|(?<=[\d.])[ed](?=[-+]?\d)|(?<=\d)t(?=\d\d:))*"
    rf"(?:[%$€£¥)z]|[ap]m|utc)?|{_NOT_NUMBERS}",
    re.IGNORECASE,
)
_SINGLE_VALUE = re.compile(
    r"(?:[-+−–($€£¥]+ ?)?(?:(?:\d{1,3}(?:[,. '’]\d\d\d)+|\d+)(?:[.,]\d*)?|[.,]\d+)(?:[ed][-+]?\d+)?"
    rf" ?[-%$€£¥)]?|{_NOT_NUMBERS}",
    re.IGNORECASE,
)
_UNIT = r"[%$A-Za-z£¥°Α-я‰€][^\s\d,;|]{0,11}(?:[123](?:/[a-z]+)?)?"  # digits only as powers, as in m3/h
_AMOUNT = (
    r"^(?P<sign>[-−(]?)(?P<before>[$€£¥]?) ?"
    r"(?P<number>[-+−–]?[\d.,'’ ]*\d\.?(?:[eE][+-]?\d+|[dD][+-]\d+)?\)?)"
    rf" ?(?P<after>(?:{_UNIT})?)$"
)


def looks_like_value(cell: str) -> bool:
    """A loose test, which a mistyped number, date or time passes too."""
    return _LIKE_A_VALUE.fullmatch(_plain(cell)) is not None


def is_single_value(cell: str) -> bool:
    """A strict test, which two values that a wrong separator left together do not pass."""
    return _SINGLE_VALUE.fullmatch(_plain(cell)) is not None


def is_quantity(cell: str) -> bool:
    amount = re.match(_AMOUNT, _plain(cell))
    return bool(amount and amount["after"] and is_single_value(amount["number"]))


def is_missing(cell: str) -> bool:
    cell = _plain(cell).lower()
    return cell in MISSING_VALUES or re.fullmatch(_SPREADSHEET_ERROR, cell) is not None


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().strip(_INVISIBLE).removeprefix("'")


def with_nulls(cells: Column, markers: Collection[str]) -> Column:
    """The cells trimmed, with null for each marker in any letter case and for spreadsheets' errors."""
    cells = pc.utf8_trim(pc.utf8_trim_whitespace(cells), _INVISIBLE)
    if pc.any(pc.starts_with(cells, "'")).as_py():  # it only keeps a spreadsheet from running the cell
        cells = pc.replace_substring_regex(cells, r"^'([-+=@])", r"\1")
    lower = pc.utf8_lower(cells)
    gaps = pc.is_in(lower, pa.array([marker.strip().lower() for marker in markers], pa.string()))
    if pc.any(pc.or_(pc.starts_with(lower, "#"), pc.starts_with(lower, "err:"))).as_py():
        gaps = pc.or_kleene(gaps, pc.match_substring_regex(lower, f"^(?:{_SPREADSHEET_ERROR})$"))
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
    parts = pc.extract_regex(pc.utf8_lower(cells), f"^(?P<minus>[-−]?){_CLOCK}$")
    return pc.multiply(_clock(parts), pc.if_else(pc.equal(pc.struct_field(parts, "minus"), ""), 1, -1))


def _dates(cells: Column, pattern: str) -> Column:
    parts = pc.extract_regex(pc.utf8_lower(cells), f"^{pattern}$")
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
    **{name: partial(_dates, pattern=pattern) for name, pattern in _TIMESTAMPS.items()},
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
