"""Inputs that no measurement could give, such as the 9.9e37 of an overloaded instrument."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from somrbf.core.arrays import Floats

# In spans of the middle half of a column's distinct values, or in its own size where it spans decades.
_FENCE = 1e6
_FEWEST_VALUES = 4
_SAMPLE_ROWS = 10_000


@dataclass(frozen=True)
class Overloads:
    """A value beyond its column's fences says nothing, so the column's median stands in for it."""

    fences: Floats  # (2, columns)
    medians: Floats

    @classmethod
    def of(cls, X: Floats) -> Self:
        fences, medians = np.full((2, X.shape[1]), [[-np.inf], [np.inf]]), np.zeros(X.shape[1])
        for column, values in enumerate(X[:: len(X) // _SAMPLE_ROWS + 1].T):
            distinct = np.unique(values)
            medians[column] = distinct[(len(distinct) - 1) // 2]
            if len(distinct) >= _FEWEST_VALUES:
                low, high = distinct[len(distinct) // 4], distinct[-1 - len(distinct) // 4]
                decades = max(low / high, high / low) if np.sign(low) == np.sign(high) else 1.0
                with np.errstate(over="ignore"):
                    reach = _FENCE * (high - low) * decades
                fences[:, column] = low - reach, high + reach
        return cls(fences, medians)

    def filled(self, X: Floats) -> Floats:
        beyond = (self.fences[0] > X) | (self.fences[1] < X)
        return np.where(beyond, self.medians, X) if beyond.any() else X
