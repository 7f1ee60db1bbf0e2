"""Building today's objects from the fields that earlier formats stored, where a class has changed or gone."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from somrbf.evaluation.calibration import NORMAL_QUANTILE, Calibration
from somrbf.storage.stored_classes import STORED_CLASSES, PermanentNames


def _build(name: str, /, *arguments: Any, **fields: Any) -> Any:
    return STORED_CLASSES[name].load()(*arguments, **fields)


def _blend(intervals: Any, **fields: Any) -> Any:
    error = float(np.mean(intervals.errors**2))
    return _build("somrbf.auto.model:Blend", intervals=intervals, scaled_error=error, **fields)


def _covariance(amplitudes: Any, **fields: Any) -> Any:
    cells = amplitudes.shape[:-1]
    unused, smooth = np.zeros((*cells, 0)), np.zeros(cells, bool) if cells else False
    added = {"trend": unused, "smooth": smooth, "weighting": unused}
    return _build("somrbf.auto.similarity:Similarity", amplitudes, **fields, **added)


def _linked(inner: Any, link: Any, size: float) -> Any:
    """A logarithm is the power 0."""
    poles, units, powers, means, spreads = np.array([[link.pole], [size], [0], [0], [1]], float)
    ends = np.array([[1e-300], [np.exp(link.top)]])
    target = _build("somrbf.auto.powers:PowerTransform", poles, units, powers, ends, means, spreads)
    return _build("somrbf.auto.powers:Transformed", inner, None, target)


def _table_model(predictor: Any, margins: Any, **fields: Any) -> Any:
    """It knew only its 90% interval, so other coverages are those of a normal error."""
    factors = margins * NORMAL_QUANTILE if hasattr(predictor, "predict_with_std") else margins
    added = {
        "calibrations": tuple(map(Calibration.normal, factors)),
        "floors": np.full(len(margins), -np.inf),
    }
    return _build("somrbf.table_model:TableModel", predictor=predictor, **fields, **added)


# By format, and then by permanent name.
_MIGRATIONS: dict[int, dict[str, Callable[..., Any]]] = {
    1: {
        "somrbf.auto.link:Link": SimpleNamespace,
        "somrbf.auto.link:Linked": _linked,
        "somrbf.auto.model:Blend": _blend,
        "somrbf.auto.similarity:Similarity": _covariance,
        "somrbf.auto_predictor:AutoPredictor": lambda model: model,
        "somrbf.table_model:TableModel": _table_model,
    }
}


@dataclass(frozen=True)
class MigratedNames(PermanentNames):
    """Reads the names of one format."""

    format_version: int

    def resolve(self, name: str, fields: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        migration = _MIGRATIONS.get(self.format_version, {}).get(name)
        return (migration, fields) if migration else super().resolve(name, fields)
