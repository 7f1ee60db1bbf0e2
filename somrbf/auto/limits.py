"""Holding a member near the range of the target, where it is seen to overshoot."""

from dataclasses import dataclass, replace

import numpy as np

from somrbf.auto.blend import Candidate
from somrbf.auto.coordinates import level_off
from somrbf.core.arrays import Flags, Floats
from somrbf.core.predictor import Predictor

MARGIN = 0.03
_LEAST_SAVING = 1e-3


@dataclass(frozen=True)
class Limited:
    inner: Predictor
    low: float
    high: float

    def predict(self, rows: Floats) -> Floats:
        return level_off(self.inner.predict(rows), self.low, self.high, MARGIN)[0]

    def gradient(self, rows: Floats) -> Floats:
        slopes = level_off(self.inner.predict(rows), self.low, self.high, MARGIN)[1]
        return slopes[:, None] * self.inner.gradient(rows)


def limit_if_better(candidate: Candidate, targets: Floats, is_validation: Flags) -> Candidate:
    ordered, own = np.sort(targets), targets[is_validation]
    # A held-out row must not set its own limit.
    low = np.where(own == ordered[0], ordered[1], ordered[0])
    high = np.where(own == ordered[-1], ordered[-2], ordered[-1])
    errors = own - level_off(own - candidate.errors, low, high, MARGIN)[0]
    if errors @ errors >= (1 - _LEAST_SAVING) * (candidate.errors @ candidate.errors):
        return candidate
    return replace(
        candidate, member=Limited(candidate.member, float(ordered[0]), float(ordered[-1])), errors=errors
    )
