"""Box-Cox powers of the inputs and the target. A power law is a plane in their logarithms."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import boxcox, inv_boxcox

from somrbf.core.arrays import Flags, Floats
from somrbf.core.predictor import Predictor
from somrbf.core.training_set import TrainingSet

# The ratio of a column's farthest value from its pole to its nearest. Below these bounds every power is
# straight, and above them the nearest has lost its digits.
_RATIOS = (1.001, 1e13)
_LARGEST_EXPONENT = 100.0
_LEAST_SKEW = 0.5
_POLE_MARGINS = np.logspace(-2, 1, 13)
_FARTHEST_EXTENSION = 1e4


@dataclass(frozen=True)
class PowerTransform:
    """For each column, t = (x − pole) / unit, and then ((tᵖ − 1) / p − mean) / spread; ln t for p = 0.

    Beyond its `ends` in t, a column's curve goes on straight, so every value has an image and an inverse.
    """

    poles: Floats
    units: Floats
    powers: Floats
    ends: Floats  # (2, columns)
    means: Floats
    spreads: Floats

    @classmethod
    def of(cls, values: Floats, poles: Floats, power: float) -> "PowerTransform | None":
        """Standardised on the values. None if no column can bend: that needs values to one side of a pole."""
        gaps = values - poles
        near, far = np.abs(gaps).min(axis=0), np.abs(gaps).max(axis=0)
        bends = (np.ptp(np.sign(gaps), axis=0) == 0) & (_RATIOS[0] * near < far) & (far < _RATIOS[1] * near)
        # Every power takes two values to the same two.
        bends &= ((np.abs(gaps) > near) & (np.abs(gaps) < far)).any(axis=0)
        if not bends.any():
            return None
        units = np.where(bends, np.sign(gaps[0]) * np.sqrt(near * far), 1.0)
        ends, ones = np.where(bends, [near, far] / np.abs(units), 1.0), np.ones(len(units))
        straight = cls(np.where(bends, poles, -1.0), units, ones, ends, 0 * ones, ones)
        return straight.on(values).transform(np.where(bends, power, 1.0))

    @property
    def can_bend(self) -> Flags:
        return self.ends[0] < self.ends[1]

    def on(self, values: Floats) -> "PowerFamily":
        return PowerFamily(self, values)

    def extended(self, misfit: float) -> Self:
        """With its curves kept further beyond the ends, the smaller a fit's relative error is."""
        factor = np.clip(1 / np.sqrt(misfit + 1e-100), 1, _FARTHEST_EXTENSION)
        return replace(self, ends=np.where(self.can_bend, self.ends * [[1 / factor], [factor]], 1.0))

    def apply(self, values: Floats) -> Floats:
        places = (values - self.poles) / self.units
        inside = places.clip(*self.ends)
        slopes = np.power(inside, self.powers - 1, out=np.zeros(inside.shape), where=places != inside)
        images = boxcox(inside, self.powers) + slopes * (places - inside)
        return (images - self.means) / self.spreads

    def slopes(self, values: Floats) -> Floats:
        inside = ((values - self.poles) / self.units).clip(*self.ends)
        return inside ** (self.powers - 1) / (self.units * self.spreads)

    def undo(self, standardised: Floats) -> Floats:
        images = standardised * self.spreads + self.means
        bounded = images.clip(*self.image_ends)
        inside = np.fmin(np.fmax(inv_boxcox(bounded, self.powers), self.ends[0]), self.ends[1])
        return self.poles + self.units * (inside + (images - bounded) * inside ** (1 - self.powers))

    @cached_property
    def image_ends(self) -> Floats:
        return boxcox(self.ends, self.powers)


class Images(NamedTuple):
    """Standardised powers of some values, and for each column ln Π |∂image / ∂value|. Slopes are by power."""

    values: Floats
    slopes: Floats
    log_jacobians: Floats
    jacobian_slopes: Floats
    means: Floats
    spreads: Floats


class PowerFamily:
    """A transform's images of fixed values within its ends, for any powers."""

    def __init__(self, start: PowerTransform, values: Floats) -> None:
        places = (values - start.poles) / start.units
        self.start, self.logs = start, np.log(places.clip(*start.ends))
        self.straight, self.total_logs = np.where(start.can_bend, 0.0, places - 1), self.logs.sum(axis=0)

    def at(self, powers: Floats) -> Images:
        logs, count = self.logs, len(self.logs)
        exponents = (powers * logs).clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        exponents[exponents == 0] = 1e-300
        ratios = np.expm1(exponents) / exponents
        # The ratio's derivative. Near 0 its terms cancel, and its series serves.
        rises = np.where(np.abs(exponents) < 1e-4, 0.5 + exponents / 3, ratios + (1 - ratios) / exponents)
        images, slopes = logs * ratios + self.straight, logs * logs * rises
        means = images.sum(axis=0) / count
        images -= means
        spreads = np.sqrt((images * images).sum(axis=0) / count) + 1e-100
        images, slopes = images / spreads, (slopes - slopes.sum(axis=0) / count) / spreads
        growth = (images * slopes).sum(axis=0) / count
        jacobians = (powers - 1) * self.total_logs - count * np.log(np.abs(self.start.units) * spreads)
        return Images(
            images, slopes - images * growth, jacobians, self.total_logs - count * growth, means, spreads
        )

    def transform(self, powers: Floats) -> PowerTransform:
        images = self.at(powers)
        return replace(self.start, powers=powers, means=images.means, spreads=images.spreads)


@dataclass(frozen=True)
class Poles:
    """Where each scaled input, and the scaled target, was zero."""

    inputs: Floats
    target: Floats

    def of_inputs(self, training: TrainingSet, power: float) -> PowerTransform | None:
        """Logarithms are exact, to meet a power law. Other powers keep clear of a zero within reach."""
        poles, rows = self.inputs, training.rows
        if power:
            lowest, step = rows.min(axis=0), np.ptp(rows, axis=0) / len(rows)
            poles = np.where((poles <= lowest + 1e-9) & (lowest - poles < 2 * step), poles - step, poles)
        return PowerTransform.of(rows, poles, power)

    def of_target(self, training: TrainingSet, power: float) -> PowerTransform | None:
        about_zero = PowerTransform.of(training.targets[:, None], self.target, power)
        return about_zero or self.of_skewed_target(training, power)

    def of_skewed_target(self, training: TrainingSet, power: float = 0.0) -> PowerTransform | None:
        """About the pole beyond the short tail whose logarithm leaves the least skew, if there is much."""
        targets = training.targets
        if abs(skew := _skew(targets)) < _LEAST_SKEW:
            return None
        side = np.sign(skew)
        least = (side * targets).min()
        margin = min(_POLE_MARGINS, key=lambda margin: abs(_skew(np.log(side * targets - least + margin))))
        return PowerTransform.of(targets[:, None], np.array([side * (least - margin)]), power)


def _skew(values: Floats) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1)) ** 3))


@dataclass(frozen=True)
class Transformed:
    """A member that was fitted to powers of the inputs, of the target, or of both."""

    inner: Predictor
    inputs: PowerTransform | None
    target: PowerTransform | None

    def predict(self, rows: Floats) -> Floats:
        values = self.inner.predict(self.inputs.apply(rows) if self.inputs else rows)
        return self.target.undo(values) if self.target else values

    def gradient(self, rows: Floats) -> Floats:
        gradients = self.inner.gradient(self.inputs.apply(rows) if self.inputs else rows)
        gradients = gradients * self.inputs.slopes(rows) if self.inputs else gradients
        return gradients / self.target.slopes(self.predict(rows))[:, None] if self.target else gradients
