"""Putting a model's formulas between named inputs and outputs."""

import json
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np
import onnx
import spox
import spox.opset.ai.onnx.v19 as op

from somrbf.auto.regressor import AutoRBFRegressor
from somrbf.export import classes, networks, projections, table  # noqa: F401 - they add their formulas
from somrbf.export.blends import with_stds
from somrbf.export.formulas import apply
from somrbf.export.tensor import Tensor, stack
from somrbf.model.class_model import PROBABILITY
from somrbf.model.table_model import PREDICTION, TableModel
from somrbf.storage.tree import to_tree

# Rows go through in batches whose largest value has about this many numbers, and so stays in the cache.
_NUMBERS_AT_ONCE, _MOST_NUMBERS, _MOST_ROWS_AT_ONCE = 200_000, 1_000_000, 1024

Formula = Callable[[Tensor], dict[str, Tensor]]


@dataclass(frozen=True)
class Ports:
    """How a consumer wants its inputs and outputs. Tools that write C take no loops, text or odd names."""

    plain: bool
    dtype: Any = np.float64

    def names(self, model: TableModel) -> list[str]:
        names: list[str] = []
        more = f"|{PROBABILITY}" * bool(model.encoding.classes)
        for each in model.encoding.inputs:
            name = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"[^A-Za-z0-9]+", "_", each.name).strip("_"))
            name = name if self.plain else each.name
            while name in names or re.fullmatch(f"{PREDICTION}(_lower|_upper|_distance)?{more}", name):
                name += "_"
            names.append(name)
        return names


PORTS = {"runtime": Ports(plain=False), "c": Ports(plain=True), "fmu": Ports(plain=True, dtype=np.float32)}


def build(model: Any, ports: Ports, coverage: float) -> onnx.ModelProto:
    rows = 1 if ports.plain else "rows"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", spox._exceptions.InferenceWarning)
        if isinstance(model, TableModel):
            inputs, columns = {}, []
            for name, each in zip(ports.names(model), model.encoding.inputs, strict=True):
                is_text = each.kind == "category" and not ports.plain
                inputs[name] = spox.argument(spox.Tensor(np.str_ if is_text else ports.dtype, (rows,)))
                column = Tensor(inputs[name])
                columns.append(table.label_codes(each, column) if is_text else column.astype(np.float64))
            X, width = stack(columns), len(columns)
        else:
            width = model.n_features_in_
            inputs = {"X": spox.argument(spox.Tensor(ports.dtype, (rows, width)))}
            X = Tensor(inputs["X"]).astype(np.float64)

        def formula(X: Tensor) -> dict[str, Tensor]:
            if isinstance(model, TableModel):
                return table.outputs(model, X, coverage, branches=not ports.plain)
            return _estimators_outputs(model, X, coverage)

        found = formula(X) if ports.plain else _in_batches(formula, X, width, _rows_at_once(model))
        # A class's place stays a whole number, except for the tools that pass only floats.
        types = {PREDICTION: np.int64} if PROBABILITY in found and not ports.plain else {}
        outputs = {name: each.astype(types.get(name, ports.dtype)).var for name, each in found.items()}
        built = spox.build(inputs, outputs)
    about = {"somrbf": json.dumps(_description(model, ports, coverage), ensure_ascii=False)}
    onnx.helper.set_model_props(built, about)
    built.producer_name, built.producer_version = "somrbf", metadata.version("somrbf")
    return built


def _estimators_outputs(model: Any, X: Tensor, coverage: float) -> dict[str, Tensor]:
    if hasattr(model, "classes_"):
        return table.with_class(apply(model, X))
    if not isinstance(model, AutoRBFRegressor):
        return {PREDICTION: apply(model, X)}
    means, stds = with_stds(model.model_, X)
    margins = stds * np.array([each.factor(coverage) for each in model.model_.calibrations])
    return table.with_interval(means, margins, model.model_.floors)


def _in_batches(formula: Formula, X: Tensor, width: int, most: int) -> dict[str, Tensor]:
    """So that memory does not grow with rows × centres. The last row fills up the last batch."""
    names: list[str] = []
    shapes: list[tuple[int, ...]] = []
    count = op.shape(X.var, start=0, end=1)
    one = op.const(np.ones(1, np.int64))
    limit = op.const(np.array([most]))
    size = op.max([op.min([limit, count]), one])
    batches = op.div(op.sub(op.add(count, size), one), size)
    places = op.range(op.const(0), op.squeeze(op.mul(batches, size)), op.const(1))
    filled = op.gather(X.var, op.min([places, op.sub(count, one)]), axis=0)
    stacked = op.reshape(filled, op.concat([batches, size, op.const(np.array([width]))], axis=0), allowzero=1)

    def body(step: spox.Var, _: spox.Var) -> list[spox.Var]:
        found = formula(Tensor(op.gather(stacked, step, axis=0)).reshape(width))
        names.extend(found)
        shapes.extend(each.shape_of_row for each in found.values())
        return [op.const(True), *(each.var for each in found.values())]

    results = op.loop(op.squeeze(batches), body=body)
    zero = op.const(np.zeros(1, np.int64))
    return {
        name: Tensor(op.slice(Tensor(result).reshape(*shape).var, zero, count)).reshape(*shape)
        for name, shape, result in zip(names, shapes, results, strict=True)
    }


def _rows_at_once(model: Any) -> int:
    """A row's largest value has about as many numbers as the model's largest array."""
    sizes = [1]
    to_tree(model, lambda leaf, _: sizes.append(np.size(leaf)))
    # A product with a large matrix is slow for a few rows.
    fewest = np.clip(_MOST_NUMBERS // max(sizes), 1, 32)
    return int(np.clip(_NUMBERS_AT_ONCE // max(sizes), fewest, _MOST_ROWS_AT_ONCE))


def _description(model: Any, ports: Ports, coverage: float) -> dict[str, Any]:
    labels = [str(each) for each in getattr(model, "classes_", getattr(model, "classes", ()))]
    outputs = {"classes": labels} if labels else {"coverage": coverage}
    if not isinstance(model, TableModel):
        names = [str(name) for name in getattr(model, "feature_names_in_", ())]
        return {"model": type(model).__name__, "columns": names, **outputs}
    inputs = [
        {"name": name, "column": each.name, "kind": each.kind}
        | (
            {"labels": each.labels}
            if each.kind == "category"
            else {"unit": each.unit, "low": each.low, "high": each.high}
        )
        for name, each in zip(ports.names(model), model.encoding.inputs, strict=True)
    ]
    units = model.encoding.target_units or [""] * len(model.targets)
    targets = [{"name": name, "unit": unit} for name, unit in zip(model.targets, units, strict=True)]
    return {"model": model.name, "inputs": inputs, "targets": targets, **outputs}
