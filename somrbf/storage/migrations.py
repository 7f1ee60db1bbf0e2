"""Building today's objects from the fields that earlier formats stored, where a class has changed or gone.

Classes are imported only when a file needs them, as in `stored_classes`.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np


def _auto_predictor(model: Any) -> Any:
    return model


def _blend(intervals: Any, **fields: Any) -> Any:
    from somrbf.auto.model import Blend

    return Blend(intervals=intervals, scaled_error=float(np.mean(intervals.errors**2)), **fields)


def _covariance(amplitudes: Any, **fields: Any) -> Any:
    from somrbf.auto.covariance import Covariance

    cells = amplitudes.shape[:-1]
    unused, smooth = np.zeros((*cells, 0)), np.zeros(cells, bool) if cells else False
    return Covariance(amplitudes, trend=unused, smooth=smooth, weighting=unused, **fields)  # type: ignore[arg-type]


def _linked(inner: Any, link: Any, size: float) -> Any:
    """A logarithm is the power 0."""
    from somrbf.auto.powers import PowerTransform, Transformed

    ends, one = np.array([[1e-300], [np.exp(link.top)]]), np.ones(1)
    return Transformed(inner, None, PowerTransform(link.pole * one, size * one, 0 * one, ends, 0 * one, one))


def _table_model(predictor: Any, margins: Any, **fields: Any) -> Any:
    """It knew only its 90% interval, so other coverages are those of a normal error."""
    from somrbf.evaluation.calibration import NORMAL_QUANTILE, Calibration
    from somrbf.model.table_model import TableModel

    factors = margins * NORMAL_QUANTILE if hasattr(predictor, "std") else margins
    calibrations, floors = tuple(map(Calibration.normal, factors)), np.full(len(margins), -np.inf)
    return TableModel(predictor=predictor, calibrations=calibrations, floors=floors, **fields)


# By format, and then by permanent name.
MIGRATIONS: dict[int, dict[str, Callable[..., Any]]] = {
    1: {
        "somrbf.auto.link:Link": SimpleNamespace,
        "somrbf.auto.link:Linked": _linked,
        "somrbf.auto.model:Blend": _blend,
        "somrbf.auto.similarity:Similarity": _covariance,
        "somrbf.auto_predictor:AutoPredictor": _auto_predictor,
        "somrbf.table_model:TableModel": _table_model,
    }
}
