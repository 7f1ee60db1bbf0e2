"""How odd a row is beside the other rows, and which columns make it so."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.core.distinct_rows import distinct_rows
from somrbf.projection.nearest import NearestPoints

_REFERENCE_ROWS, _NEIGHBOURS, _TREE_COLUMNS = 3000, 5, 5
_USUAL_SHARE = 0.99
# A gross score lies this many times as far above the median as the 90th percentile does, in logarithms.
_GROSS, _LEAST_SPREAD = 3, 1.15
_SHRINKAGE, _MOST_COMPONENTS = 0.01, 64
_SAME_ROW = 1e-9


@dataclass(frozen=True)
class Anomalies:
    """The distance to the nearest rows, in the columns and after whitening, which shows a broken link.

    Both are in units of a usual row's, and the score is the larger. It is 1 at the threshold.
    """

    reference: Floats
    whitening: Floats
    units: Floats  # For each of the two distances.
    residuals: Floats  # Each column's usual difference from the nearest rows.

    @classmethod
    def of(cls, rows: Floats) -> Self:
        rows = rows[np.random.default_rng(0).permutation(distinct_rows(rows)[0])[:_REFERENCE_ROWS]]
        scores = cls._on(rows).score(rows)
        clean = cls._on(rows[scores <= _gross_limit(scores)])
        # Gross rows count towards the 1%, as a long tail's do, but however many they are, they lie beyond it.
        scores = clean.score(rows)
        threshold = min(float(np.quantile(scores, _USUAL_SHARE, method="weibull")), _gross_limit(scores))
        return replace(clean, units=clean.units * (threshold or 1))

    @classmethod
    def _on(cls, rows: Floats) -> Self:
        _, sizes, directions = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
        # With few rows for each column, the thinnest directions are chance.
        floor = (_SHRINKAGE + rows.shape[1] / len(rows)) * np.mean(sizes**2) + 1e-300
        whitening = (directions.T / np.sqrt(sizes**2 + floor))[:, :_MOST_COMPONENTS]
        draft = cls(rows, whitening, np.ones(2), np.ones(rows.shape[1]))
        units = np.quantile(draft._distances(rows), 0.9, axis=0).clip(1e-300)
        residuals = np.sqrt(np.mean(draft.oddities(rows) ** 2, axis=0))
        return replace(draft, units=units, residuals=residuals + 0.1 * residuals.mean() + 1e-300)

    @cached_property
    def _searches(self) -> tuple[NearestPoints, NearestPoints]:
        plain, whitened = self.reference, self.reference @ self.whitening
        return NearestPoints(plain, _TREE_COLUMNS), NearestPoints(whitened, _TREE_COLUMNS)

    def _distances(self, rows: Floats) -> Floats:
        views = zip(self._searches, (rows, rows @ self.whitening), strict=True)
        return np.column_stack([_nearest_others(*each)[0].mean(axis=1) for each in views])

    def score(self, rows: Floats) -> Floats:
        return (self._distances(rows) / self.units).max(axis=1)

    def oddities(self, rows: Floats) -> Floats:
        """Each column's difference from the nearest rows, in units of its usual one, as (rows, columns)."""
        near = _nearest_others(self._searches[0], rows)[1]
        return (rows - sum(self.reference[each] for each in near.T) / near.shape[1]) / self.residuals


def _gross_limit(scores: Floats) -> float:
    middle, high = np.quantile(scores, [0.5, 0.9])
    # Rows on a grid are all as far from their nearest, but for those at its corners.
    return float(middle * max(high / (middle or 1), _LEAST_SPREAD) ** _GROSS)


def _nearest_others(search: NearestPoints, rows: Floats) -> tuple[Floats, Integers]:
    """The distances and indices of each row's nearest points, but for the row itself."""
    distances, near = search(rows, min(_NEIGHBOURS + 1, len(search.points)))
    if len(search.points) == 1:
        return distances, near
    is_itself = distances[:, :1] <= _SAME_ROW * np.linalg.norm(rows, axis=1, keepdims=True)
    return np.where(is_itself, distances[:, 1:], distances[:, :-1]), np.where(
        is_itself, near[:, 1:], near[:, :-1]
    )
