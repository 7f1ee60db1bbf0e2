"""Telling when a row lies far from all that a model has seen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from somrbf.core.arrays import Flags, Floats
from somrbf.core.distinct_rows import duplicate_codes
from somrbf.core.scaling import Scaling
from somrbf.core.threads import row_chunks
from somrbf.network.neurons import Neurons

_LANDMARKS, _CANDIDATES = 512, 20_000
# A row is far beyond this multiple of the distance within which this share of held-out rows has a landmark.
_MARGIN, _USUAL_SHARE = 1.25, 0.99
_LEAST_REACH = 1e-6


@dataclass(frozen=True)
class KnownRegion:
    """All points within `reach` of a landmark, in standardised units."""

    scaling: Scaling
    landmarks: Floats
    reach: float

    @classmethod
    def of(cls, X: Floats) -> Self:
        random = np.random.default_rng(0)
        scaling = Scaling.of(X, standardize=True)
        rows = scaling.apply(X[random.permutation(len(X))[:_CANDIDATES]])
        rows = rows[random.permutation(np.unique(duplicate_codes(rows), return_index=True)[1])]
        landmarks = rows[:_LANDMARKS]
        squares = Neurons.at(landmarks).distances(rows)
        np.fill_diagonal(squares, np.inf)
        gaps = np.sqrt(squares.min(axis=1))
        reach = _MARGIN * float(np.quantile(gaps, _USUAL_SHARE)) if len(rows) > 1 else 0.0
        # Outlying training rows are known too, so they join the landmarks.
        outlying = rows[_LANDMARKS:][gaps[_LANDMARKS:] > reach]
        return cls(scaling, np.concatenate([landmarks, outlying]), reach)

    @classmethod
    def around(cls, scaling: Scaling, landmarks: Floats, rows: Floats) -> Self:
        """With the reach that holds nearly all these scaled rows, which are no landmarks."""
        gaps = np.sqrt(Neurons.at(landmarks).distances(rows).min(axis=1))
        return cls(scaling, landmarks, _MARGIN * float(np.quantile(gaps, _USUAL_SHARE)))

    @cached_property
    def _layer(self) -> Neurons:
        return Neurons.at(self.landmarks)

    @property
    def unit(self) -> float:
        return max(self.reach, _LEAST_REACH)

    def distance(self, X: Floats) -> Floats:
        """From each row to the nearest landmark, in units of `reach`, so 1 is the region's edge."""
        squares = np.empty(len(X))
        for chunk in row_chunks(len(X), 4 * len(self.landmarks)):
            squares[chunk] = self._layer.distances(self.scaling.apply(X[chunk])).min(axis=1)
        return np.sqrt(squares) / self.unit

    def excludes(self, X: Floats) -> Flags:
        return self.distance(X) > 1
