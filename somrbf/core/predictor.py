"""What every fitted model can do."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from somrbf.core.arrays import Floats

# From this many on, targets are taken as the points of a curve or a field.
MANY_TARGETS = 20


class Predictor(Protocol):
    """A fitted function. Results have targets on a last axis, unless it was fitted to a flat `y`.

    It may also have `predict_with_std(X)`, which adds the standard deviation that it expects of each error.
    """

    def predict(self, X: Floats, /) -> Floats:
        """As (rows, targets)."""

    def gradient(self, X: Floats, /) -> Floats:
        """As (rows, columns, targets)."""


def predict_with_std(predictor: Predictor, X: Floats) -> tuple[Floats, Floats]:
    """Where the predictor expects the same of every row, each deviation is 1."""
    if hasattr(predictor, "predict_with_std"):
        return predictor.predict_with_std(X)
    return (values := predictor.predict(X)), np.ones_like(values)


@dataclass(frozen=True)
class Constant:
    levels: Floats

    def predict(self, X: Floats) -> Floats:
        return np.tile(self.levels, (len(X), 1))

    def gradient(self, X: Floats) -> Floats:
        return np.zeros((*X.shape, len(self.levels)))


@dataclass(frozen=True)
class SideBySide:
    """Predictors that were each fitted to some of the targets, on the rows that have those."""

    parts: list[Predictor]
    order: list[int]  # Of the targets among all the parts' columns.

    def predict(self, X: Floats) -> Floats:
        return np.concatenate([part.predict(X) for part in self.parts], axis=-1)[..., self.order]

    def gradient(self, X: Floats) -> Floats:
        return np.concatenate([part.gradient(X) for part in self.parts], axis=-1)[..., self.order]
