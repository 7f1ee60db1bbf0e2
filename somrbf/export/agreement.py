"""Whether an exported file answers as Python does, near the training rows, beyond them, and with gaps."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import pyarrow as pa

from somrbf.auto.class_model import ClassBlend
from somrbf.core.arrays import Floats
from somrbf.export.graph import Ports
from somrbf.model.class_model import PROBABILITY
from somrbf.model.table_model import DISTANCE, PREDICTION, TableModel

TOLERANCE = 1e-6
# A close fit's weights nearly cancel, so Python's own answer may move further with an input's last digits.
_NUDGE, _TIMES_OWN_ROUNDING = 1e-15, 10
_ROWS, _SHARE_WITH_GAPS = 120, 0.2

Answers = dict[str, Floats]


class Agreement(NamedTuple):
    """Both are in deviations of the target, or in probability."""

    difference: float
    allowed: float


def measure(model: Any, content: bytes, ports: Ports, coverage: float) -> Agreement:
    X = _sample(model).astype(ports.dtype)
    expected, nudged = (_answers(model, X.astype(float) * (1 + step), coverage) for step in (0, _NUDGE))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    results = [
        session.run([*expected], _feeds(model, rows, ports)) for rows in (X[:, None] if ports.plain else [X])
    ]
    found = dict(zip(expected, map(np.concatenate, zip(*results, strict=True)), strict=True))
    spread = np.std(expected[PREDICTION], axis=0) if PREDICTION in expected else 1.0

    def apart(answers: Answers) -> float:
        shares = []
        for name, wanted in expected.items():
            # A port rounds what passes through it.
            excess = np.abs(answers[name] - wanted) - 8 * np.finfo(ports.dtype).eps * np.abs(wanted)
            shares.append(
                np.max(excess / (1 if name == DISTANCE else np.where(spread, spread, 1)), initial=0)
            )
        return float(np.max(shares))

    return Agreement(apart(found), max(TOLERANCE, _TIMES_OWN_ROUNDING * apart(nudged)))


def _sample(model: Any) -> Floats:
    """For a table's model, a column for each input, in which a label stands as its place."""
    random, known = np.random.default_rng(0), _known_rows(model)
    sizes = np.resize([0.01, 0.1, 0.3, 1.0], (_ROWS, 1)) * known.std(axis=0)
    X = random.choice(known, _ROWS) + sizes * random.normal(size=sizes.shape)
    if not isinstance(model, TableModel):
        return X
    X = X[:, [span.start for span in model.encoding.spans.values()]]
    for at, each in enumerate(model.encoding.inputs):
        if each.kind == "category":
            X[:, at] = random.integers(len(each.labels), size=_ROWS)
    return np.where(random.random(X.shape) < _SHARE_WITH_GAPS / X.shape[1], np.nan, X)


def _known_rows(model: Any) -> Floats:
    if isinstance(model, TableModel):
        return model.known.scaling.undo(model.known.landmarks)
    if isinstance(blend := getattr(model, "model_", None), ClassBlend):
        return blend.scaling.undo(np.random.default_rng(0).normal(size=(_ROWS, model.n_features_in_)))
    if hasattr(model, "model_"):
        return model.model_.blends[0].scaling.undo(model.model_.blends[0].typical_rows)
    if hasattr(model, "networks_"):
        return model.networks_.scaling.undo(model.networks_.members[0].layer.neurons.centres)
    projector = model.steps_.projector
    if hasattr(projector.projection, "means_"):
        return projector.scaling.undo(projector.projection.means_)
    surface = projector.projection.surface_
    points = (
        surface.points
        if hasattr(surface, "points")
        else surface.mean + np.vstack([surface.axes, -surface.axes])
    )
    return projector.scaling.undo(points)


def _labels(names: tuple[str, ...], places: Floats) -> Any:
    return np.array([*names, ""], object)[np.nan_to_num(places, nan=-1).round().astype(int)]


def _feeds(model: Any, X: Floats, ports: Ports) -> dict[str, Any]:
    if not isinstance(model, TableModel):
        return {"X": X}
    return {
        name: _labels(each.labels, values) if each.kind == "category" and not ports.plain else values.copy()
        for name, each, values in zip(ports.names(model), model.encoding.inputs, X.T, strict=True)
    }


def _answers(model: Any, X: Floats, coverage: float) -> Answers:
    rows: Any = pa.table([*X.T], [*model.feature_names_in_]) if hasattr(model, "feature_names_in_") else X
    answers = {}
    if isinstance(model, TableModel):
        rows, inputs = {}, []
        for each, values in zip(model.encoding.inputs, X.T, strict=True):
            is_label = each.kind == "category"
            rows[each.name] = (
                [label or None for label in _labels(each.labels, values)] if is_label else values
            )
            # The file takes dates and times as the numbers that they stand for.
            inputs.append(each if is_label else replace(each, kind="number"))
        model = replace(
            model,
            encoding=replace(
                model.encoding,
                inputs=tuple(inputs),
                lags=None,
                layout=tuple(dict.fromkeys([*model.encoding.layout, *rows])),
            ),
        )
        answers[DISTANCE] = model.known.distance(model.encode(rows).values)
    if hasattr(model, "predict_proba"):
        return answers | {PROBABILITY: model.predict_proba(rows)}
    if hasattr(model, "predict_interval"):
        answers[f"{PREDICTION}_lower"], answers[f"{PREDICTION}_upper"] = model.predict_interval(
            rows, coverage
        )
    return answers | {PREDICTION: model.predict(rows)}
