"""The auto model's fitted state, as the predictor of a table model."""

from dataclasses import dataclass

import numpy as np

from somrbf.auto.model import AutoModel
from somrbf.core.arrays import Floats
from somrbf.model.calibration import COVERAGE


@dataclass(frozen=True)
class AutoPredictor:
    model: AutoModel

    def predict(self, X: Floats) -> Floats:
        return self.model.by_target(lambda blend: blend.predict(X))

    def gradient(self, X: Floats) -> Floats:
        return self.model.by_target(lambda blend: blend.gradient(X))

    def spreads(self, X: Floats) -> Floats:
        return self.model.by_target(lambda blend: blend.margins(X, COVERAGE))

    @property
    def usual_spreads(self) -> Floats:
        return np.array([blend.usual_margin(COVERAGE) or 1.0 for blend in self.model.blends])
