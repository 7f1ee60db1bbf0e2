"""Text that is meant as values, and what keeps it from being read as them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Integers
from somrbf.tables.kinds import column_kind
from somrbf.tables.missing_codes import code_option
from somrbf.tables.names import quoted
from somrbf.tables.notations import (
    MISSING_VALUES,
    NOTATIONS,
    NUMBERS,
    Column,
    in_unit,
    looks_like_value,
    parse,
    usual_unit,
    with_nulls,
)

_ALTERNATIVES = {
    "point": ("comma", "--decimal-mark point or --decimal-mark comma"),
    "day-first": ("month-first", "--date-order day-first or --date-order month-first"),
}


@dataclass(frozen=True)
class BestParse:
    """The nearest that a column of text comes to being values."""

    values: Column
    unit: str
    invalid: Integers  # the rows that this reading fails on
    ambiguous: Integers  # the rows that another notation reads otherwise
    choice: str  # the options that settle such an ambiguity

    def error(self, cells: Column, name: str) -> tuple[int, str] | None:
        """The first row at fault, and the rest of a sentence that starts with its place."""
        if not len(rows := self.invalid if len(self.invalid) else self.ambiguous):
            return None
        row, word = int(rows[0]), quoted(cells[int(rows[0])].as_py())
        start = f"has {word} in {quoted(name)}, which"
        if not len(self.invalid):
            return row, f"{start} can be read in two ways. Pass {self.choice}."
        kind = column_kind(self.values.type) + (f" in {self.unit}" if self.unit else "")
        if looks_like_value(cells[row].as_py()) and len(good := cells.filter(self.values.is_valid())):
            kind += f" written like {quoted(good[0].as_py())}"
        others = f" (one of {len(rows):,} such cells)" if len(rows) > 1 else ""
        option = code_option("--missing", name, cells[row].as_py())
        advice = f"Correct it, or pass {option} to read it as a gap."
        return row, f"{start} is not a {kind}{others}. {advice}"


def best_parse(cells: Column, kinds: Collection[str], usual: str = "") -> BestParse:
    """Read text as values of one of these kinds, by the notation that reads the most of it.

    The `usual` notation wins a tie.
    """
    filled = with_nulls(cells, MISSING_VALUES)
    unit = usual_unit(_sample(filled)) if "number" in kinds else ""
    distinct = pa.chunked_array([filled.unique()])
    rows, distinct = pc.index_in(filled, distinct), in_unit(distinct, unit)
    trials = {notation: parse(_sample(distinct), notation) for notation in (NUMBERS if unit else NOTATIONS)}
    gaps = {name: trial.null_count for name, trial in trials.items() if column_kind(trial.type) in kinds}
    close = [name for name in gaps if gaps[name] == min(gaps.values())][:3]
    readings = {name: parse(distinct, name).take(rows) for name in close}
    best = min(readings, key=lambda name: (readings[name].null_count, name != usual))
    values, ambiguous, choice = readings[best], np.empty(0, np.int64), ""
    for ending, (other_ending, options) in _ALTERNATIVES.items():
        rival = readings.get(best.replace(ending, other_ending))
        is_open = best != usual and best.endswith(ending)
        if is_open and rival is not None and rival.null_count == values.null_count:
            ambiguous, choice = np.flatnonzero(pc.not_equal(values, rival).fill_null(False)), options
    invalid = np.flatnonzero(pc.and_(values.is_null(), filled.is_valid()))
    return BestParse(values, unit, invalid, ambiguous, choice)


def near_parse(cells: Column) -> BestParse | None:
    """The best parse of a column, unless it rather holds labels."""
    # Each spelling counts once, so that a word for a gap does not outweigh the numbers.
    sample = with_nulls(_sample(pa.chunked_array([cells.unique()])), MISSING_VALUES).drop_null()
    bare = in_unit(sample, usual_unit(sample)).drop_null().to_pylist()
    if sum(map(looks_like_value, bare)) <= len(sample) / 5:
        return None
    best = best_parse(cells, ("number", "date", "time"))
    share = len(best.invalid) / (len(best.invalid) + pc.count(best.values).as_py())
    variety = pc.count_distinct(best.values).as_py()
    if share and best.unit.isalpha() and variety <= 3:  # AWD beside 2WD and 4WD, however rare
        return None
    is_rare = share < 0.1 or (len(best.invalid) == 1 and share < 0.5)
    # Labels such as 1, 2, 3A are few and all recur. Measurements vary, however often a word replaces one.
    words = cells.take(best.invalid)
    if share <= 0.5:  # many numbers in one other unit or notation are like one word
        words = pc.utf8_ltrim(words, "0123456789+-.,/: ")
    word_count, recur = pc.count_distinct(words).as_py(), 2 * variety <= pc.count(best.values).as_py()
    is_measured = variety > max(10 if recur or word_count > 1 else 4, 4 * word_count)
    return best if is_rare or is_measured else None


def _sample(cells: Column) -> Column:
    present = cells.drop_null()
    return present[:: len(present) // 200 + 1]
