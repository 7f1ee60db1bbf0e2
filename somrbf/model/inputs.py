"""One of a model's input columns: what training showed of it, and reading its cells in a new table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.errors import InputError
from somrbf.core.levels import jitter_of, levels_of, nearest_level
from somrbf.core.overloads import Overloads
from somrbf.tables.columns import MAX_CATEGORIES, check_magnitude
from somrbf.tables.kinds import ColumnMetadata, as_floats, column_kind
from somrbf.tables.labels import as_labels, label_counts, label_keys
from somrbf.tables.missing_codes import numbers_among, with_codes_missing
from somrbf.tables.names import quoted
from somrbf.tables.parse_errors import best_parse
from somrbf.tables.reading import Reading
from somrbf.tables.units import check_unit


@dataclass(frozen=True)
class Input:
    """One of the user's columns. A date is in days since 1970, and a time in hours."""

    name: str
    kind: str  # number, date, time or category
    # What stands in for a gap, in each encoded column: the median, or each label's share of the rows.
    fill: tuple[float, ...]
    low: float = 0.0
    high: float = 1.0
    labels: tuple[str, ...] = ()  # the commonest first; "" if gaps occurred in training
    unit: str = ""  # from the training cells or their units row
    levels: tuple[float, ...] = ()  # the only values that it took, if they are few
    notation: str = ""  # of the training cells; it settles new ones that can be read in two ways
    jitter: float = 0.0  # how far from its level a training value lay
    fences: tuple[float, float] = (-np.inf, np.inf)  # a value beyond them is an overload, and counts as a gap

    @property
    def indicators(self) -> Floats:
        """A row of encoded values for each label. Two labels need just one column."""
        return np.eye(len(self.labels), len(self.fill))

    @property
    def tolerance(self) -> float:
        """A level that was written with other digits, or measured again, is still that level."""
        return max(np.diff(self.levels).min() / 100, 1.5 * self.jitter)

    def nearest_known(self, numbers: Floats) -> Floats:
        """The numbers held to the training range, or moved to the nearest level."""
        if len(self.levels) < 2:
            return numbers.clip(self.low, self.high)
        levels = np.array(self.levels)
        nearest = levels[nearest_level(numbers, levels)]
        return np.where(
            np.abs(numbers - nearest) > self.tolerance, nearest, numbers.clip(self.low, self.high)
        )


def fit_input(table: pa.Table, name: str) -> Input:
    column = table[name]
    kind = column_kind(column.type)
    if kind != "category":
        values = as_floats(column)
        values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        below, above = Overloads.of(values[:, None]).fences[:, 0].tolist()
        values = values[(below <= values) & (values <= above)]
        low, middle, high = map(float, (values.min(), np.median(values), values.max()))
        (unit, _, notation), levels = ColumnMetadata.of(table.field(name)), levels_of(values)
        jitter = float(jitter_of(values, levels).max(initial=0))
        return Input(
            name, kind, (middle,), low, high, (), unit, (*levels.tolist(),), notation, jitter, (below, above)
        )
    counts = label_counts(as_labels(column).fill_null(""))[:MAX_CATEGORIES]
    shares = [count / len(column) for count in counts["count"].to_pylist()]
    fill = shares if len(shares) > 2 else shares[:1] or [0.0]
    return Input(name, kind, tuple(fill), labels=tuple(counts["label"].to_pylist()))


def label_codes(each: Input, reading: Reading, name: str, missing: list[str]) -> tuple[Integers, Flags]:
    """Each row's position among the labels, or -1, and whether its cell is missing."""
    column = with_codes_missing(reading.table[name], missing)
    if column_kind(column.type) == "other":
        raise _wrong_kind(each, reading, name)
    gaps = column.is_null(nan_is_null=True)
    if column_kind(column.type) != "category" and reading.as_written is not None:
        column = reading.as_written[name]  # labels that all look like numbers were read as numbers
    elif unit := ColumnMetadata.of(reading.table.field(name)).cell_unit:
        column = pc.binary_join_element_wise(column.cast(pa.string()), unit, "")
    cells = pc.if_else(gaps, "", column.cast(pa.string())).combine_chunks().dictionary_encode()
    return places_among(cells.dictionary.to_pylist(), each.labels)[cells.indices.to_numpy()], gaps.to_numpy()


def places_among(labels: Sequence[str], known: Sequence[str]) -> Integers:
    """Each label's place among the known ones, however it is spelled, or −1."""
    exact = {label: at for at, label in enumerate(known)}
    alike = {meaning: at for at, meaning in reversed(list(enumerate(_meanings(known))))}
    pairs = zip(labels, _meanings(labels), strict=True)
    return np.array([exact.get(label, alike.get(meaning, -1)) for label, meaning in pairs], np.intp)


def _meanings(labels: Sequence[str]) -> Iterator[str | float]:
    """Equal for Steel and steel, for 1 and 1.0, and for true and 1."""
    for key in label_keys(pa.array(labels, pa.string())).to_pylist():
        numbers = numbers_among([{"true": "1", "false": "0"}.get(key, key)])
        yield numbers[0] if numbers and abs(numbers[0]) < 2**53 else key  # longer serials would round alike


def numbers_of(each: Input, reading: Reading, name: str, missing: list[str]) -> Floats:
    column = with_codes_missing(reading.table[name], missing)
    unit, cell_unit, _ = ColumnMetadata.of(reading.table.field(name))
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    if column_kind(column.type) == "category" and column.type != pa.bool_():
        cells = column.cast(pa.string())
        best = best_parse(cells, [each.kind], each.notation)
        if error := best.error(cells, name):
            raise InputError(f"{reading.place(error[0])} {error[1]}")
        column, unit, cell_unit = with_codes_missing(best.values, missing), best.unit or unit, best.unit
    if each.kind == "number":
        check_unit(name, reading.name, unit, each.unit, "training")
    if ("number" if column.type == pa.bool_() else column_kind(column.type)) != each.kind:
        raise _wrong_kind(each, reading, name)
    values = as_floats(column)
    check_magnitude(values, reading, name)
    return _as_trained(values, each, reading, name) if cell_unit == "%" and not each.unit else values


def _as_trained(percentages: Floats, each: Input, reading: Reading, name: str) -> Floats:
    """Training had no percent sign, so its range must tell whether 40% was written as 40 or as 0.4."""
    fractions = reading.fractions.get(name, np.round(percentages / 100, 15))
    largest = max(abs(each.low), abs(each.high))
    if np.nanmax(np.abs(percentages)) > 5 * largest:
        return fractions
    if largest > 10 or not ((each.low <= fractions) & (fractions <= each.high) & (fractions != 0)).any():
        return percentages
    if largest <= 1 and name in reading.fractions:
        return fractions
    raise InputError(
        f"{quoted(name)} in {reading.name} is in %, but had no unit in training, where 1% may have been "
        "written as 1 or as 0.01. Write it without the sign, as it was in training."
    )


def differs(constant: Input, reading: Reading, name: str, missing: list[str]) -> Flags:
    """The rows that have another value. The column is no input, so nothing in it stops a prediction."""
    try:
        if constant.kind == "category":
            codes, gaps = label_codes(constant, reading, name, missing)
            return (codes < 0) & ~gaps
        tolerance = 1e-6 * abs(constant.low) if constant.kind == "number" else 1e-9  # float32 rounds
        return np.abs(numbers_of(constant, reading, name, missing) - constant.low) > tolerance
    except InputError:
        cells = reading.table[name]
        if cells.type != pa.string():
            return cells.is_valid().to_numpy()
        same = [
            cell for cell in cells.unique().drop_null().to_pylist() if numbers_among([cell]) == [constant.low]
        ]
        return pc.and_not(cells.is_valid(), pc.is_in(cells, pa.array(same, pa.string()))).to_numpy()


def _wrong_kind(each: Input, reading: Reading, name: str) -> InputError:
    example = {"date": ", such as 2024-01-31", "time": ", such as 13:30"}.get(each.kind, "")
    return InputError(
        f"{quoted(name)} in {reading.name} holds another kind of value than in training. "
        f"Give a {each.kind} in each cell{example}."
    )
