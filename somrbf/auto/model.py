"""The fitted state of `AutoRBFRegressor`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from somrbf.auto.intervals import Intervals
from somrbf.core.arrays import Floats
from somrbf.core.importance import permutation_importance
from somrbf.core.predictor import Predictor
from somrbf.core.scaling import Scaling
from somrbf.evaluation.coverage import COVERAGE, NORMAL_QUANTILE

# In standard deviations. Every network is flat long before this, and no square of it overflows.
_FARTHEST = 1e12
_ROWS_AT_ONCE = 200_000


@dataclass(frozen=True)
class WeightedSum:
    terms: list[tuple[float, Predictor]]

    def predict(self, rows: Floats) -> Floats:
        return np.concatenate(
            [sum(w * each.predict(part) for w, each in self.terms) for part in _parts(rows)]
        )

    def gradient(self, rows: Floats) -> Floats:
        return np.concatenate(
            [sum(w * each.gradient(part) for w, each in self.terms) for part in _parts(rows)]
        )


def _parts(rows: Floats) -> list[Floats]:
    return np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE))


@dataclass(frozen=True)
class Blend:
    """The model of one target. Its members take scaled rows to the scaled target."""

    scaling: Scaling
    units: Scaling  # Of the target.
    names: tuple[str, ...]
    members: tuple[Predictor, ...]
    weights: Floats
    intervals: Intervals
    typical_rows: Floats  # Scaled; importances are measured on them.
    correction: Predictor | None = None  # Added to the members' blend.

    @property
    def unit(self) -> float:
        return float(1 / self.units.factor[0]) if self.units.factor[0] else 0.0

    @property
    def held_out_error(self) -> float:
        return float(np.mean(self.intervals.errors**2)) * self.unit * self.unit

    def predict(self, X: Floats) -> Floats:
        return self.units.offset + self.unit * self.in_scaled_units.predict(self._scaled(X))

    def gradient(self, X: Floats) -> Floats:
        return self.in_scaled_units.gradient(self._scaled(X)) * self.scaling.factor * self.unit

    def margins(self, X: Floats, coverage: float) -> Floats:
        """Half of each interval's width."""
        return self.unit * self.intervals.margins(self._scaled(X), coverage)

    def usual_margin(self, coverage: float) -> float:
        return self.unit * self.intervals.factor(coverage) * float(self.intervals.deviations.mean())

    def interval(self, X: Floats, coverage: float) -> Floats:
        """As (rows, 2)."""
        return self.predict(X)[:, None] + np.outer(self.margins(X, coverage), [-1, 1])

    @cached_property
    def importances(self) -> Floats:
        """The mean squared change of the scaled prediction when a column is shuffled."""
        return permutation_importance(
            self.in_scaled_units, self.typical_rows, range(len(self.scaling.factor))
        )

    def _scaled(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.scaling.apply(X).clip(-_FARTHEST, _FARTHEST)

    @cached_property
    def in_scaled_units(self) -> WeightedSum:
        terms = list(zip(self.weights.tolist(), self.members, strict=True))
        return WeightedSum([*terms, (1.0, self.correction)] if self.correction else terms)


@dataclass(frozen=True)
class AutoModel:
    blends: tuple[Blend, ...]
    flat: bool  # Whether y had one dimension.

    def predict(self, X: Floats) -> Floats:
        return self.by_target(lambda blend: blend.predict(X))

    def gradient(self, X: Floats) -> Floats:
        return self.by_target(lambda blend: blend.gradient(X))

    def std(self, X: Floats) -> Floats:
        """That of a normal error with the same 90% interval."""
        return self.by_target(lambda blend: blend.margins(X, COVERAGE)) / NORMAL_QUANTILE

    @property
    def usual_std(self) -> Floats:
        return np.array([blend.usual_margin(COVERAGE) or 1.0 for blend in self.blends]) / NORMAL_QUANTILE

    def by_target(self, find: Callable[[Blend], Any]) -> Any:
        """Results with targets on a last axis, unless y had none."""
        results = [find(blend) for blend in self.blends]
        return results[0] if self.flat else np.stack(results, axis=-1)
