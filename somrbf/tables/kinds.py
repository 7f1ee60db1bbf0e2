"""The kinds of column that a model can use, whatever their Arrow type."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats
from somrbf.tables.notations import Column


def column_kind(type_: pa.DataType) -> str:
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
    kind = column_kind(column.type)
    if kind == "date":
        return (column.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    if kind == "time":
        if pa.types.is_time(column.type):
            column = column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
        return column.to_numpy() / np.timedelta64(1, "h")
    return column.cast(pa.float64(), safe=False).to_numpy()


class ColumnMetadata(NamedTuple):
    """What a column's Arrow field remembers of how it was written. Each is "" if there is none."""

    unit: str = ""  # from its cells, or else from a units row
    cell_unit: str = ""
    notation: str = ""  # only one that can settle an ambiguous cell of another file

    @classmethod
    def of(cls, field: pa.Field) -> "ColumnMetadata":
        return cls(
            *((field.metadata or {}).get(key.encode(), b"").decode(errors="replace") for key in cls._fields)
        )

    def field(self, name: str, type_: pa.DataType) -> pa.Field:
        return pa.field(
            name, type_, metadata={key: text for key, text in self._asdict().items() if text} or None
        )
