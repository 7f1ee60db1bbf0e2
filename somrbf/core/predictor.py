"""What every fitted model can do."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from somrbf.core.arrays import Floats


class Predictor(Protocol):
    """A fitted function. Results have targets on a last axis, unless it was fitted to a flat `y`.

    It may also have `std(X)`, shaped as `predict`: the standard deviation that it expects of each error.
    """

    def predict(self, X: Floats, /) -> Floats:
        """As (rows, targets)."""

    def gradient(self, X: Floats, /) -> Floats:
        """As (rows, columns, targets)."""


def std_of(predictor: Predictor, X: Floats) -> Floats | None:
    return predictor.std(X) if hasattr(predictor, "std") else None


@dataclass(frozen=True)
class Constant:
    levels: Floats

    def predict(self, X: Floats) -> Floats:
        return np.tile(self.levels, (len(X), 1))

    def gradient(self, X: Floats) -> Floats:
        return np.zeros((*X.shape, len(self.levels)))
