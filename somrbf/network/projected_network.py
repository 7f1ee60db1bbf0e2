"""The fitted state of a network on a projection. Loading it imports only what it takes to predict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.core.predictor import Predictor

if TYPE_CHECKING:
    from somrbf.projection.projector import Projector

_DIFFERENCE_STEP = 1e-6


@dataclass(frozen=True)
class TwoSteps:
    """g(μ(x)). With a `noise` σ, it fades to zero beyond 2σ from the manifold."""

    projector: "Projector"
    network: Predictor
    noise: float | None
    shifts: Floats  # By which each column is differenced.

    @classmethod
    def of(cls, projector: "Projector", network: Predictor, rows: Floats, noise: float | None) -> Self:
        # One step in every column is equally long for the projection.
        factor = projector.scaling.factor
        size = float(projector.scaling.apply(rows).std(axis=0).max()) or 1.0
        return cls(projector, network, noise, _DIFFERENCE_STEP * size / np.where(factor > 0, factor, 1))

    def predict(self, X: Floats) -> Floats:
        values = self.network.predict(self.projector.place(X))
        return values if self.noise is None else (values.T * self.projector.fading(X, self.noise)).T

    def gradient(self, X: Floats) -> Floats:
        """The network's part is analytic, and the projection's comes from central differences."""
        projector, noise = self.projector, self.noise
        if not getattr(projector.projection, "interpolate", True):
            raise InputError(
                "A winner's position moves in steps. For a gradient, use SOM(interpolate=True), or fit "
                "with --interpolate."
            )
        positions = projector.place(X)
        slopes = np.einsum(
            "rcd,rd...->rc...", self._differences(projector.place, X), self.network.gradient(positions)
        )
        if noise is None:
            return slopes
        fade_slopes = self._differences(lambda moved: projector.fading(moved, noise), X)
        faded = (slopes.T * projector.fading(X, noise)).T
        return faded + np.einsum("rc,r...->rc...", fade_slopes, self.network.predict(positions))

    def _differences(self, function: Callable[[Floats], Floats], rows: Floats) -> Floats:
        slopes = []
        for column, step in enumerate(self.shifts):
            up, down = rows.copy(), rows.copy()
            up[:, column] += step
            down[:, column] -= step
            # The step that rounding has left, which matters beside a large offset.
            taken = np.maximum(up[:, column] - down[:, column], step)
            slopes.append(((function(up) - function(down)).T / taken).T)
        return np.stack(slopes, axis=1)
