"""The tables that a saved model takes in Python: Arrow tables, data frames, dicts, records and arrays."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from somrbf.core.errors import InputError
from somrbf.model.encoding import Encoding
from somrbf.tables.names import name_key, positional_name
from somrbf.tables.reading import Reading


def as_reading(table: Any, encoding: Encoding) -> Reading:
    if isinstance(table, Reading):
        return table
    cells, has_header = _as_arrow(table, encoding)
    return replace(Reading.of(cells), has_header=has_header)


def _as_arrow(table: Any, encoding: Encoding) -> tuple[pa.Table, bool]:
    """Also says whether the columns have names."""
    if isinstance(table, list | tuple) and all(isinstance(each, Mapping) for each in table):
        names = dict.fromkeys(name for record in table for name in record) or encoding.spans
        table = {name: [record.get(name) for record in table] for name in names}
    if hasattr(table, "items"):
        # A data frame, or one row of it, or a dict. Other columns may hold anything.
        wanted = {name_key(each.name) for each in (*encoding.sources, *encoding.constants)}
        named = {str(name): values for name, values in table.items() if name_key(str(name)) in wanted}
        if named or not all(isinstance(name, int) for name, _ in table.items()):
            return pa.table({name: _column(values) for name, values in named.items()}), True
    elif hasattr(table, "__arrow_c_stream__"):
        return pa.table(table), True
    columns = [_column(values) for values in np.atleast_2d(table).T]
    return pa.table(columns, [positional_name(at) for at in range(len(columns))]), False


def _column(values: Any) -> pa.Array:
    try:
        return pa.array(values if np.ndim(values) else [values], from_pandas=True)
    except pa.ArrowException as error:
        raise InputError(f"An input column mixes kinds of values: {error}.") from error
