"""What a model says of its job's rows, beside what was measured."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.predictor import predict_with_std
from somrbf.evaluation.calibration import COVERAGE, NORMAL_QUANTILE
from somrbf.model.class_model import ClassModel
from somrbf.model.inputs import places_among
from somrbf.model.table_model import TableModel
from somrbf.tables.kinds import ColumnMetadata
from somrbf.tables.units import check_unit
from somrbf.training.dataset import Dataset


@dataclass(frozen=True)
class Forecasts:
    """For some rows, in order of time. The last four are (rows, targets), in the model's units."""

    rows: Integers
    X: Floats
    times: Floats
    actual: Floats
    predicted: Floats
    margins: Floats  # Half of each 90% interval.
    stds: Floats  # What the model's calibration multiplies.

    @classmethod
    def of(cls, model: TableModel, dataset: Dataset, chosen: Flags) -> "Forecasts":
        rows, times = in_order(dataset, chosen)
        # Every row is encoded, since it may be another's history.
        encoded = model.encode(dataset.table).take(rows)
        if isinstance(model, ClassModel):
            places = places_among(model.classes, dataset.classes)
            chances = model.chances(encoded) @ (places[:, None] == np.arange(len(dataset.classes)))
            none = np.empty((len(rows), 0))
            return ClassForecasts(
                rows, encoded.values, times, dataset.target_values()[rows], chances, none, none
            )
        predicted, margins = model.with_margins(encoded, COVERAGE)
        stds = predict_with_std(model.predictor, encoded.values)[1] if len(rows) else margins
        actual = dataset.target_values()[rows] / table_units(model, dataset)
        return cls(rows, encoded.values, times, actual, predicted, margins, stds)

    @property
    def misses(self) -> Floats:
        return self.actual - self.predicted

    @property
    def expected(self) -> Floats:
        """The standard deviation of each miss, as the intervals state it."""
        return self.margins / NORMAL_QUANTILE

    def only(self, chosen: Flags) -> Self:
        """`chosen` flags the table's rows."""
        return type(self)(*(values[chosen[self.rows]] for values in vars(self).values()))


class ClassForecasts(Forecasts):
    """The indicators and the probabilities of the table's classes, which the model may not all know."""

    @property
    def labelled(self) -> Flags:
        return ~np.isnan(self.actual[:, 0])


def in_order(dataset: Dataset, chosen: Flags) -> tuple[Integers, Floats]:
    """The rows, and their times. Without any, later is further down the table."""
    rows, times = np.flatnonzero(chosen), dataset.structure.times
    times = rows.astype(float) if times is None else times[rows]
    order = np.argsort(times, kind="stable")
    return rows[order], times[order]


def table_units(model: TableModel, dataset: Dataset) -> Floats:
    """The table's targets over the model's. A model of format 1 learned a sheet's 40% as 0.4."""
    units = model.encoding.target_units
    for name, unit in zip(dataset.targets, units, strict=False):
        check_unit(name, "the table", ColumnMetadata.of(dataset.table.field(name)).unit, unit, "training")
    return np.array([100.0 if name in dataset.fractions and not units else 1.0 for name in dataset.targets])
