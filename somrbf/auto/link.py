"""A logarithm of the target, on which a skewed target is often smoother and its noise more even."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.predictor import Predictor

_LEAST_SKEW = 0.5
_MARGINS = np.logspace(-2, 1, 13)


@dataclass(frozen=True)
class Link:
    """t = ln((y − pole) / size), with the pole just beyond the target's short tail."""

    pole: float
    size: float
    top: float  # The largest t seen. Above it the way back is straight, so that no overshoot explodes.

    @classmethod
    def of(cls, targets: Floats) -> Self | None:
        """The link that leaves the least skew in standardised targets, if they have much."""
        if abs(skew := _skew(targets)) < _LEAST_SKEW:
            return None
        side = np.sign(skew)
        least = (side * targets).min()
        margin = min(_MARGINS, key=lambda margin: abs(_skew(np.log(side * targets - least + margin))))
        logs = np.log(side * targets - least + margin)
        return cls(
            float(side * (least - margin)), float(side * np.exp(logs.mean())), float(logs.max() - logs.mean())
        )

    def apply(self, targets: Floats) -> Floats:
        return np.log((targets - self.pole) / self.size)

    def growth(self, logs: Floats) -> Floats:
        return np.exp(np.minimum(logs, self.top)) * (1 + (logs - self.top).clip(0))

    def undo_errors(self, targets: Floats, errors: Floats) -> tuple[Floats, float]:
        """Errors of y from errors of t, and the size that unbiases them: exp(mean t) is short of the mean."""
        growth = self.growth(self.apply(targets) - errors)
        size = float((targets - self.pole).sum() / growth.sum())
        return targets - self.pole - size * growth, size


@dataclass(frozen=True)
class Linked:
    """A member that was fitted to t."""

    inner: Predictor
    link: Link
    size: float

    def predict(self, rows: Floats) -> Floats:
        return self.link.pole + self.size * self.link.growth(self.inner.predict(rows))

    def gradient(self, rows: Floats) -> Floats:
        slopes = self.size * np.exp(np.minimum(self.inner.predict(rows), self.link.top))
        return slopes[:, None] * self.inner.gradient(rows)


def _skew(values: Floats) -> float:
    return float(np.mean(((values - values.mean()) / values.std()) ** 3))
