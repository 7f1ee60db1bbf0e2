"""The findings that someone should look at today."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from somrbf.core.arrays import Flags, Floats
from somrbf.jobs.class_screening import errs_far_too_often
from somrbf.jobs.forecasts import in_order
from somrbf.jobs.history import Record
from somrbf.tables.kinds import as_floats, column_kind
from somrbf.tables.names import counted, quoted
from somrbf.training.dataset import Dataset

# In a collapse the error is this many times the stated one, and so few intervals hold that
# intervals of this coverage would do as badly only with this probability.
_TIMES_STATED, _POOR_COVERAGE, _CHANCE = 2, 0.8, 1e-3
_ENOUGH_ROWS = 10
# A frozen value lasts for this many readings, and this many times as long as any but a few before it.
_FROZEN_READINGS, _TIMES_AS_LONG, _EXCEPTIONS, _FEWEST_CHANGES = 10, 3, 2, 20


def collapse(records: list[Record]) -> str | None:
    """From one target's records, the latest last. A run with few rows is judged with those before it."""
    latest: list[Record] = []
    for record in reversed(records):
        if record.version != records[-1].version or sum(each.rows for each in latest) >= _ENOUGH_ROWS:
            break
        latest += [record] if record.rows else []
    if not latest:
        return None
    counts = np.array([each.rows for each in latest])
    if latest[0].accuracy is not None:
        return _collapse_of_classes(latest, counts)
    figures = np.array([[each.rmse, each.stated_rmse, each.coverage] for each in latest], float)
    rmse, stated = np.sqrt(counts @ figures[:, :2] ** 2 / counts.sum())
    covered, rows = round(counts @ figures[:, 2]), int(counts.sum())
    if rmse <= _TIMES_STATED * stated or stats.binom.cdf(covered, rows, _POOR_COVERAGE) >= _CHANCE:
        return None
    return (
        f"Version {latest[0].version} collapsed on {quoted(latest[0].target)}: RMSE {rmse:.3g} against a "
        f"stated {stated:.3g}, and its 90% intervals held {covered / rows:.0%} of {counted(rows, 'new row')}."
    )


def _collapse_of_classes(latest: list[Record], counts: Floats) -> str | None:
    rows = int(counts.sum())
    accuracy, stated = (
        counts @ np.array([[each.accuracy, each.stated_accuracy] for each in latest], float) / rows
    )
    if not errs_far_too_often(round(rows * (1 - accuracy)), rows, 1 - stated):
        return None
    return (
        f"Version {latest[0].version} collapsed on {quoted(latest[0].target)}: it was right on "
        f"{accuracy:.0%} of {counted(rows, 'new row')}, against a stated {stated:.0%}."
    )


def frozen_sensors(dataset: Dataset, new: Flags) -> Iterator[tuple[str, str]]:
    """The columns that hold one value, or none, through new rows or to the end, as they never used to."""
    rows, _ = in_order(dataset, np.ones_like(new))
    for name in (*dataset.inputs, *dataset.targets):
        if column_kind(dataset.table[name].type) != "number":
            continue
        values = as_floats(dataset.table[name])
        # A lab's results come late, and its rows have no readings.
        own = rows[~np.isnan(values[rows])] if name in dataset.targets else rows
        if found := _longest_standstill(np.nan_to_num(values[own], nan=np.inf), new[own]):
            value, count = found
            how = "has had no value" if np.isinf(value) else f"has been frozen at {value:g}"
            yield name, f"{quoted(name)} {how} for {counted(count, 'row')}."


def _longest_standstill(values: Floats, new: Flags) -> tuple[float, int] | None:
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    if len(starts) <= _FEWEST_CHANGES:
        return None
    lengths, is_recent = np.diff(starts, append=len(values)), np.logical_or.reduceat(new, starts)
    is_recent[-1] = True
    longest = np.flatnonzero(is_recent)[lengths[is_recent].argmax()]
    usual = np.sort(lengths)[-2 - _EXCEPTIONS]
    if lengths[longest] < max(_FROZEN_READINGS, _TIMES_AS_LONG * usual):
        return None
    return float(values[starts[longest]]), int(lengths[longest])
