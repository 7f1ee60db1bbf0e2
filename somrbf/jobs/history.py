"""How a job's models fared on rows that they had not seen: a record for each run and target."""

import io
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from somrbf.jobs.forecasts import ClassForecasts, Forecasts
from somrbf.storage.folder import Folder

FILE = "history.parquet"


@dataclass(frozen=True)
class Record:
    time: datetime
    target: str
    version: int | None = None  # The one that was current while the rows came.
    rows: int = 0  # New ones that have the target.
    rmse: float | None = None
    stated_rmse: float | None = None  # What the intervals implied.
    bias: float | None = None  # The mean of measured less predicted.
    coverage: float | None = None  # Of the 90% intervals.
    input_drift: float | None = None  # The share of all new rows that lie off the known manifold.
    set_aside: int = 0
    promoted: int | None = None
    alarm: str | None = None
    # For classes, in place of the four figures of a number. The stated one is the mean top probability.
    accuracy: float | None = None
    stated_accuracy: float | None = None


_TYPES = {"time": pa.timestamp("ms", "UTC"), "target": pa.string(), "alarm": pa.string()}
_COUNTS = ("version", "rows", "set_aside", "promoted")
_SCHEMA = pa.schema(
    {
        name: _TYPES.get(name, pa.int64() if name in _COUNTS else pa.float64())
        for name in Record.__annotations__
    }
)


def records_of(
    targets: tuple[str, ...], version: int, new: Forecasts, input_drift: float | None
) -> list[Record]:
    now, records = datetime.now(UTC), []
    if isinstance(new, ClassForecasts):
        actual, chances = new.actual[new.labelled], new.predicted[new.labelled]
        record = Record(now, targets[0], version, len(actual), input_drift=input_drift)
        if not len(actual):
            return [record]
        right, stated = actual.argmax(axis=1) == chances.argmax(axis=1), chances.max(axis=1)
        return [replace(record, accuracy=float(right.mean()), stated_accuracy=float(stated.mean()))]
    for at, target in enumerate(targets):
        known = ~np.isnan(new.actual[:, at])
        misses, margins, expected = (each[known, at] for each in (new.misses, new.margins, new.expected))
        figures: list[float | None] = [None] * 4
        if known.any():
            rmse, stated = (float(np.sqrt(np.mean(each**2))) for each in (misses, expected))
            figures = [rmse, stated, float(misses.mean()), float(np.mean(np.abs(misses) <= margins))]
        rmse_, stated_, bias, coverage = figures
        records.append(Record(now, target, version, len(misses), rmse_, stated_, bias, coverage, input_drift))
    return records


def as_table(records: list[Record]) -> pa.Table:
    return pa.Table.from_pylist(list(map(asdict, records)), _SCHEMA)


def read_history(folder: Folder) -> list[Record]:
    if not folder.has(FILE):
        return []
    return [Record(**row) for row in pq.read_table(pa.BufferReader(folder.read(FILE))).to_pylist()]


def write_history(folder: Folder, records: list[Record]) -> None:
    pq.write_table(as_table(records), content := io.BytesIO())
    folder.write(FILE, content.getvalue(), durable=True)
