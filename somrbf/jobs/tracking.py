"""Keeping a model's predictions and intervals true to its latest misses, with a refit or without."""

import numpy as np

from somrbf.core.arrays import Flags, Floats
from somrbf.core.predictor import Constant, Predictor, SideBySide
from somrbf.evaluation.calibration import Calibration
from somrbf.jobs.drift import MOST_ROWS, Misses
from somrbf.jobs.forecasts import ClassForecasts, Forecasts, in_order
from somrbf.model.corrected import Tracking, uncorrected
from somrbf.model.table_model import TableModel
from somrbf.training.dataset import Dataset

_FEWEST_ROWS, _FEWEST_SCORES, _MOST_SCORES = 20, 20, 100
_USUAL_BATCH = 30


def with_scores(earlier: list[Floats], rows: Forecasts) -> list[Floats]:
    """For each target, the latest misses on rows not yet learned from, over their expected deviations."""
    if isinstance(rows, ClassForecasts):
        return []
    scores = np.abs(rows.misses) / np.maximum(rows.stds, 1e-300)
    return [
        np.append(old, new[~np.isnan(new)])[-_MOST_SCORES:]
        for old, new in zip(earlier or [np.empty(0)] * len(scores.T), scores.T, strict=True)
    ]


def track(model: TableModel, dataset: Dataset, excluded: Flags, scores: list[Floats], batch: int) -> Tracking:
    """The correction is for as many rows to come as came in the last batch. Only a log gets one."""
    calibrations = list(model.calibrations)
    for target, realised in enumerate(scores):
        if len(realised) >= _FEWEST_SCORES:
            calibrations[target] = Calibration.of(realised)
    if dataset.structure.times is None or dataset.classes:
        return Tracking(None, tuple(calibrations))
    latest = np.zeros(len(excluded), bool)
    for values in dataset.target_values().T:
        latest[in_order(dataset, ~np.isnan(values) & ~excluded)[0][-MOST_ROWS:]] = True
    rows, parts = Forecasts.of(uncorrected(model), dataset, latest), list[Predictor]()
    for misses in rows.misses.T:
        if len(own := np.flatnonzero(~np.isnan(misses))[-MOST_ROWS:]) < _FEWEST_ROWS:
            parts.append(Constant(np.zeros(1)))
        else:
            process = Misses.of(model.known.scaling, rows.X[own], rows.times[own], misses[own])
            parts.append(process.forecast(batch or _USUAL_BATCH))
    return Tracking(SideBySide(parts, list(range(len(parts)))), tuple(calibrations))
