"""Standardising input columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from somrbf.core.arrays import Floats

_ROUNDING = 4 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class Scaling:
    """(x − offset) × factor. A column that was constant has factor 0: nothing was learned about it."""

    offset: Floats
    factor: Floats

    @classmethod
    def of(cls, rows: Floats, standardize: bool, weights: Floats | None = None) -> Self:
        if not standardize:
            return cls(np.zeros(rows.shape[1]), np.ones(rows.shape[1]))
        low, high = rows.min(axis=0).astype(np.float64), rows.max(axis=0).astype(np.float64)
        varies = high - low > _ROUNDING * np.maximum(-low, high)
        # In units of the range first, so that no square overflows or underflows.
        span = np.where(varies, high - low, 1.0)
        unit = (rows - low) / span
        mean = np.average(unit, axis=0, weights=weights)
        spread = span * np.sqrt(np.average((unit - mean) ** 2, axis=0, weights=weights))
        return cls(low + span * mean, np.divide(1, spread, out=np.zeros_like(spread), where=varies))

    def apply(self, rows: Floats) -> Floats:
        return np.ascontiguousarray((rows - self.offset) * self.factor)

    def undo(self, rows: Floats) -> Floats:
        return self.offset + np.divide(rows, self.factor, out=np.zeros(rows.shape), where=self.factor > 0)
