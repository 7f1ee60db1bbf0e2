"""Joining lab values, on rows of their own, to the sensors' latest readings."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.model.lags import latest_readings, usual_interval
from somrbf.tables.kinds import column_kind


def _gaps(table: pa.Table, name: str) -> Flags:
    return table[name].is_null(nan_is_null=True).to_numpy()


def find_lab_rows(table: pa.Table, inputs: list[str], labelled: Flags) -> Flags:
    """Rows with a target and few readings, in a table whose readings mostly have no target."""
    sensors = [name for name in inputs if column_kind(table[name].type) == "number"]
    # A column that only the lab fills in is no sensor.
    gaps = [own for own in (_gaps(table, name) for name in sensors) if not own[~labelled].all()]
    if not gaps:
        return np.zeros(len(table), bool)
    lacking = np.mean(gaps, axis=0) > 0.5
    is_sparse = (~labelled & ~np.all(gaps, axis=0)).sum() > (labelled & ~lacking).sum()
    return labelled & lacking & is_sparse


class Joined(NamedTuple):
    table: pa.Table
    times: Floats  # A joined row has the time of its latest reading.
    found: Flags  # The lab rows that had a recent reading.


def join_lab_rows(
    table: pa.Table,
    inputs: list[str],
    clock: list[str],
    lab_rows: Flags,
    times: Floats,
    groups: Integers | None,
) -> Joined:
    """Fill each of their gaps from the last row before it, in the same group, that has that input."""
    codes, latest = np.zeros(len(table), int) if groups is None else groups, np.full(len(table), -1)
    members = [np.flatnonzero(codes == code) for code in np.unique(codes[lab_rows])]
    for name in inputs:
        gaps, sources = _gaps(table, name), np.arange(len(table))
        values = np.where(gaps | lab_rows, np.nan, 0)
        for rows in members:
            wanting, interval = rows[(lab_rows & gaps)[rows]], usual_interval((times + values)[rows])
            found = latest_readings(times[rows], values[rows], times[wanting], interval)
            filled, read = wanting[found >= 0], rows[found[found >= 0]]
            is_later = (latest[filled] < 0) | (times[read] > times[latest[filled]])
            sources[filled], latest[filled[is_later]] = read, read[is_later]
        table = _taken(table, name, sources)
    sources = np.where(latest < 0, np.arange(len(table)), latest)
    for name in clock:
        table = _taken(table, name, sources)
    return Joined(table, times[sources], latest >= 0)


def _taken(table: pa.Table, name: str, rows: Integers) -> pa.Table:
    return table.set_column(table.column_names.index(name), table.field(name), table[name].take(rows))
