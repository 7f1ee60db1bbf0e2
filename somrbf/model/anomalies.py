"""How odd a row is beside the other rows, and which columns make it so."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.core.distinct_rows import distinct_rows
from somrbf.core.threads import row_chunks
from somrbf.network.neurons import Neurons

_REFERENCE_ROWS, _NEIGHBOURS = 3000, 5
# Of the rows that are not gross. With those, about 1% of new rows lie beyond it.
_USUAL_SHARE = 0.995
# Rows that score this many times the outer twentieth's least are left out of what is normal.
_GROSS = 1.8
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
        return cls._on(rows[scores <= _GROSS * np.quantile(scores, 0.95)])

    @classmethod
    def _on(cls, rows: Floats) -> Self:
        _, sizes, directions = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
        # With few rows for each column, the thinnest directions are chance.
        floor = (_SHRINKAGE + rows.shape[1] / len(rows)) * np.mean(sizes**2) + 1e-300
        whitening = (directions.T / np.sqrt(sizes**2 + floor))[:, :_MOST_COMPONENTS]
        draft = cls(rows, whitening, np.ones(2), np.ones(rows.shape[1]))
        distances = draft._distances(rows)
        units = np.quantile(distances, 0.9, axis=0).clip(1e-300)
        threshold = np.quantile((distances / units).max(axis=1), _USUAL_SHARE, method="weibull")
        residuals = np.sqrt(np.mean(draft.oddities(rows) ** 2, axis=0))
        return replace(
            draft, units=units * (threshold or 1), residuals=residuals + 0.1 * residuals.mean() + 1e-300
        )

    @cached_property
    def _layers(self) -> tuple[Neurons, Neurons]:
        return Neurons.at(self.reference), Neurons.at(self.reference @ self.whitening)

    def _nearest(self, layer: Neurons, rows: Floats) -> tuple[Floats, Integers]:
        """The mean distance to the nearest other rows, and those rows."""
        count = max(1, min(_NEIGHBOURS, len(layer) - 1))
        means, places = np.empty(len(rows)), np.empty((len(rows), count), np.intp)
        for chunk in row_chunks(len(rows), len(layer)):
            squares = layer.distances(np.ascontiguousarray(rows[chunk]))
            itself = np.arange(len(squares)), squares.argmin(axis=1)
            same = squares[itself] <= _SAME_ROW**2 * np.sum(rows[chunk] ** 2, axis=1)
            squares[itself] = np.where(same & (len(layer) > 1), np.inf, squares[itself])
            places[chunk] = np.argpartition(squares, count - 1, axis=1)[:, :count]
            means[chunk] = np.sqrt(np.take_along_axis(squares, places[chunk], 1)).mean(axis=1)
        return means, places

    def _distances(self, rows: Floats) -> Floats:
        views = zip(self._layers, (rows, rows @ self.whitening), strict=True)
        return np.column_stack([self._nearest(*each)[0] for each in views])

    def score(self, rows: Floats) -> Floats:
        return (self._distances(rows) / self.units).max(axis=1)

    def oddities(self, rows: Floats) -> Floats:
        """Each column's difference from the nearest rows, in units of its usual one, as (rows, columns)."""
        near = self._nearest(self._layers[0], rows)[1]
        return (rows - sum(self.reference[each] for each in near.T) / near.shape[1]) / self.residuals
