"""Fitted models as plain state. Loading one imports only what it takes to predict."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from somrbf.core.arrays import Floats


class Predictor(Protocol):
    def predict(self, X: Floats) -> Floats:
        """As (rows, targets)."""

    def gradient(self, X: Floats) -> Floats:
        """As (rows, columns, targets)."""


@runtime_checkable
class KnowsItsErrors(Protocol):
    def spreads(self, X: Floats) -> Floats:
        """The expected size of each prediction's error, up to a factor, as (rows, targets)."""

    @property
    def usual_spreads(self) -> Floats:
        """For each target, the spread on rows like the training rows. It is positive."""


@dataclass(frozen=True)
class Constant:
    levels: Floats

    def predict(self, X: Floats) -> Floats:
        return np.tile(self.levels, (len(X), 1))

    def gradient(self, X: Floats) -> Floats:
        return np.zeros((*X.shape, len(self.levels)))
