"""Saved models whose predictor is a known function, so that a search or an index has an exact answer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from somrbf.auto.plan import fit_auto
from somrbf.core.plans import run_in_threads
from somrbf.design.saved_model import SavedModel
from somrbf.design.space import parse_space
from somrbf.evaluation.calibration import Calibration
from somrbf.model.encoding import fit_encoding
from somrbf.model.known_region import KnownRegion
from somrbf.model.table_model import TableModel


@dataclass(frozen=True)
class Formula:
    function: Any

    def predict(self, X):
        return np.column_stack(list(self.function(*X.T).values()))


def saved_model(function, inputs, space="", fixed=(), error=1e-9):
    """`function` takes the encoded columns, and gives a dict. `inputs` are the training columns."""
    rows = fit_encoding(pa.table(inputs), list(inputs)).encode(pa.table(inputs)).values
    outputs = function(*rows.T)
    encoding = fit_encoding(pa.table(inputs | outputs), list(inputs), list(outputs))
    calibrations, floors = (Calibration.normal(1.645 * error),) * len(outputs), np.full(len(outputs), -np.inf)
    model = TableModel(
        "formula", encoding, Formula(function), calibrations, floors, KnownRegion.of(rows), np.zeros(0), []
    )
    return SavedModel.of(
        model, parse_space(f"[inputs]\n{space}".encode(), "space.toml") if space else None, fixed
    )


def model_of_noise():
    """`auto` on a standard normal y, with which a and b have nothing to do."""
    a, b, y = np.random.default_rng(0).normal(size=(3, 200))
    saved = saved_model(lambda *_: {"y": y}, {"a": a, "b": b}, error=1)
    predictor = run_in_threads(fit_auto(np.column_stack([a, b]), y[:, None], None, 1, 0))
    return replace(saved, model=replace(saved.model, predictor=predictor))
