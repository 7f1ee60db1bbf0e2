"""The fitted state of `AutoRBFClassifier`."""

from dataclasses import dataclass

import numpy as np

from somrbf.auto.model import scaled_rows
from somrbf.core.arrays import Floats
from somrbf.core.overloads import Overloads
from somrbf.core.predictor import Predictor
from somrbf.core.scaling import Scaling


@dataclass(frozen=True)
class ClassBlend:
    """Each class's probability. Its parts take scaled rows."""

    scaling: Scaling
    overloads: Overloads
    chances: Predictor
    weights: dict[str, float]  # Of the members, by name.
    held_out_error: float  # The Brier score.
    # Near a row that was repeated: the classes seen there, times the share of the answer that they make.
    replicates: Predictor | None = None

    def predict(self, X: Floats) -> Floats:
        rows = scaled_rows(X, self.scaling, self.overloads)
        chances = self.chances.predict(rows)
        if not self.replicates:
            return chances
        seen = self.replicates.predict(rows)
        return chances * (1 - seen.sum(axis=1, keepdims=True)) + seen

    def gradient(self, X: Floats) -> Floats:
        rows = scaled_rows(X, self.scaling, self.overloads)
        slopes = self.chances.gradient(rows)
        if self.replicates:
            rest, rises = 1 - self.replicates.predict(rows).sum(axis=1), self.replicates.gradient(rows)
            given_up = self.chances.predict(rows)[:, None] * rises.sum(axis=2, keepdims=True)
            slopes = slopes * rest[:, None, None] + rises - given_up
        return slopes * self.scaling.factor[:, np.newaxis]
