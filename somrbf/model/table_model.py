"""What `somrbf fit` saves: a fitted model with all that it takes to score a user's table."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats, Integers
from somrbf.core.errors import InputError
from somrbf.core.predictor import Predictor, std_of
from somrbf.evaluation.coverage import NORMAL_QUANTILE
from somrbf.model.encoding import Encoded, Encoding
from somrbf.model.extrapolation import extrapolation_margin
from somrbf.model.known_region import KnownRegion
from somrbf.tables.names import listed, name_key, positional_name
from somrbf.tables.reading import Reading

PREDICTION = "prediction"
FLAG = f"{PREDICTION}_flag"


@dataclass(frozen=True)
class TableModel:
    """A model of some columns of a table. Its methods take an Arrow table, a data frame or an array."""

    name: str
    encoding: Encoding
    predictor: Predictor
    margins: Floats  # For each target, the interval's half width, or its factor on the predictor's own.
    known: KnownRegion
    row_hashes: Integers  # Of the labelled training rows, sorted.
    missing: list[str]  # The codes for a gap that training was told of. They apply to new files too.

    def __repr__(self) -> str:
        inputs = [each.name for each in self.encoding.inputs]
        return f"<TableModel {self.name}: {listed(self.targets)} from {listed(inputs)}>"

    @property
    def targets(self) -> tuple[str, ...]:
        return self.encoding.targets

    def predict(self, table: Any) -> Floats:
        """As (rows,), or (rows, targets) for several."""
        return self._shaped(self.predictor.predict(self.encode(table).values))

    def predict_interval(self, table: Any) -> tuple[Floats, Floats]:
        """The lower and the upper ends of the 90% intervals."""
        predictions, reach = self._with_reach(self.encode(table))
        return self._shaped(predictions - reach), self._shaped(predictions + reach)

    def columns(self, table: Any, gradient: bool = False) -> dict[str, Any]:
        """The columns that `somrbf predict` adds."""
        encoded = self.encode(table)
        X = encoded.values
        predictions, reach = self._with_reach(encoded)
        endings = [f"_{target}" if len(self.targets) > 1 else "" for target in self.targets]
        columns: dict[str, Any] = {}
        for ending, middle, half in zip(endings, predictions.T, reach.T, strict=True):
            name = PREDICTION + ending
            columns |= {name: middle, f"{name}_lower": middle - half, f"{name}_upper": middle + half}
        columns[FLAG] = encoded.flags(self.known.excludes(X))
        if gradient:
            slopes = self.predictor.gradient(X) if len(X) else np.empty((*X.shape, len(endings)))
            spans = self.encoding.spans
            numeric = [each for each in self.encoding.inputs if each.kind != "category"]
            for (target, ending), each in product(enumerate(endings), numeric):
                columns[f"slope{ending}_{each.name}"] = slopes[:, spans[each.name].start, target]
        return columns

    def _shaped(self, values: Floats) -> Floats:
        return values[:, 0] if len(self.targets) == 1 else values

    def _with_reach(self, encoded: Encoded) -> tuple[Floats, Floats]:
        """The predictions, and half the width of their intervals."""
        if not len(X := encoded.values):
            return np.empty((0, len(self.targets))), np.empty((0, len(self.targets)))
        predictions = self.predictor.predict(X)
        stds = std_of(self.predictor, X)
        spreads = 1.0 if stds is None else NORMAL_QUANTILE * stds
        extrapolation = extrapolation_margin(
            self.predictor.predict, self.encoding, encoded, self.known, predictions
        )
        return predictions, np.hypot(spreads * self.margins, extrapolation)

    def encode(self, table: Any) -> Encoded:
        if not isinstance(table, Reading):
            cells, has_header = self._as_arrow(table)
            table = replace(Reading.of(cells), has_header=has_header)
        return self.encoding.encode(table, self.missing)

    def _as_arrow(self, table: Any) -> tuple[pa.Table, bool]:
        """Also says whether the columns have names."""
        if hasattr(table, "items"):
            # A data frame, or one row of it, or a dict. Other columns may hold anything.
            wanted = {name_key(each.name) for each in (*self.encoding.inputs, *self.encoding.constants)}
            named = {str(name): values for name, values in table.items() if name_key(str(name)) in wanted}
            if named or not all(isinstance(name, int) for name, _ in table.items()):
                return pa.table({name: _column(values) for name, values in named.items()}), True
        elif hasattr(table, "__arrow_c_stream__"):
            return pa.table(table), True
        columns = [_column(values) for values in np.atleast_2d(table).T]
        return pa.table(columns, [positional_name(at) for at in range(len(columns))]), False


def _column(values: Any) -> pa.Array:
    try:
        return pa.array(values if np.ndim(values) else [values], from_pandas=True)
    except pa.ArrowException as error:
        raise InputError(f"An input column mixes kinds of values: {error}.") from error
