"""Saved models whose predictor is a known function, so that a search or an index has an exact answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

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
