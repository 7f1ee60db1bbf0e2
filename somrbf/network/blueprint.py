"""Everything about a network except its centres and weights."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.training_set import TrainingSet
from somrbf.network.basis import Basis
from somrbf.network.least_squares import Descent
from somrbf.network.network import Layer
from somrbf.network.neurons import Neurons


@dataclass(frozen=True)
class Centres:
    """Where neurons sit, and the widths that suit their spacing. `points` is None for every row."""

    points: Floats | None
    widths: Floats


@dataclass(frozen=True)
class Blueprint:
    basis: Basis
    degree: int
    width: float | Literal["auto", "heuristic"]
    smoothing: float | Literal["auto"]
    averaged: bool = False
    descent: Descent | None = None
    # Whether all targets share one width and smoothing, as a classifier's scores do.
    joint: bool = False

    @property
    def tunes_width(self) -> bool:
        return self.width == "auto" and self.basis.has_width

    def interpolates(self, centres: Centres) -> bool:
        return centres.points is None and not self.averaged

    def layer(self, centres: Centres, training: TrainingSet, stretch: float = 1.0) -> Layer:
        points = training.rows if centres.points is None else centres.points
        if not self.basis.has_width:
            widths: Floats = np.ones(1)
        else:
            widths = centres.widths * stretch if isinstance(self.width, str) else np.array([self.width])
        neurons = Neurons(self.basis, points, np.broadcast_to(widths, len(points)).astype(np.float64))
        return Layer(neurons, self.averaged, self.degree, points.mean(axis=0))
