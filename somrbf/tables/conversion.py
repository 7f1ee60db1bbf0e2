"""From columns of text to columns of values, without guessing."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.arrays import Floats, Integers
from somrbf.tables.names import quoted
from somrbf.tables.notations import (
    COMMA,
    MISSING_LABELS,
    MISSING_VALUES,
    NOTATIONS,
    POINT,
    WHOLE,
    Column,
    looks_like_value,
    parse,
    without,
)
from somrbf.tables.options import ReadOptions

# What a column's cells can be besides a notation.
BLANK = "nothing at all"
GAPS = "nothing but gaps"
CODES = "digits that a number would not keep"
NO_COMMAS = "free of commas"
NO_HUNDREDS = "free of bare three-digit numbers"
_ONLY_A_POINT = re.compile(r"-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,})|\d\.\d+[eE][+-]?\d+)")
_RIVALS = {
    "point": ("comma", "--decimal-mark point or --decimal-mark comma"),
    "day-first": ("month-first", "--date-order day-first or --date-order month-first"),
}


def kind_of(type_: pa.DataType) -> str:
    """number, date, time, category or other."""
    types = pa.types
    if types.is_integer(type_) or types.is_floating(type_) or types.is_decimal(type_):
        return "number"
    if types.is_timestamp(type_) or types.is_date(type_):
        return "date"
    if types.is_duration(type_) or types.is_time(type_):
        return "time"
    labels = (types.is_string, types.is_large_string, types.is_boolean, types.is_dictionary, types.is_null)
    return "category" if any(test(type_) for test in labels) else "other"


def as_floats(column: Column) -> Floats:
    """Numbers as they are, dates in days since 1970 and times in hours, with NaN for gaps."""
    kind = kind_of(column.type)
    if kind == "date":
        return (column.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    if kind == "time":
        if pa.types.is_time(column.type):
            column = column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
        return column.to_numpy() / np.timedelta64(1, "h")
    return column.cast(pa.float64(), safe=False).to_numpy()


def possible_values(cells: Column, missing: Collection[str], keep_codes: bool) -> dict[str, Column | None]:
    """The column under each notation that reads every cell of it."""
    if any(_ONLY_A_POINT.fullmatch(cell or "") for cell in cells[:20].to_pylist()):
        with suppress(pa.ArrowInvalid):
            return {POINT: _plain_numbers(cells)}  # most columns of most files end here
    if not all(map(looks_like_value, _filled(cells[:20], missing).drop_null().to_pylist())):
        return {}
    filled = _filled(cells, missing)
    if filled.null_count == len(filled):
        blank = without(cells, [""]).null_count == len(cells)
        return dict.fromkeys([*NOTATIONS, NO_COMMAS, NO_HUNDREDS, GAPS, *([BLANK] if blank else [])])
    sample = filled.drop_null()[:100]
    if keep_codes and pc.all(pc.ascii_is_alnum(sample)).as_py() and _holds_codes(filled):
        return {CODES: None}
    found: dict[str, Column | None] = {}
    for notation in NOTATIONS:
        if found and notation.split()[0] != list(found)[-1].split()[0]:
            break  # only notations of one family can be rivals
        if parse(sample, notation).null_count:
            continue
        if (values := parse(filled, notation)).null_count == filled.null_count:
            found[notation] = values
    if WHOLE in found:
        return found | dict.fromkeys([POINT, COMMA, NO_COMMAS, NO_HUNDREDS])
    if len(found) > 1:
        signs = {NO_COMMAS: ",", NO_HUNDREDS: r"^\d\d\d$"}
        found |= {
            sign: None
            for sign, it in signs.items()
            if not pc.any(pc.match_substring_regex(filled, it)).as_py()
        }
    return found


def convert(cells: Column, notation: str | None, missing: Collection[str]) -> Column:
    """Values under a notation that is known to fit, or else labels."""
    if notation is None:
        distinct = cells.unique()
        labels = pc.utf8_normalize(without(distinct, [*MISSING_LABELS, *missing]), "NFC")
        labels = pc.replace_substring(labels, "\N{NO-BREAK SPACE}", " ")
        return cells if labels == distinct else labels.take(pc.index_in(cells, distinct))
    if notation == POINT:
        with suppress(pa.ArrowInvalid):
            return _plain_numbers(cells)
    return parse(_filled(cells, missing), notation)


def _filled(cells: Column, missing: Collection[str]) -> Column:
    """Codes that are numbers stay for now, to be compared by value: -200 is also -200,0."""
    if pc.all(pc.ascii_is_decimal(cells)).as_py():
        return cells
    return without(cells, [*MISSING_VALUES, *(code for code in missing if not numbers_among([code]))])


def _plain_numbers(cells: Column) -> Column:
    numbers = cells.cast(pa.float64())
    return pc.if_else(gaps, None, numbers) if pc.any(gaps := pc.is_nan(numbers)).as_py() else numbers


def without_codes(values: Column, missing: Collection[str]) -> Column:
    if not (codes := numbers_among(missing)) or kind_of(values.type) != "number":
        return values
    precision = pa.float32() if values.type == pa.float32() else pa.float64()
    return pc.if_else(pc.is_in(values.cast(precision, safe=False), pa.array(codes, precision)), None, values)


def _holds_codes(cells: Column) -> bool:
    """Whether a number would lose digits of some cell: 007, 0x1F, or a serial too long to hold."""
    lengths = pc.binary_length(cells)
    suspects = pc.or_(pc.and_(pc.starts_with(cells, "0"), pc.greater(lengths, 1)), pc.greater(lengths, 18))
    return bool(pc.any(pc.match_substring_regex(cells.filter(suspects), r"^(0[xX]\w+|\d+)$")).as_py())


def choose_notations(possible: dict[str, set[str]], options: ReadOptions) -> dict[str, str | None]:
    """One notation for each column, or None to leave it as text.

    1,234 and 01/02/2024 have two readings. An option decides, or else the file's other columns do.
    """
    ranked = {name: [each for each in NOTATIONS if each in fits] for name, fits in possible.items()}
    habits = {fits[0].split()[-1] for fits in ranked.values() if len(fits) == 1}
    chosen: dict[str, str | None] = {}
    for name, fits in ranked.items():
        if not fits or GAPS in possible[name]:
            chosen[name] = None
        elif fits[0] == WHOLE or len(fits) == 1:
            chosen[name] = fits[0]
        else:
            by_ending = {notation.split()[-1]: notation for notation in fits}
            said = options.date_order if "day-first" in by_ending else options.decimal_mark
            chosen[name] = by_ending.get(said or _likely_ending(habits & by_ending.keys(), possible[name]))
    return chosen


def _likely_ending(habits: set[str], signs: set[str]) -> str:
    """With no habit to follow, 1.234 is a decimal and 1,234 is open. Beside 998, neither is a decimal."""
    mark = "point" if NO_COMMAS in signs else "comma"
    ending = next(iter(habits)) if len(habits) == 1 else "point" if NO_COMMAS in signs else ""
    return "" if ending == mark and NO_HUNDREDS not in signs else ending


def numbers_among(codes: Collection[object]) -> list[float]:
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(str(code).replace(",", ".")))
    return numbers


@dataclass(frozen=True)
class Attempt:
    """The nearest that a column of text comes to being values."""

    values: Column
    strays: Integers  # the rows that this reading fails on
    disputed: Integers  # the rows that a rival notation reads otherwise
    choice: str  # the options that settle such a dispute

    def complaint(self, cells: Column, name: str) -> tuple[int, str] | None:
        """The first row at fault, and the rest of a sentence that starts with its place."""
        if len(self.strays):
            row = int(self.strays[0])
            others = f" (one of {len(self.strays):,} such cells)" if len(self.strays) > 1 else ""
            word = quoted(cells[row].as_py())
            return row, (
                f"has {word} in {quoted(name)}, which is not a {kind_of(self.values.type)}{others}. "
                f"Correct it, or pass --missing {word} to read it as a gap."
            )
        if len(self.disputed):
            row = int(self.disputed[0])
            word = quoted(cells[row].as_py())
            return row, f"has {word} in {quoted(name)}, which can be read in two ways. Pass {self.choice}."
        return None


def attempt(cells: Column, kinds: Collection[str]) -> Attempt:
    """Read text as values of one of these kinds, by the notation that reads the most of it."""
    filled = without(cells, MISSING_VALUES)
    distinct = pa.chunked_array([filled.unique()])
    rows = pc.index_in(filled, distinct)
    sample = distinct[:: len(distinct) // 200 + 1]
    trials = {notation: parse(sample, notation) for notation in NOTATIONS}
    gaps = {name: trial.null_count for name, trial in trials.items() if kind_of(trial.type) in kinds}
    close = [name for name in gaps if gaps[name] == min(gaps.values())][:3]
    readings = {name: parse(distinct, name).take(rows) for name in close}
    best = min(readings, key=lambda name: readings[name].null_count)
    values, disputed, choice = readings[best], np.empty(0, np.int64), ""
    for ending, (rival_ending, options) in _RIVALS.items():
        rival = readings.get(best.replace(ending, rival_ending))
        if best.endswith(ending) and rival is not None and rival.null_count == values.null_count:
            disputed, choice = np.flatnonzero(pc.not_equal(values, rival).fill_null(False)), options
    return Attempt(values, np.flatnonzero(pc.and_(values.is_null(), filled.is_valid())), disputed, choice)
