"""A small network that stands in for a model, and holds none of its training rows."""

from dataclasses import dataclass

import numpy as np

from somrbf.auto.coordinates import Coordinates
from somrbf.core.arrays import Floats
from somrbf.core.threads import row_chunks


@dataclass(frozen=True)
class CompactNetwork:
    """Σ w / (1 + ‖(z − c) × s‖²) over centres c with a scale s for each axis, plus a plane in z."""

    coordinates: Coordinates
    mixing: Floats  # z = coordinates @ mixing
    centres: Floats
    scales: Floats
    weights: Floats  # (centres, targets)
    slopes: Floats  # (axes, targets)
    offsets: Floats

    def predict(self, X: Floats) -> Floats:
        places = self.coordinates.apply(X) @ self.mixing
        values = places @ self.slopes + self.offsets
        for chunk in row_chunks(len(X), len(self.centres)):
            values[chunk] += activations(places[chunk], self.centres, self.scales) @ self.weights
        return values

    def gradient(self, X: Floats) -> Floats:
        places, squares = self.coordinates.apply(X) @ self.mixing, self.scales**2
        slopes = np.empty((*X.shape, len(self.offsets)))
        for chunk in row_chunks(len(X), len(self.centres)):
            falls = -2 * activations(places[chunk], self.centres, self.scales) ** 2
            for target, weights in enumerate(self.weights.T):
                pulls = falls * weights
                along = (
                    places[chunk] * (pulls @ squares)
                    - pulls @ (squares * self.centres)
                    + self.slopes[:, target]
                )
                slopes[chunk, :, target] = self.coordinates.pull_back(X[chunk], along @ self.mixing.T)
        return slopes


def expanded(centres: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """A and b, with which 1 + the squared distances is [z², z] @ A + b."""
    squares = scales * scales
    return np.hstack([squares, -2 * squares * centres]).T, 1 + (squares * centres * centres).sum(axis=1)


def activations(places: Floats, centres: Floats, scales: Floats) -> Floats:
    factors, constants = expanded(centres, scales)
    sums = np.hstack([places * places, places]) @ factors
    sums += constants
    return np.reciprocal(sums, out=sums)
