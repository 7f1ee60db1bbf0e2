"""The fitted state of `AutoRBFRegressor`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from somrbf.auto.blend import Member
from somrbf.auto.intervals import Intervals
from somrbf.core.arrays import Floats
from somrbf.core.scaling import Scaling

# In standard deviations. Every network is flat long before this, and no square of it overflows.
_FARTHEST = 1e12
_ROWS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Blend:
    """The model of one target. Its members take scaled rows to the scaled target."""

    scaling: Scaling
    units: Scaling  # Of the target.
    names: tuple[str, ...]
    members: tuple[Member, ...]
    weights: Floats
    intervals: Intervals
    typical_rows: Floats  # Scaled; importances are measured on them.
    correction: Member | None = None  # Added to the members' blend.

    @property
    def unit(self) -> float:
        return float(1 / self.units.factor[0]) if self.units.factor[0] else 0.0

    @property
    def held_out_error(self) -> float:
        return float(np.mean(self.intervals.errors**2)) * self.unit * self.unit

    def predict(self, X: Floats) -> Floats:
        return self.units.offset + self.unit * self.blended("predict", self._scaled(X))

    def gradient(self, X: Floats) -> Floats:
        return self.blended("gradient", self._scaled(X)) * self.scaling.factor * self.unit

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
        rows = self.typical_rows
        usual, effects = self.blended("predict", rows), np.zeros(rows.shape[1])
        for column in np.flatnonzero(self.scaling.factor):
            shuffled = rows.copy()
            shuffled[:, column] = np.roll(rows[:, column], 1)
            effects[column] = np.mean((self.blended("predict", shuffled) - usual) ** 2)
        return effects

    def _scaled(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.scaling.apply(X).clip(-_FARTHEST, _FARTHEST)

    def blended(self, method: str, rows: Floats) -> Floats:
        """The members' "predict" or "gradient" on scaled rows."""
        results = []
        for chunk in np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE)):
            each = [getattr(member, method)(chunk) for member in self.members]
            results.append(np.einsum("m,m...->...", self.weights, each))
            if self.correction:
                results[-1] += getattr(self.correction, method)(chunk)
        return np.concatenate(results)


@dataclass(frozen=True)
class AutoModel:
    blends: tuple[Blend, ...]
    flat: bool  # Whether y had one dimension.

    def by_target(self, find: Callable[[Blend], Any]) -> Any:
        """Results with targets on a last axis, unless y had none."""
        results = [find(blend) for blend in self.blends]
        return results[0] if self.flat else np.stack(results, axis=-1)
