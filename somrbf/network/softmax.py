"""From scores to the probabilities of classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from somrbf.core.arrays import Floats
from somrbf.core.predictor import Predictor


@dataclass(frozen=True)
class Softmax:
    """softmax(scores · mixing + offsets), of all the members' scores side by side."""

    members: tuple[Predictor, ...]
    mixing: Floats  # (scores, classes)
    offsets: Floats

    def predict(self, X: Floats) -> Floats:
        scores = np.hstack([member.predict(X) for member in self.members])
        return softmax(scores @ self.mixing + self.offsets, axis=1)

    def gradient(self, X: Floats) -> Floats:
        slopes = np.concatenate([member.gradient(X) for member in self.members], axis=2) @ self.mixing
        chances = self.predict(X)[:, None]
        return chances * (slopes - (chances * slopes).sum(axis=2, keepdims=True))
