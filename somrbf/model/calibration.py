"""Calibrating a model's intervals on the rows that its folds held out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.evaluation.calibration import COVERAGE, Calibration
from somrbf.evaluation.sample import HeldOut, Labels

_PARTS_OF_ONE_FOLD = 5
# The largest value over the least, and the same without the outer twentieths.
_DECADES, _INNER_DECADES = 100, 10


@dataclass(frozen=True)
class HeldOutRows:
    """The rows of all folds that have one target."""

    rows: Integers  # Where they stand in the table.
    folds: Integers
    actual: Floats
    predicted: Floats
    stds: Floats  # What each fold's model expected of its errors, or 1.
    shapes: Floats  # Those over the usual one. Each fit's level is its own, so only these carry over.

    @classmethod
    def by_target(cls, labels: list[Labels], outcomes: list[HeldOut]) -> list[Self]:
        rows = np.concatenate([each.test_rows for each in labels])
        sizes = [len(each.test) for each in labels]
        folds = np.repeat(np.arange(len(labels)), sizes)
        if len(labels) == 1:
            folds = np.arange(len(rows)) * _PARTS_OF_ONE_FOLD // len(rows)
        actual = np.concatenate([each.test for each in labels])
        predicted = np.concatenate([each.predictions for each in outcomes])
        stds = np.concatenate(
            [np.ones_like(each.predictions) if each.stds is None else each.stds for each in outcomes]
        )
        usual = [
            np.ones(len(labels[0].names)) if each.usual_stds is None else each.usual_stds for each in outcomes
        ]
        columns = actual, predicted, stds, stds / np.repeat(usual, sizes, axis=0)
        return [
            cls(rows[own], folds[own], *(each[own, at] for each in columns))
            for at, own in enumerate(~np.isnan(actual.T))
        ]

    @property
    def misses(self) -> Floats:
        return np.abs(self.actual - self.predicted)

    @property
    def spans_decades(self) -> bool:
        least, low, high, most = np.quantile(self.actual, [0, 0.05, 0.95, 1])
        return bool(least > 0 and most >= _DECADES * least and high >= _INNER_DECADES * low)

    def calibration(self, usual_std: float, groups: int | None) -> Calibration:
        """For a model that expects this of a usual row."""
        return Calibration.of(self.misses, usual_std * self.shapes, groups)

    def crossed_margins(self, groups: int | None) -> Floats:
        """Half of each row's interval, as the other folds calibrate it."""
        margins = self.shapes.copy()
        for fold in np.unique(self.folds):
            own = self.folds == fold
            others = own if own.all() else ~own
            margins[own] *= Calibration.of(self.misses[others], self.shapes[others], groups).factor(COVERAGE)
        return margins
