"""When each of a table's rows was taken, so that a model is tested on later rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Flags, Floats
from somrbf.core.errors import InputError
from somrbf.settings import TableSettings
from somrbf.tables.columns import Selection
from somrbf.tables.kinds import as_floats, column_kind
from somrbf.tables.names import listed, quoted
from somrbf.tables.reading import Reading
from somrbf.training.logs import looks_like_a_log
from somrbf.training.roles import columns_named, refuse_gaps

# The usual five folds need as many dates to test on, and one to start from.
_FEWEST_DATES = 6
_OFF = "To test on rows among the known ones, pass --no-ordered."


class Order(NamedTuple):
    times: Floats | None = None
    tested_on: str = ""
    warnings: tuple[str, ...] = ()


def order_of(
    reading: Reading, selection: Selection, settings: TableSettings, labelled: Flags, has_lab_rows: bool
) -> Order:
    """When each row was taken, if the table is a log."""
    table, inputs, targets = reading.table, list(selection.inputs), list(selection.targets)
    if settings.time is not None:
        if settings.ordered is False:
            raise InputError("--time orders the rows, so leave out it or --no-ordered.")
        return Order(
            _times(reading, columns_named(reading, [settings.time])), f"later rows by {settings.time}"
        )
    is_log = settings.ordered or (settings.ordered is None and (has_lab_rows or bool(settings.lags)))
    if not (is_log or (settings.ordered is None and settings.group is None and targets)):
        return Order()
    dates = [name for name in inputs if column_kind(table[name].type) == "date"]
    for name in dates:
        days = as_floats(table[name])
        dated = np.flatnonzero(~np.isnan(days))
        if len(np.unique(days[dated[labelled[dated]]])) >= _FEWEST_DATES:
            why = f"{quoted(name)} is an input, so the error and the intervals come from later rows. {_OFF}"
            return Order(np.interp(np.arange(len(days)), dated, days[dated]), f"later rows by {name}", (why,))
    rows = np.arange(len(table), dtype=float)
    if is_log:
        return Order(rows, "later rows")
    if looks_like_a_log(table, inputs, targets):
        why = "The rows follow each other as a log's do, so the error and the intervals come from later rows."
        return Order(rows, "later rows", (f"{why} {_OFF}",))
    few = "has too few dates to test on later ones, so the error holds only for dates among the known ones."
    return Order(warnings=tuple(f"{quoted(name)} {few}" for name in dates))


def check_lags(settings: TableSettings, order: Order, lab_rows: Flags) -> None:
    """A step back must lead to one reading."""
    if not settings.lags:
        return
    if order.times is None or (settings.time is None and (lab_rows.any() or settings.group)):
        raise InputError(
            "--lags counts steps back in time. Pass --time with the column that orders the rows."
        )
    if settings.time and 2 * len(np.unique(order.times[~lab_rows])) <= (~lab_rows).sum():
        raise InputError(
            f"--lags needs one reading at a time, but most rows share their {quoted(settings.time)} with "
            "another. Give --time a finer column, or fit each unit's log on its own."
        )


def _times(reading: Reading, names: list[str]) -> Floats:
    """The values of one column, or of a date plus a time of day."""
    table = reading.table
    by_kind = {column_kind(table[name].type): name for name in names}
    for name in names:
        if column_kind(table[name].type) not in ("number", "date", "time"):
            raise InputError(
                f"--time needs numbers or dates, but {quoted(name)} in {reading.name} holds text."
            )
        refuse_gaps(reading, name, "--time")
    if len(names) == 2 and by_kind.keys() == {"date", "time"}:
        return as_floats(table[by_kind["date"]]) + as_floats(table[by_kind["time"]]) / 24
    if len(names) > 1:
        raise InputError(f"--time takes one column, or a date and a time of day, but not {listed(names)}.")
    values = as_floats(table[names[0]])
    if "time" in by_kind and values.max() <= 24:
        _refuse_hours_across_days(table, names[0], values)
    return values


def _refuse_hours_across_days(table: pa.Table, name: str, hours: Floats) -> None:
    for date in (field.name for field in table.schema if column_kind(field.type) == "date"):
        days = as_floats(table[date])
        if (np.diff(days[np.lexsort((days, hours))]) < 0).any():
            raise InputError(
                f"{quoted(name)} is a time of day, so it would put every morning before any evening. "
                f"Pass --time {quoted(date)} for whole days, or --time {quoted(f'{date},{name}')}."
            )
