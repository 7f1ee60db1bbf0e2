"""What `somrbf describe` and the report say about a table."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa

from somrbf.tables.columns import ColumnRecord, Selection
from somrbf.tables.kinds import ColumnMetadata, as_floats
from somrbf.tables.labels import as_labels, label_counts
from somrbf.tables.names import counted, listed
from somrbf.tables.parse_errors import best_parse
from somrbf.tables.reading import Reading


@dataclass(frozen=True)
class ColumnDescription(ColumnRecord):
    summary: str  # its range and mean, or its commonest labels
    unit: str


@dataclass(frozen=True)
class Description:
    """Every text here may quote the user's own, so HTML and terminal markup must escape it."""

    headline: str
    rows: int
    columns: tuple[ColumnDescription, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]  # they belong beside a verdict
    problems: tuple[str, ...]

    @property
    def units(self) -> dict[str, str]:
        return {column.name: column.unit for column in self.columns}


def describe(reading: Reading, selection: Selection) -> Description:
    table = reading.table
    columns = [
        ColumnDescription(**vars(each), summary=_summary(table, each), unit=ColumnMetadata.of(field).unit)
        for each, field in zip(selection.columns, table.schema, strict=True)
    ]
    headline = f"{reading.name}: {counted(len(table), 'row')} and {counted(table.num_columns, 'column')}"
    notes = (*reading.notes, *selection.notes)
    return Description(headline, len(table), tuple(columns), notes, selection.warnings, selection.problems)


def format_value(value: float, kind: str) -> str:
    """An encoded number in the user's terms: days since 1970 as a date, and hours as a time."""
    if kind == "date":
        return str(np.datetime64(round(value * 86_400), "s")).removesuffix("T00:00:00").replace("T", " ")
    if kind == "time":
        return ("-" if value < 0 else "") + str(timedelta(seconds=round(abs(value) * 3600)))
    return f"{value:.6g}"


def _summary(table: pa.Table, record: ColumnRecord) -> str:
    column = table[record.name]
    if record.is_excluded or record.kind == "other" or not record.distinct:
        return ""
    best = (
        best_parse(column, [record.kind])
        if record.kind != "category" and column.type == pa.string()
        else None
    )
    # Cells with two meanings are shown as written, since any range would be a guess.
    if record.kind == "category" or (best and len(best.ambiguous)):
        return listed(label_counts(as_labels(column))["label"].to_pylist(), most=3)
    values = as_floats(best.values if best else column)
    values = values[np.isfinite(values)]
    if not len(values):
        return ""
    span = f"{format_value(values.min(), record.kind)} to {format_value(values.max(), record.kind)}"
    return f"{span}, mean {(values / len(values)).sum():.6g}" if record.kind == "number" else span
