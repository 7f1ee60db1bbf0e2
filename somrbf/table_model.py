"""What `somrbf fit` saves: a fitted model with all that it takes to score a user's table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from somrbf.arrays import Floats, Integers
from somrbf.errors import InputError
from somrbf.evaluation.novelty import KnownRegion
from somrbf.predictors import KnowsItsErrors, Predictor
from somrbf.tables.encoding import Encoded, Encoding
from somrbf.tables.names import name_key, positional_name
from somrbf.tables.reading import Reading

PREDICTION = "prediction"
FLAG = f"{PREDICTION}_flag"


@dataclass(frozen=True)
class TableModel:
    """A model of some columns of a table. Its methods take an Arrow table, a data frame or an array."""

    name: str
    encoding: Encoding
    predictor: Predictor
    margins: Floats  # For each target, the interval's half width, in units of the predictor's spreads if any.
    known: KnownRegion
    row_hashes: Integers  # Of the labelled training rows, sorted.
    missing: list[str]  # The codes for a gap that training was told of. They apply to new files too.

    @property
    def targets(self) -> tuple[str, ...]:
        return self.encoding.targets

    def predict(self, table: Any) -> Floats:
        """As (rows,), or (rows, targets) for several."""
        predictions = self.predictor.predict(self.encode(table).values)
        return predictions[:, 0] if len(self.targets) == 1 else predictions

    def columns(self, table: Any, gradient: bool = False) -> dict[str, Any]:
        """The columns that `somrbf predict` adds."""
        encoded = self.encode(table)
        X = encoded.values
        predictions: Floats = np.empty((0, len(self.targets)))
        reach = predictions
        if len(X):
            predictions = self.predictor.predict(X)
            spreads = (
                self.predictor.spreads(X)
                if isinstance(self.predictor, KnowsItsErrors)
                else np.ones_like(predictions)
            )
            reach = spreads * self.margins
        endings = [f"_{target}" if len(self.targets) > 1 else "" for target in self.targets]
        columns: dict[str, Any] = {}
        for ending, middle, half in zip(endings, predictions.T, reach.T, strict=True):
            name = PREDICTION + ending
            columns |= {name: middle, f"{name}_lower": middle - half, f"{name}_upper": middle + half}
        columns[FLAG] = encoded.flags(self.known.excludes(X))
        if gradient:
            slopes = self.predictor.gradient(X) if len(X) else np.empty((*X.shape, len(endings)))
            for target, ending in enumerate(endings):
                for each in self.encoding.inputs:
                    if each.kind != "category":
                        columns[f"slope{ending}_{each.name}"] = slopes[
                            :, self.encoding.spans[each.name].start, target
                        ]
        return columns

    def encode(self, table: Any) -> Encoded:
        if isinstance(table, Reading | pa.Table):
            return self.encoding.encode(table)
        if hasattr(table, "__arrow_c_stream__") and not hasattr(table, "items"):
            return self.encoding.encode(pa.table(table))
        if hasattr(table, "items"):
            # A data frame, or one row of it, or a dict. Columns that the model does not read may hold
            # anything.
            wanted = {name_key(each.name) for each in self.encoding.inputs}
            named = {str(name): values for name, values in table.items() if name_key(str(name)) in wanted}
            if named or not all(isinstance(name, int) for name, _ in table.items()):
                return self.encoding.encode(
                    pa.table({name: _column(values) for name, values in named.items()})
                )
        columns = [_column(values) for values in np.atleast_2d(table).T]
        unnamed = pa.table(columns, [positional_name(at) for at in range(len(columns))])
        return self.encoding.encode(replace(Reading.of(unnamed), has_header=False))


def _column(values: Any) -> pa.Array:
    try:
        return pa.array(values if np.ndim(values) else [values], from_pandas=True)
    except pa.ArrowException as error:
        raise InputError(f"An input column mixes kinds of values: {error}.") from error
