"""A network for each cell of an atlas, and the function that they make together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from somrbf.auto.atlas import Atlas
from somrbf.auto.coordinates import Coordinates
from somrbf.auto.covariance import Covariance, Terms
from somrbf.auto.gates import Shares, by_cell
from somrbf.auto.held_out import held_out
from somrbf.auto.recipes import adapt_to_cell
from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.threads import over_rows
from somrbf.core.training_set import TrainingSet

_WORK_PER_CENTRE = 10
_CELLS_KEPT = 64


@dataclass(frozen=True)
class FittedCells:
    covariances: Covariance  # Stacked.
    weights: Floats  # For each member of each cell.
    errors: Floats  # Held out, for each member that is a validation row.
    parameters_per_row: Floats


def fit_cells(
    training: TrainingSet,
    is_validation: Flags,
    members: Integers,
    starts: Integers,
    covariance: Covariance,
    adapting: int,
    steps: int,
) -> FittedCells:
    """Fit some cells, whose rows are coordinates. Each first adapts the covariance to its nearest rows."""
    covariances, complexities = [], []
    weights, errors = np.empty((2, len(members), *training.targets.shape[1:]))
    for start, stop in pairwise(starts):
        own, local, complexity = members[start:stop], covariance, 0.0
        if steps:
            local, complexity = adapt_to_cell(covariance, training.subset(own[:adapting]), steps)
        # Rows that need a held-out error go last, with their siblings: only that end is inverted.
        last = is_validation[own]
        if training.groups is not None:
            last = np.isin(training.groups[own], training.groups[own[last]])
        order, first = np.argsort(last, kind="stable"), np.count_nonzero(~last)
        cell = training.subset(own[order])
        factor = local.factor(cell)
        weights[start + order] = solution = lapack.dpotrs(factor, cell.targets, lower=True)[0]
        if last.any():
            groups = None if cell.groups is None else cell.groups[first:]
            errors[start + order[first:]] = held_out(factor[first:, first:], solution[first:], groups)[0]
        covariances.append(local)
        complexities.append(complexity)
    return FittedCells(
        Covariance.stack(covariances), weights, errors[is_validation[members]], np.array(complexities)
    )


@dataclass(frozen=True)
class LocalNetworks:
    """f(x) = Σ over cells of the cell's weight at x × its network's output."""

    coordinates: Coordinates
    atlas: Atlas
    covariances: Covariance  # Stacked.
    weights: Floats  # For each member of each cell, with a second axis for several outputs.

    @cached_property
    def _each_covariance(self) -> list[Covariance]:
        return self.covariances.unstack()

    @cached_property
    def _terms(self) -> Callable[[int], Terms]:
        """An optimiser asks about one row at a time, and laying out its cells takes longer than the sums."""
        atlas, covariances, weights = self.atlas, self._each_covariance, self.weights

        @lru_cache(_CELLS_KEPT)
        def terms(cell: int) -> Terms:
            own = slice(*atlas.starts[cell : cell + 2])
            return covariances[cell].terms(atlas.coordinates.take(atlas.members[own], axis=0), weights[own])

        return terms

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return LocalNetworks, (self.coordinates, self.atlas, self.covariances, self.weights)

    def predict(self, rows: Floats) -> Floats:
        coordinates = self.coordinates.apply(rows)
        if len(self.atlas.starts) == 2:
            covariance, terms = self._each_covariance[0], self._terms(0)
            work = _WORK_PER_CENTRE * len(self.weights)
            return np.concatenate(
                over_rows(lambda some: covariance.sums(coordinates[some], terms), len(rows), work)
            )
        shares = self.atlas.gates.shares(coordinates)
        return shares.blend(self._by_pair(Covariance.sums, coordinates, shares))

    def gradient(self, rows: Floats) -> Floats:
        if self.weights.ndim > 1:
            return np.dstack([replace(self, weights=each).gradient(rows) for each in self.weights.T])
        coordinates, gates = self.coordinates.apply(rows), self.atlas.gates
        shares = gates.shares(coordinates)
        terms = shares.weights[:, None] * self._by_pair(Covariance.gradients, coordinates, shares)
        if len(gates.prototypes) > 1:
            terms += gates.handover(coordinates, shares, self._by_pair(Covariance.sums, coordinates, shares))
        gradients = np.zeros_like(coordinates)
        np.add.at(gradients, shares.rows, terms)
        return self.coordinates.pull_back(rows, gradients)

    def _by_pair(self, evaluate: Callable[..., Floats], coordinates: Floats, shares: Shares) -> Floats:
        atlas = self.atlas

        def work(pairs: slice) -> Floats:
            found = []
            for cell, at in by_cell(shares.cells[pairs]):
                asked = coordinates[shares.rows[pairs][at]]
                found.append(evaluate(self._each_covariance[cell], asked, self._terms(cell)))
            return np.concatenate(found)

        work_per_pair = _WORK_PER_CENTRE * len(atlas.members) // (len(atlas.starts) - 1)
        return np.concatenate(over_rows(work, len(shares.rows), work_per_pair))


def join_cells(
    coordinates: Coordinates, atlas: Atlas, is_validation: Flags, batches: list[FittedCells]
) -> tuple[LocalNetworks, Floats, float]:
    """The function, its held-out errors on the validation rows, and its cells' parameters per row."""
    covariances = Covariance.stack([one for batch in batches for one in batch.covariances.unstack()])
    weights, errors, complexities = (
        np.concatenate([getattr(batch, name) for batch in batches])
        for name in ("weights", "errors", "parameters_per_row")
    )
    # Find each pair of a validation row and a cell among the cells' validation rows.
    listed = np.flatnonzero(is_validation[atlas.members])
    keys = (np.searchsorted(atlas.starts, listed, side="right") - 1) * len(is_validation) + atlas.members[
        listed
    ]
    order, shares = np.argsort(keys), atlas.gates.shares(atlas.coordinates[is_validation])
    wanted = shares.cells * len(is_validation) + np.flatnonzero(is_validation)[shares.rows]
    blended = shares.blend(errors[order[np.searchsorted(keys[order], wanted)]])
    return LocalNetworks(coordinates, atlas, covariances, weights), blended, float(complexities.mean())
