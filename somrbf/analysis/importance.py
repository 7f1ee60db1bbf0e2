"""How a model's predictions depend on each input."""

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.importance import permutation_importance
from somrbf.model.inputs import Input
from somrbf.model.table_model import TableModel

_PREDICTIONS = 20_000
_ROWS = (30, 1000)
_CURVE_ROWS, _CURVE_STEPS, _CURVE_LABELS = 1000, 20, 10
_CLASS_ROWS = 200


def _some(X: Floats, count: int) -> Floats:
    return X[np.random.default_rng(0).permutation(len(X))[:count]]


def importances(model: TableModel, X: Floats) -> Floats:
    """The root mean square change in the prediction when an input is shuffled, as (inputs, targets)."""
    spans = model.encoding.spans.values()
    rows = _some(X, int(np.clip(_PREDICTIONS / len(spans), *_ROWS)))
    return np.sqrt(permutation_importance(model.predictor, rows, spans, bounded=True))


def response(model: TableModel, X: Floats, each: Input) -> tuple[Floats, Floats]:
    """Values of an input, and the typical prediction at each, as (values, targets).

    For a number these are accumulated local effects (Apley and Zhu): each row moves only across its own step
    of the input, so the curve stays where there is data even when inputs are linked. A probability is flat
    around most rows, so for classes all rows move all the way: the partial dependence.
    """
    span, rows = model.encoding.spans[each.name], _some(X, _CURVE_ROWS)

    def predict_at(values: Floats) -> Floats:
        moved = rows.copy()
        moved[:, span] = values
        return model.predictor.predict(moved)

    if each.kind == "category":
        labels = each.indicators[:_CURVE_LABELS]
        return np.arange(len(labels), dtype=float), np.array(
            [predict_at(label).mean(axis=0) for label in labels]
        )
    own = rows[:, span.start]
    edges = np.unique(np.quantile(own, np.linspace(0, 1, _CURVE_STEPS + 1), method="inverted_cdf"))
    if model.encoding.classes:
        rows = rows[:_CLASS_ROWS]
        return edges, np.array([predict_at(edge).mean(axis=0) for edge in edges])
    step = np.searchsorted(edges, own).clip(min=1) if len(edges) > 1 else np.zeros(len(own), int)
    rises = predict_at(edges[step, None]) - predict_at(edges[step - 1, None])
    counts = np.maximum(np.bincount(step, minlength=len(edges)), 1)
    curves = np.column_stack([np.cumsum(np.bincount(step, rise, len(edges)) / counts) for rise in rises.T])
    level = np.array([np.interp(own, edges, curve).mean() for curve in curves.T])
    return edges, curves - level + model.predictor.predict(rows).mean(axis=0)
