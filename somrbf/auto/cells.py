"""A network for each cell of an atlas, and the function that they make together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from somrbf.auto.atlas import Atlas
from somrbf.auto.coordinates import Coordinates
from somrbf.auto.covariance import Observations, Similarity, Terms
from somrbf.auto.distance import adapt_to_cell
from somrbf.auto.gates import Shares, by_cell
from somrbf.auto.held_out import held_out
from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.threads import over_rows

_WORK_PER_CENTRE = 10
_CELLS_KEPT = 64


@dataclass(frozen=True)
class FittedCells:
    similarities: Similarity  # Stacked.
    weights: Floats  # For each member of each cell.
    errors: Floats  # Held out, for each member that is checked.
    freedom_per_row: Floats


def fit_cells(
    seen: Observations,
    checked: Flags,
    members: Integers,
    starts: Integers,
    similarity: Similarity,
    adapting: int,
    steps: int,
) -> FittedCells:
    """Fit some cells, whose rows are coordinates. Each first adapts the similarity to its nearest rows."""
    similarities, freedoms, weights, errors = [], [], np.empty(len(members)), np.empty(len(members))
    for start, stop in pairwise(starts):
        own, local, freedom = members[start:stop], similarity, 0.0
        if steps:
            local, freedom = adapt_to_cell(similarity, seen.subset(own[:adapting]), steps)
        # Rows that need a held-out error go last, with their siblings: only that end is inverted.
        last = checked[own]
        if seen.groups is not None:
            last = np.isin(seen.groups[own], seen.groups[own[last]])
        order, first = np.argsort(last, kind="stable"), np.count_nonzero(~last)
        cell = seen.subset(own[order])
        factor = local.factor(cell)
        weights[start + order] = solution = lapack.dpotrs(factor, cell.targets, lower=True)[0]
        if last.any():
            groups = None if cell.groups is None else cell.groups[first:]
            errors[start + order[first:]] = held_out(factor[first:, first:], solution[first:], groups)[0]
        similarities.append(local)
        freedoms.append(freedom)
    return FittedCells(Similarity.stack(similarities), weights, errors[checked[members]], np.array(freedoms))


@dataclass(frozen=True)
class Patchwork:
    """f(x) = Σ over cells of the cell's weight at x × its network's output."""

    coordinates: Coordinates
    atlas: Atlas
    similarities: Similarity  # Stacked.
    weights: Floats

    @cached_property
    def _each_similarity(self) -> list[Similarity]:
        return self.similarities.unstack()

    @cached_property
    def _terms(self) -> Callable[[int], Terms]:
        """An optimiser asks about one row at a time, and laying out its cells takes longer than the sums."""
        atlas, similarities, weights = self.atlas, self._each_similarity, self.weights

        @lru_cache(_CELLS_KEPT)
        def terms(cell: int) -> Terms:
            own = slice(*atlas.starts[cell : cell + 2])
            return similarities[cell].terms(atlas.coordinates.take(atlas.members[own], axis=0), weights[own])

        return terms

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Patchwork, (self.coordinates, self.atlas, self.similarities, self.weights)

    def predict(self, rows: Floats) -> Floats:
        coordinates = self.coordinates.apply(rows)
        shares = self.atlas.gates.shares(coordinates)
        return shares.blend(self._by_pair(Similarity.sums, coordinates, shares))

    def gradient(self, rows: Floats) -> Floats:
        coordinates, gates = self.coordinates.apply(rows), self.atlas.gates
        shares = gates.shares(coordinates)
        terms = shares.weights[:, None] * self._by_pair(Similarity.gradients, coordinates, shares)
        if len(gates.prototypes) > 1:
            terms += gates.handover(coordinates, shares, self._by_pair(Similarity.sums, coordinates, shares))
        gradients = np.zeros_like(coordinates)
        np.add.at(gradients, shares.rows, terms)
        return self.coordinates.pull_back(rows, gradients)

    def _by_pair(self, evaluate: Callable[..., Floats], coordinates: Floats, shares: Shares) -> Floats:
        atlas = self.atlas

        def work(pairs: slice) -> Floats:
            found = []
            for cell, at in by_cell(shares.cells[pairs]):
                asked = coordinates[shares.rows[pairs][at]]
                found.append(evaluate(self._each_similarity[cell], asked, self._terms(cell)))
            return np.concatenate(found)

        work_per_pair = _WORK_PER_CENTRE * len(atlas.members) // (len(atlas.starts) - 1)
        return np.concatenate(over_rows(work, len(shares.rows), work_per_pair))


def join_cells(
    coordinates: Coordinates, atlas: Atlas, checked: Flags, batches: list[FittedCells]
) -> tuple[Patchwork, Floats, float]:
    """The function, its held-out errors on the checked rows, and the freedom per row that its cells used."""
    similarities = Similarity.stack([one for batch in batches for one in batch.similarities.unstack()])
    weights, errors, freedoms = (
        np.concatenate([getattr(batch, name) for batch in batches])
        for name in ("weights", "errors", "freedom_per_row")
    )
    # Find each pair of a checked row and a cell among the cells' checked members.
    listed = np.flatnonzero(checked[atlas.members])
    keys = (np.searchsorted(atlas.starts, listed, side="right") - 1) * len(checked) + atlas.members[listed]
    order, shares = np.argsort(keys), atlas.gates.shares(atlas.coordinates[checked])
    wanted = shares.cells * len(checked) + np.flatnonzero(checked)[shares.rows]
    blended = shares.blend(errors[order[np.searchsorted(keys[order], wanted)]])
    return Patchwork(coordinates, atlas, similarities, weights), blended, float(freedoms.mean())
