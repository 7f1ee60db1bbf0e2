"""Telling a log, whose rows follow each other in time, from a design or a table that is merely sorted.

A random split of a log tests each row beside its neighbours in time, so it flatters any model.
"""

import re

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats, Integers
from somrbf.core.levels import levels_of, nearest_level
from somrbf.tables.diagnostics import is_named_as_identifier
from somrbf.tables.kinds import as_floats, column_kind
from somrbf.tables.labels import as_labels

_FEWEST_ROWS, _MOST_ROWS, _MOST_INPUTS = 30, 20_000, 50
# The target's persistence times that of the inputs' upper quartile. Samples that came in lots reach 0.45.
_PERSISTENT = 0.55
# A setting holds for many rows on end, or goes through the same cycle of values.
_LEAST_CHANGES, _CYCLIC_SHARE, _MOST_SWEPT_LEVELS = 0.2, 0.8, 200
_MOSTLY = 0.8
_MOST_LAG, _ROWS_PER_LAG = 30, 20
_CLOCK = re.compile(r"(?i)(?:elapsed[\W_]*)?(?:t|time|timestamp|seconds|minutes|hours?|days?)(?:[\W_].*)?")


def looks_like_a_log(table: pa.Table, inputs: list[str], targets: list[str]) -> bool:
    """Whether a target, and some measured inputs or a clock, change little from row to row."""
    if len(table) < _FEWEST_ROWS:
        return False
    table, inputs = table[:_MOST_ROWS], inputs[:: len(inputs) // _MOST_INPUTS + 1]
    identifiers = list(filter(is_named_as_identifier, table.column_names))
    columns = {name: _numbers(table[name]) for name in (*inputs, *targets, *identifiers)}
    if any(_is_listed_by_class(columns[name]) for name in targets if _holds_labels(table[name])):
        return False
    keys = {name: values for name, values in columns.items() if _is_sorted(values)}
    numeric = [columns[name] for name in inputs if name not in keys and not _holds_labels(table[name])]
    measured = [values for values in numeric if not _is_setting(values)]
    swept = sum(len(np.unique(_present(values))) > 2 for values in numeric) - len(measured)
    if not measured or swept > 2 * len(measured):
        return False

    # Sorting by a column lines up all that depends on it, but leaves the scatter between neighbours.
    is_sorted = any(name not in identifiers for name in keys)
    blocks = _blocks([values for name, values in keys.items() if not _CLOCK.fullmatch(name)], len(table))

    def persistence(values: Floats) -> float:
        return _persistence(values, blocks, nearby=is_sorted or bool(blocks.any()))

    has_clock = any(_CLOCK.fullmatch(name) and not _is_setting(values) for name, values in keys.items())
    of_inputs = 1.0 if has_clock else np.quantile([*map(persistence, measured)], 0.75)
    of_target = max((persistence(columns[name]) for name in targets if name not in keys), default=0)
    return bool(of_target > 0 and of_target * of_inputs > _PERSISTENT)


def _is_listed_by_class(codes: Floats) -> bool:
    """Whether most rows lie in about one run for each class, so later rows would be other classes."""
    runs = np.sort(np.diff(np.flatnonzero(np.r_[True, np.diff(codes) != 0, True])))
    return bool(runs[-2 * len(np.unique(codes)) :].sum() >= _MOSTLY * len(codes))


def _holds_labels(column: pa.ChunkedArray) -> bool:
    return column_kind(column.type) not in ("number", "date", "time")


def _numbers(column: pa.ChunkedArray) -> Floats:
    """Labels are numbered as they first appear."""
    if not _holds_labels(column):
        return as_floats(column)
    return (
        as_labels(column).fill_null("").combine_chunks().dictionary_encode().indices.to_numpy().astype(float)
    )


def _present(values: Floats) -> Floats:
    return values[np.isfinite(values)]


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(_present(values))
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def _blocks(keys: list[Floats], rows: int) -> Integers:
    """A code for each run of rows that share the sorted columns' values, as one subject's rows do."""
    changes = np.zeros(rows, bool)
    for values in keys:
        own = np.abs(np.diff(values, prepend=values[0])) > 0
        changes |= own & (own.mean() < 1 / 3)
    return changes.cumsum()


def _is_setting(values: Floats) -> bool:
    values = _present(values)
    visited = values[np.flatnonzero(np.diff(values, prepend=np.nan))]
    if len(visited) < max(3, _LEAST_CHANGES * len(values)) or len(levels_of(values)):
        return True
    if len(levels := levels_of(values, _MOST_SWEPT_LEVELS)) and len(levels) < len(np.unique(values)):
        return _is_setting(levels[nearest_level(values, levels)])
    moves, counts = np.unique(np.column_stack([visited[:-1], visited[1:]]), axis=0, return_counts=True)
    usual = np.maximum.reduceat(counts, np.flatnonzero(np.diff(moves[:, 0], prepend=np.nan)))
    return bool(usual[usual > 1].sum() > _CYCLIC_SHARE * len(visited))


def _persistence(values: Floats, blocks: Integers, nearby: bool) -> float:
    """1 less the ranks' mean squared change to the next row, over that to any row or to one `nearby`."""
    blocks, values = blocks[np.isfinite(values)], _present(values)
    if len(values) < _FEWEST_ROWS / 2:
        return 0.0
    ranks = np.searchsorted(np.sort(values), values)

    def change(lag: int) -> float:
        steps = (ranks[lag:] - ranks[:-lag])[blocks[lag:] == blocks[:-lag]]
        return steps @ steps / max(len(steps), 1)

    usual_block = int(np.median(np.bincount(blocks)[blocks]))
    lag = max(1, min(_MOST_LAG, max(3, len(values) // _ROWS_PER_LAG), usual_block // 2))
    apart = change(lag) if nearby else 2 * ranks.var()
    return float(1 - change(1) / apart) if apart else 0.0
