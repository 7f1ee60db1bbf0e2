"""How a model's predictions depend on each input."""

import numpy as np

from somrbf.arrays import Floats
from somrbf.table_model import TableModel
from somrbf.tables.encoding import Input

_PREDICTIONS = 20_000
_ROWS = (30, 1000)
_CURVE_ROWS, _CURVE_POINTS, _CURVE_LABELS = 100, 25, 10


def _some(X: Floats, count: int) -> Floats:
    return X[np.random.default_rng(0).permutation(len(X))[:count]]


def importances(model: TableModel, X: Floats) -> Floats:
    """The root mean square change in the prediction when an input is shuffled, as (inputs, targets)."""
    spans = model.encoding.spans.values()
    rows = _some(X, int(np.clip(_PREDICTIONS / len(spans), *_ROWS)))
    usual, changes = model.predictor.predict(rows), []
    for span in spans:
        shuffled = rows.copy()
        shuffled[:, span] = np.roll(rows[:, span], 1, axis=0)
        changes.append(np.sqrt(((model.predictor.predict(shuffled) - usual) ** 2).mean(axis=0)))
    return np.array(changes)


def response(model: TableModel, X: Floats, each: Input) -> tuple[Floats, Floats]:
    """Values of an input, and predictions with it set to each of them, as (values, rows, targets)."""
    span, rows = model.encoding.spans[each.name], _some(X, _CURVE_ROWS)
    if each.kind == "category":
        values = each.indicators[:_CURVE_LABELS]
    else:
        low, high = np.quantile(X[:, span.start], [0.02, 0.98])
        values = np.linspace(low, high, _CURVE_POINTS)[:, None]
    varied = np.tile(rows, (len(values), 1))
    varied[:, span] = values.repeat(len(rows), axis=0)
    return values[:, 0], model.predictor.predict(varied).reshape(len(values), len(rows), -1)
