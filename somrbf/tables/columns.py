"""Which columns are inputs, which are targets, and why the others are set aside."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.core.predictor import MANY_TARGETS
from somrbf.tables.diagnostics import (
    NEAR_COPY_CORRELATION,
    correlation,
    ends_in_its_sum,
    is_named_as_identifier,
    missing_code,
)
from somrbf.tables.kinds import as_floats, column_kind
from somrbf.tables.labels import as_labels, label_counts
from somrbf.tables.limits import MAX_MAGNITUDE
from somrbf.tables.missing_codes import code_option, codes_by_column, numbers_among
from somrbf.tables.names import counted, is_positional, listed, match_names, quoted
from somrbf.tables.notations import Column
from somrbf.tables.reading import Reading

MAX_CATEGORIES, MAX_CLASSES = 50, 200
EMPTY_ROWS = "Most inputs are missing"
_IGNORED, _NOT_A_FEATURE, _CONSTANT = "named by --ignore", "not among --features", "it is constant"


@dataclass(frozen=True)
class ColumnRecord:
    name: str
    kind: str  # number, date, time, category or other
    role: str  # input, target, reserved or set aside
    missing: int
    distinct: int
    reason: str | None  # why it is set aside

    @property
    def is_set_aside_unasked(self) -> bool:
        return self.reason is not None and not self.is_excluded

    @property
    def is_excluded(self) -> bool:
        """By the user, perhaps because it is private."""
        return self.reason in (_IGNORED, _NOT_A_FEATURE)


@dataclass(frozen=True)
class Selection:
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    columns: tuple[ColumnRecord, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]  # each of them casts doubt on a held-out error
    problems: tuple[str, ...]  # each of them stops a fit

    @property
    def constants(self) -> list[str]:
        """The columns that would be inputs if they varied."""
        return [each.name for each in self.columns if each.reason == _CONSTANT]


def find_column(reading: Reading, name: str) -> str:
    """The table's spelling of a name, or of a position from 1 where there is no header."""
    return match_names([name], reading.table.column_names, reading.name)[0]


def target_values(table: pa.Table, targets: Sequence[str]) -> Floats:
    """(rows, targets), with NaN for gaps. It also gives a date column as days, to order rows by."""
    values = np.empty((len(table), len(targets)))
    for at, name in enumerate(targets):
        values[:, at] = as_floats(table[name])
    return values


def select_columns(
    reading: Reading,
    *,
    targets: Sequence[str],
    features: Sequence[str] = (),
    ignore: Sequence[str] = (),
    reserved: Sequence[str] = (),
    not_missing: Sequence[str | float] = (),
    strict: bool = True,
    text_targets: bool = False,
) -> Selection:
    """Give each column its role. The first problem is raised, unless `strict` is off.

    `reserved` are group and time columns. `not_missing` are values that look like codes but are meant.
    """
    table = reading.table
    targets, features, ignore, reserved = (
        list(dict.fromkeys(match_names(names, table.column_names, reading.name)))
        for names in (targets, features, ignore, reserved)
    )
    for name in targets:
        if name in (*features, *ignore, *reserved):
            raise InputError(f"{quoted(name)} is a target, so it cannot have another role. Choose one.")
    for name in set(features) & set(reserved):
        raise InputError(
            f"{quoted(name)} splits the rows, so it cannot be among --features. Choose one role."
        )
    records, notes, problems = [], [], []
    measured = codes_by_column(list(map(str, not_missing)), table.column_names, reading.name)
    for name in table.column_names:
        kind, parse_error = reading.parse_error(name) or (column_kind(table[name].type), None)
        missing, distinct = _counts(table[name])
        reason = None
        if name in ignore:
            reason = _IGNORED
        elif features and name not in (*features, *targets, *reserved):
            reason = _NOT_A_FEATURE
        elif name not in (*targets, *reserved):
            reason = _why_unusable(kind, len(table) - missing, missing, distinct)
            if not (reason or name in features):
                reason = _identifies_rows(reading, name, kind, len(table) - missing, distinct)
        role = "target" if name in targets else "reserved" if name in reserved else "input"
        record = ColumnRecord(name, kind, "set aside" if reason else role, missing, distinct, reason)
        records.append(record)
        if text_targets and (role, kind) == ("target", "category"):
            continue
        if parse_error and not reason:
            labels = f" If these are labels, pass --categories {quoted(name)}." if role != "target" else ""
            problems.append(parse_error + labels)
        elif not reason:
            problems += _problems(reading, record, numbers_among(measured[name]), not problems)
            notes += _notes(record, table[name])
    used = [record for record in records if record.role == "input"]
    inputs = [record.name for record in used]
    problems = _unlabelled_total(reading, [*inputs, *targets]) + problems
    if len(table) == 0:
        problems = [f"{reading.name} has no rows of data. Check the file."]
    elif len(table) == 1:
        problems = [f"{reading.name} has one row of data, which is too few to learn from."]
    elif not inputs:
        problems.append(f"{reading.name} has no column left to use as an input. Name some with --features.")
    classes = [each.name for each in records if (each.role, each.kind) == ("target", "category")]
    if classes and len(targets) > 1 and not text_targets:
        problems.append(f"The target {quoted(classes[0])} holds classes, so it must be the only one.")
    if strict and problems:
        raise InputError(problems[0])
    warnings = (*_near_copies(table, inputs, targets), *empty_rows(table, used, targets))
    return Selection(tuple(inputs), tuple(targets), tuple(records), tuple(notes), warnings, tuple(problems))


def _counts(column: Column) -> tuple[int, int]:
    """How many cells are missing, and how many different values the others have."""
    kind = column_kind(column.type)
    if kind == "other":
        return column.null_count, 0
    if kind == "category":
        return column.null_count, pc.count_distinct(as_labels(column)).as_py()
    values = column.drop_null().to_numpy() if pa.types.is_integer(column.type) else as_floats(column)
    values = np.sort(values[~np.isnan(values)])
    return len(column) - len(values), int(np.count_nonzero(values[1:] != values[:-1])) + bool(len(values))


def is_constant(column: Column) -> bool:
    missing, distinct = _counts(column)
    return _why_unusable(column_kind(column.type), len(column) - missing, missing, distinct) == _CONSTANT


def _why_unusable(kind: str, filled: int, missing: int, distinct: int) -> str | None:
    if kind == "other":
        return "it holds neither numbers, dates nor text"
    if not filled:
        return "it is empty"
    # A label that is either there or not, such as a tick, does tell rows apart.
    if distinct == 1 and not (kind == "category" and missing):
        return _CONSTANT
    return None


def _identifies_rows(reading: Reading, name: str, kind: str, filled: int, distinct: int) -> str | None:
    column = reading.table[name]
    if reading.has_header and is_positional(name) and 2 * filled < len(column):
        return "it has no name and few cells, like notes beside the table"
    if kind == "category":
        if distinct == filled or distinct > max(20, filled / 2):
            return "it is an identifier or free text: most rows differ"
        if label_counts(as_labels(column))["count"][:MAX_CATEGORIES].to_numpy().sum() < filled / 2:
            return f"it has {distinct:,} labels, and the commonest {MAX_CATEGORIES} cover few of the rows"
    is_unnamed_index = reading.has_header and is_positional(name) and name == reading.table.column_names[0]
    if kind == "number" and distinct > 0.95 * filled and (is_named_as_identifier(name) or is_unnamed_index):
        values = np.zeros(0) if column.type == pa.string() else as_floats(column)  # text, such as 17 and 17b
        if np.array_equal(values, values.round(), equal_nan=True):
            return "it is an identifier: named like one, with a different whole number in each row"
    return None


def _problems(reading: Reading, record: ColumnRecord, measured: list[float], is_first: bool) -> list[str]:
    name = quoted(record.name)
    if record.role == "target" and record.missing == len(reading.table):
        return [f"The target {name} is empty in {reading.name}. Choose a column with values."]
    if record.role == "target" and record.kind == "category":
        return _problems_of_classes(reading, record)
    if record.role == "target" and record.kind != "number":
        return [f"The target {name} holds neither numbers nor classes. Choose a column that does."]
    if record.kind != "number":
        return []
    values = as_floats(reading.table[record.name])
    try:
        check_magnitude(values, reading, record.name)
    except InputError as error:
        return [str(error)]
    if record.role != "reserved" and (found := missing_code(values)) and found[0] not in measured:
        code = f"{found[0]:.15g}"
        gap, meant = (code_option(option, record.name, code) for option in ("--missing", "--not-missing"))
        return [
            f"{name} in {reading.name} is {code} in {counted(found[1], 'row')}, far from its other values. "
            f"Pass {gap} if that marks a gap, or {meant} if it was measured."
            + (_also_elsewhere(reading.table, found[0]) if is_first else "")
        ]
    return []


def _problems_of_classes(reading: Reading, record: ColumnRecord) -> list[str]:
    name, filled = quoted(record.name), len(reading.table) - record.missing
    if record.distinct == 1:
        gaps = " An empty cell is a row without a label, so write the other class in it." * bool(
            record.missing
        )
        return [
            f"The target {name} has only one class in {reading.name}, so there is nothing to learn.{gaps}"
        ]
    if record.distinct > min(MAX_CLASSES, max(2, filled / 2)):
        return [
            f"The target {name} has {record.distinct:,} labels in {counted(filled, 'row')}, so it holds no "
            f"classes. There may be {MAX_CLASSES} at most, with two rows each on average."
        ]
    return []


def _also_elsewhere(table: pa.Table, code: float) -> str:
    """One option serves several columns, unless some column has the value as a true reading."""
    numbers = (as_floats(column) for column in table.columns if column_kind(column.type) == "number")
    verdicts = [(missing_code(values) or [None])[0] == code for values in numbers if code in values]
    if len(verdicts) < 2 or not all(verdicts):
        return ""
    return f" It stands out so in {len(verdicts)} columns, and --missing {code:.15g} covers them all."


def _unlabelled_total(reading: Reading, used: list[str]) -> list[str]:
    table = reading.table
    filled = [n for n in used if column_kind(table[n].type) == "number" and table[n][-1:].drop_null()]
    if filled and all(ends_in_its_sum(as_floats(table[name])) for name in filled):
        return [
            f"{reading.place(len(table) - 1)} holds the sum of the rows above in {listed(filled)}. Delete it."
        ]
    return []


def _notes(record: ColumnRecord, column: Column) -> list[str]:
    name, rows, notes = quoted(record.name), len(column), []
    if record.kind == "category":
        cells = column.cast(pa.string())
        if respelled := cells.filter(pc.not_equal(cells, as_labels(column))).unique().to_pylist():
            notes.append(
                f"Read as other spellings of a label in {name}: {listed(respelled)}. "
                f"If they differ in meaning, pass --categories {name}."
            )
    if record.role == "target" and record.missing:
        notes.append(f"The target {name} is missing in {counted(record.missing, 'row')} of {rows:,}.")
    if record.role == "input" and record.missing:
        notes.append(f"{name} is missing in {counted(record.missing, 'row')} of {rows:,}, and is filled in.")
    if record.role == "input" and record.kind == "category" and record.distinct > MAX_CATEGORIES:
        notes.append(f"{name} has {record.distinct:,} labels; the commonest {MAX_CATEGORIES} are told apart.")
    return notes


def empty_rows(table: pa.Table, inputs: list[ColumnRecord], targets: list[str]) -> list[str]:
    gaps, labelled = np.zeros(len(table), np.intp), np.ones(len(table), bool)
    for each in inputs:
        if each.missing and each.distinct > 1:  # the absence of a tick is a value
            gaps += table[each.name].is_null(nan_is_null=True).to_numpy()
    for name in targets:
        labelled &= ~table[name].is_null(nan_is_null=True).to_numpy()
    if not (count := int((labelled & (2 * gaps > len(inputs))).sum())):
        return []
    return [
        f"{EMPTY_ROWS} in {counted(count, 'row')} of {labelled.sum():,}. Such rows are filled in, "
        "and count in the held-out error; delete them to measure it on the others."
    ]


def _near_copies(table: pa.Table, inputs: list[str], targets: list[str]) -> list[str]:
    inputs, targets = (
        [n for n in names if column_kind(table[n].type) == "number"] for names in (inputs, targets)
    )
    copies, columns = defaultdict(list), {name: as_floats(table[name]) for name in inputs}
    for target, values in zip(targets, target_values(table, targets).T, strict=True):
        scores = {name: correlation(column, values) for name, column in columns.items()}
        for name in sorted(inputs, key=lambda name: -abs(scores[name]))[:3]:
            if abs(scores[name]) >= NEAR_COPY_CORRELATION:
                copies[name].append(f"the target {quoted(target)} (correlation {scores[name]:.3f})")
    # A boundary condition sets a few points of a field, which is no leak.
    return [
        f"{quoted(name)} is a near copy of {found[0]}. "
        f"If it is not known beforehand, pass --ignore {quoted(name)}."
        for name, found in copies.items()
        if len(targets) < MANY_TARGETS or 2 * len(found) > len(targets)
    ]


def check_magnitude(values: Floats, reading: Reading, name: str) -> None:
    if len(rows := np.flatnonzero(np.abs(values) > MAX_MAGNITUDE)):
        value = float(values[rows[0]])
        what = "an infinite value" if np.isinf(value) else f"{value:g}, past the limit of ±{MAX_MAGNITUDE:g},"
        raise InputError(
            f"{reading.place(rows[0])} has {what} in {quoted(name)}. "
            f"Correct it, or pass {code_option('--missing', name, repr(value))} to read it as a gap."
        )
