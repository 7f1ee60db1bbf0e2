"""The fitted state of `AutoRBFRegressor`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from somrbf.auto.components import Components
from somrbf.auto.intervals import Intervals
from somrbf.core.arrays import Floats, Integers, tree_of
from somrbf.core.importance import permutation_importance
from somrbf.core.overloads import Overloads
from somrbf.core.predictor import Predictor
from somrbf.core.scaling import Scaling
from somrbf.evaluation.calibration import Calibration

if TYPE_CHECKING:
    from somrbf.auto.outliers import Peaks

# In standard deviations. Every network is flat long before this, and no square of it overflows.
FARTHEST = 1e12
_ROWS_AT_ONCE = 200_000


@dataclass(frozen=True)
class WeightedSum:
    terms: list[tuple[float, Predictor]]

    def predict(self, rows: Floats) -> Floats:
        return np.concatenate([sum(w * f.predict(part) for w, f in self.terms) for part in _parts(rows)])

    def gradient(self, rows: Floats) -> Floats:
        return np.concatenate([sum(w * f.gradient(part) for w, f in self.terms) for part in _parts(rows)])


def _parts(rows: Floats) -> Iterator[Floats]:
    return (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))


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
    scaled_error: float  # The mean squared error to expect of the scaled target.
    correction: Predictor | None = None  # For replicates. It and the peaks are added to the members' blend.
    peaks: "Peaks | None" = None
    overloads: Overloads | None = None
    floor: float = -np.inf  # No prediction is lower.

    @property
    def unit(self) -> float:
        return float(1 / self.units.factor[0]) if self.units.factor[0] else 0.0

    @property
    def held_out_error(self) -> float:
        return self.scaled_error * self.unit * self.unit

    @cached_property
    def in_scaled_units(self) -> WeightedSum:
        added = [(1.0, each) for each in (self.correction, self.peaks) if each]
        return WeightedSum([*zip(self.weights.tolist(), self.members, strict=True), *added])

    def predict(self, X: Floats) -> Floats:
        return self._in_units(self.in_scaled_units.predict(self._scaled(X)))

    def _in_units(self, scaled: Floats) -> Floats:
        return np.maximum(self.units.offset + self.unit * scaled, self.floor)

    def gradient(self, X: Floats) -> Floats:
        slopes = self.in_scaled_units.gradient(self._scaled(X)) * self.scaling.factor * self.unit
        return slopes if np.isinf(self.floor) else slopes * (self.predict(X) > self.floor)[:, None]

    def predict_with_std(self, X: Floats, noisy: bool = True) -> tuple[Floats, Floats]:
        """The deviation is that of a new measurement's error or, unless `noisy`, of the function's."""
        means, stds = np.hstack([self._scaled_with_std(part, noisy) for part in _parts(self._scaled(X))])
        return self._in_units(means), self.unit * stds

    def _scaled_with_std(self, rows: Floats, noisy: bool) -> tuple[Floats, Floats]:
        terms = [(weight, each.predict(rows)) for weight, each in self.in_scaled_units.terms]
        members = np.array([values for _, values in terms[: len(self.members)]])
        blended = self.weights @ members
        std = self.intervals.std(rows, blended, self.weights @ (members - blended) ** 2, noisy)
        means: Any = sum(weight * values for weight, values in terms)
        return means, np.hypot(std, self.peaks.std(rows)) if self.peaks else std

    @cached_property
    def importances(self) -> Floats:
        """The mean squared change of the scaled prediction when a column is shuffled."""
        columns = range(len(self.scaling.factor))
        return permutation_importance(self.in_scaled_units, self.typical_rows, columns)

    def far_rows(self, X: Floats) -> Integers:
        """Which of the training rows have a neuron of their own, for a target far beyond the rest."""
        if not self.peaks:
            return np.zeros(0, np.intp)
        centres = tree_of(self.peaks.correction.network.layer.neurons.centres)
        return np.flatnonzero(centres.query(self._scaled(X), distance_upper_bound=1e-9)[0] < np.inf)

    def _scaled(self, X: Floats) -> Floats:
        return scaled_rows(X, self.scaling, self.overloads)


def scaled_rows(X: Floats, scaling: Scaling, overloads: Overloads | None) -> Floats:
    with np.errstate(over="ignore"):
        rows = scaling.apply(overloads.filled(X) if overloads else X)
    return rows.clip(-FARTHEST, FARTHEST)


@dataclass(frozen=True)
class AutoModel:
    """A blend for each target or, with `components`, for each of the shapes that the targets are made of."""

    blends: tuple[Blend, ...]
    flat: bool  # Whether y had one dimension.
    components: Components | None = None

    def predict(self, X: Floats) -> Floats:
        values = self._values(X)
        return self.components.combine(values) if self.components else values

    def gradient(self, X: Floats) -> Floats:
        slopes = self._by_blend(lambda blend: blend.gradient(X))
        return self.components.combine_gradients(self._values(X), slopes) if self.components else slopes

    def predict_with_std(self, X: Floats, noisy: bool = True) -> tuple[Floats, Floats]:
        values, stds = self._by_blend(lambda blend: blend.predict_with_std(X, noisy))
        if not self.components:
            return values, stds
        return self.components.combine(values), self.components.combine_stds(values, stds)

    @property
    def floors(self) -> Floats:
        return self.components.floors if self.components else np.array([each.floor for each in self.blends])

    @property
    def held_out_error(self) -> Any:
        errors = self._by_blend(lambda blend: blend.held_out_error)
        return self.components.usual(np.sqrt(errors)) ** 2 if self.components else errors

    @property
    def usual_stds(self) -> Floats:
        """For each target, that of a row like those that were held out."""
        stds = np.array([blend.unit * blend.intervals.usual_std for blend in self.blends])
        return self.components.usual(stds) if self.components else stds

    @cached_property
    def leaders(self) -> list[Blend]:
        """For each target, the blend that most of its error comes from."""
        if not self.components:
            return list(self.blends)
        errors = np.sqrt([[blend.held_out_error] for blend in self.blends]) * np.abs(self.components.shapes)
        return [self.blends[at] for at in errors.argmax(axis=0)]

    @property
    def calibrations(self) -> tuple[Calibration, ...]:
        return tuple(blend.intervals.calibration for blend in self.leaders)

    @property
    def importances(self) -> Floats:
        """Summed over the targets, each in units of its own variance."""
        weights = np.ones(len(self.blends))
        if self.components:
            units, mixture = np.array([[blend.unit] for blend in self.blends]), self.components
            parts = (
                units * (mixture.shapes + np.eye(len(units), 1) * mixture.amplified * mixture.offsets)
            ) ** 2
            weights = (parts / (parts.sum(axis=0) + mixture.rest**2 + 1e-300)).sum(axis=1)
        return weights @ [blend.importances for blend in self.blends]

    def _values(self, X: Floats) -> Floats:
        return self._by_blend(lambda blend: blend.predict(X))

    def _by_blend(self, find: Callable[[Blend], Any]) -> Any:
        """Results on a last axis, unless y had none."""
        results = [find(blend) for blend in self.blends]
        return results[0] if self.flat else np.stack(results, axis=-1)
