"""What `somrbf fit` saves: a fitted model with all that it takes to score a user's table."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.core.predictor import Predictor, predict_with_std
from somrbf.evaluation.calibration import (
    COVERAGE,
    NORMAL_QUANTILE,
    Calibration,
    check_coverage,
    interval,
    normal_quantile,
)
from somrbf.model.encoding import Encoded, Encoding
from somrbf.model.extrapolation import std_for_unknown, std_for_untried
from somrbf.model.frames import as_reading
from somrbf.model.known_region import KnownRegion
from somrbf.tables.names import listed

PREDICTION = "prediction"
FLAG, DISTANCE = f"{PREDICTION}_flag", f"{PREDICTION}_distance"


@dataclass(frozen=True)
class TableModel:
    """A model of some columns of a table, as `somrbf.load` gives it for the folder of a fit.

    Its methods take an Arrow table, a data frame, a dict, a list of dicts or an array. Columns are found by
    name, and those of an array by position.

    Attributes
    ----------
    name : str
        The kind of model, such as "auto".
    encoding : Encoding
        The inputs and the targets, with their units and ranges.
    predictor : Predictor
        The fitted function of the encoded inputs.
    calibrations : tuple of Calibration
        For each target, the held-out errors over what the predictor expected of them.
    floors : ndarray of shape (targets,)
        0 for a target that was never negative, or else −∞.
    known : KnownRegion
        Where the training rows lie.
    row_hashes : ndarray of shape (rows,)
        Of the labelled training rows, sorted.
    missing : list of str
        The codes for a gap that training was told of. They apply to new tables too.
    covers_untried : bool, default=False
        Whether the predictor's own deviations grow beyond an input's range, and between its levels.
    """

    name: str
    encoding: Encoding
    predictor: Predictor
    calibrations: tuple[Calibration, ...]
    floors: Floats
    known: KnownRegion
    row_hashes: Integers
    missing: list[str]
    covers_untried: bool = False

    def __repr__(self) -> str:
        inputs = [each.name for each in self.encoding.inputs]
        return f"<{type(self).__name__} {self.name}: {listed(self.targets)} from {listed(inputs)}>"

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the columns that it predicts."""
        return self.encoding.targets

    def predict(self, table: Any) -> Floats:
        """Predict the targets.

        Parameters
        ----------
        table : table-like of shape (rows, columns)

        Returns
        -------
        predictions : ndarray of shape (rows,), or (rows, targets) for several
        """
        return self._shaped(self._predict(self.encode(table).values))

    def predict_interval(self, table: Any, coverage: float = COVERAGE) -> tuple[Floats, Floats]:
        """Intervals that hold a given share of new rows' targets.

        Parameters
        ----------
        table : table-like of shape (rows, columns)
        coverage : float, default=0.9
            The share, above 0 and up to 0.9999.

        Returns
        -------
        lower, upper : ndarray of shape (rows,), or (rows, targets) for several
        """
        lower, upper = interval(*self.with_margins(self.encode(table), coverage), self.floors)
        return self._shaped(lower), self._shaped(upper)

    def columns(self, table: Any, gradient: bool = False, coverage: float = COVERAGE) -> dict[str, Any]:
        """The columns that `somrbf predict` adds.

        Parameters
        ----------
        table : table-like of shape (rows, columns)
        gradient : bool, default=False
            Whether to add the slope along each numeric input.
        coverage : float, default=0.9
            The share of new rows that the intervals hold.

        Returns
        -------
        columns : dict of str to array of shape (rows,)
        """
        encoded = self.encode(table)
        X, endings = encoded.values, self._endings
        predictions, margins = self.with_margins(encoded, coverage)
        lower, upper = interval(predictions, margins, self.floors)
        columns: dict[str, Any] = {}
        for at, name in enumerate(PREDICTION + ending for ending in endings):
            columns |= {
                name: predictions[:, at],
                f"{name}_lower": lower[:, at],
                f"{name}_upper": upper[:, at],
            }
        distance = self.known.distance(X)
        far, floored = distance > 1, predictions <= self.floors
        held = floored & (far | encoded.outside.any(axis=1))[:, None]
        texts = (f"{target} held at 0" for target in self.targets)
        columns[FLAG] = encoded.flags(far, dict(zip(texts, held.T, strict=True)))
        if gradient:
            columns |= self._slopes(X, endings, floored[:, None])
        return columns | {DISTANCE: distance}

    def _slopes(self, X: Floats, endings: list[str], flat: Any = False) -> dict[str, Floats]:
        slopes = self.predictor.gradient(X) if len(X) else np.empty((*X.shape, len(endings)))
        slopes, spans = np.where(flat, 0.0, slopes), self.encoding.spans
        numeric = [each for each in self.encoding.inputs if each.kind != "category"]
        return {
            f"slope{ending}_{each.name}": slopes[:, spans[each.name].start, target]
            for (target, ending), each in product(enumerate(endings), numeric)
        }

    def expected_rmse(self, X: Floats) -> Floats:
        """The error to expect on rows that have every input, from the width of their intervals.

        Parameters
        ----------
        X : ndarray of shape (rows, encoded columns)

        Returns
        -------
        rmse : ndarray of shape (targets,)
        """
        _, margins = self.with_margins(self.encoding.marked(X), COVERAGE)
        return np.sqrt(np.mean(margins**2, axis=0)) / NORMAL_QUANTILE

    @cached_property
    def _endings(self) -> list[str]:
        """Targets stand in brackets where two columns would else share a name, as for `y` and `y_lower`."""
        if len(self.targets) == 1:
            return [""]
        names = [
            FLAG,
            DISTANCE,
            *(f"{PREDICTION}_{each}{end}" for each in self.targets for end in ("", "_lower", "_upper")),
        ]
        names += [f"slope_{target}_{each.name}" for target in self.targets for each in self.encoding.inputs]
        return [f"_{each}" if len(set(names)) == len(names) else f"_({each})" for each in self.targets]

    def _shaped(self, values: Floats) -> Floats:
        return values[:, 0] if len(self.targets) == 1 else values

    def _predict(self, X: Floats) -> Floats:
        return np.maximum(
            self.predictor.predict(X) if len(X) else np.empty((0, len(self.targets))), self.floors
        )

    def with_margins(self, encoded: Encoded, coverage: float) -> tuple[Floats, Floats]:
        """Predict rows that are already encoded.

        Parameters
        ----------
        encoded : Encoded
        coverage : float
            The share of new rows that the intervals hold.

        Returns
        -------
        predictions, margins : ndarray of shape (rows, targets)
            A margin is half the width of an interval.
        """
        check_coverage(coverage)
        if not len(encoded.values):
            return (none := self._predict(encoded.values)), none
        predictions, stds = predict_with_std(self.predictor, encoded.values)
        predictions = np.maximum(predictions, self.floors)
        margins = np.array([each.factor(coverage) for each in self.calibrations]) * stds
        untested = std_for_unknown(self._predict, self.encoding, encoded, self.known, predictions)
        if not self.covers_untried:
            untested = np.hypot(untested, std_for_untried(self._predict, self.encoding, encoded, predictions))
        return predictions, np.hypot(margins, untested * normal_quantile(coverage))

    def encode(self, table: Any) -> Encoded:
        """Find the inputs in a table, and turn them into the numbers that the predictor takes.

        Parameters
        ----------
        table : table-like of shape (rows, columns)

        Returns
        -------
        encoded : Encoded
            Its `values` have the shape (rows, encoded columns).
        """
        return self.encoding.encode(as_reading(table, self.encoding), self.missing)
