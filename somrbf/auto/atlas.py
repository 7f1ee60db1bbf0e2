"""The atlas: a coarse SOM whose nodes are cells, and the weights that pass smoothly from cell to cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from somrbf.arrays import Flags, Floats, Integers
from somrbf.auto.distance import Distance, neighbouring_blocks

_TRAINING_ROWS_PER_CELL = 40
_EPOCHS = 6
# A cell has no say where its squared distance is exp(_OVERLAP) times the nearest cell's.
_OVERLAP = 1.0
# Nor where it exceeds it by so many typical squared radii, so that a far row does not wake every cell.
_FARTHEST_EXCESS = 30.0
_FIRST_CANDIDATES = 6


@dataclass(frozen=True)
class Shares:
    """Each pair of a row and a cell that has a say in it, ordered by cell. A row's weights add up to 1."""

    rows: Integers
    cells: Integers
    weights: Floats

    def by_cell(self) -> list[tuple[int, slice]]:
        cells, starts, counts = np.unique(self.cells, return_index=True, return_counts=True)
        return [(cell, slice(a, a + count)) for cell, a, count in zip(cells, starts, counts, strict=True)]


@dataclass(frozen=True)
class Atlas:
    """A cell's weight is (τ − s)₊², where s grows with the distance from its prototype and τ makes the sum 1.

    That is 1.5-entmax (Peters, Niculae and Martins, 2019): mostly zero, yet with a continuous gradient.
    """

    chart: Floats
    prototypes: Floats
    squared_radius: float

    @cached_property
    def _tree(self) -> Any:
        return tree_of(self.prototypes)

    def shares(self, coordinates: Floats) -> Shares:
        waiting, found = np.arange(len(coordinates)), []
        if len(self.prototypes) == 1:
            return Shares(waiting, np.zeros_like(waiting), np.ones(len(waiting)))
        places, count = coordinates @ self.chart, _FIRST_CANDIDATES
        while len(waiting):
            count = min(count, len(self.prototypes))
            distances, cells = self._tree.query(places[waiting], count)
            roots = _entmax_roots(self._scores(distances**2)[0])
            settled = (roots[:, -1] == 0) | (count == len(self.prototypes))
            at = np.nonzero(roots * settled[:, None])
            found.append((waiting[at[0]], cells[at], roots[at] ** 2))
            waiting, count = waiting[~settled], 4 * count
        rows, cells, weights = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(cells, kind="stable")
        return Shares(rows[order], cells[order], weights[order])

    def handover(self, coordinates: Floats, shares: Shares, values: Floats) -> Floats:
        """Σ value × ∇weight: what each pair adds to its row's gradient because the weights change."""
        roots, gaps = (
            np.sqrt(shares.weights),
            (coordinates @ self.chart)[shares.rows] - self.prototypes[shares.cells],
        )
        means = np.bincount(shares.rows, roots * values) / np.bincount(shares.rows, roots)
        rises = self._scores((gaps**2).sum(axis=1))[1]
        return (4 * roots * (means[shares.rows] - values) * rises)[:, None] * gaps @ self.chart.T

    def _scores(self, squared: Floats) -> tuple[Floats, Floats]:
        """s, and its derivative by the squared distance."""
        relative = squared / self.squared_radius + 0.01
        scores = np.log(relative) / _OVERLAP + relative / _FARTHEST_EXCESS
        return scores, (1 / (relative * _OVERLAP) + 1 / _FARTHEST_EXCESS) / self.squared_radius


def _entmax_roots(scores: Floats) -> Floats:
    """(τ − s)₊ for rows of rising scores."""
    scores, counts = (scores - scores[:, :1]).clip(max=2), np.arange(1, scores.shape[1] + 1)
    means = scores.cumsum(axis=1) / counts
    levels = means + np.sqrt((means**2 + (1 - (scores**2).cumsum(axis=1)) / counts).clip(0))
    level = np.take_along_axis(levels, (levels > scores).sum(axis=1, keepdims=True) - 1, axis=1)
    return (level - scores).clip(0)


def tree_of(points: Floats) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points, leafsize=32, balanced_tree=False)


@dataclass(frozen=True)
class Layout:
    """An atlas over a table: the rows' coordinates, and each cell's rows from the nearest outwards."""

    atlas: Atlas
    coordinates: Floats
    members: Integers
    starts: Integers  # Cell c has members[starts[c]:starts[c + 1]].


def single_cell(rows: Floats, distance: Distance) -> Layout:
    atlas = Atlas(distance.chart, np.zeros((1, len(distance.chart))), 1.0)
    return Layout(atlas, distance.coordinates.apply(rows), np.arange(len(rows)), np.array([0, len(rows)]))


def build_atlas(
    rows: Floats, checked: Flags, distance: Distance, cell_rows: int, reach: int, seed: int
) -> Layout:
    """Cells that win about `cell_rows` rows, and learn from those and from their `reach` nearest."""
    from somrbf.projection.som import SOM

    coordinates, count = distance.coordinates.apply(rows), -(-len(rows) // cell_rows)
    places, random = coordinates @ distance.chart, np.random.default_rng(seed)
    sample = places[random.permutation(len(rows))[: max(10_000, count * _TRAINING_ROWS_PER_CELL)]]
    # A chain of nodes that starts on blocks of equal size ends with cells of similar size.
    start = np.array([sample[block].mean(axis=0) for block in neighbouring_blocks(sample, count)])
    schedule: dict[str, Any] = {
        "epochs": _EPOCHS,
        "radius": 0.8,
        "radius_decay": 0.8,
        "neighbourhood": "gaussian",
    }
    som = SOM((count,), algorithm="batch", init=start, random_state=seed, **schedule).fit(sample)
    nodes, winners = np.unique(som.winners(places), return_inverse=True)
    prototypes = som.prototypes_[nodes]
    squared = ((places - prototypes[winners]) ** 2).sum(axis=1)
    atlas = Atlas(distance.chart, prototypes, max(float(np.median(squared)), 1e-12))

    won = np.split(np.argsort(winners, kind="stable"), np.bincount(winners).cumsum()[:-1])
    # A checked row joins every cell that has a say in it, so that each gives its held-out error.
    shares = atlas.shares(coordinates[checked])
    guests = {cell: np.flatnonzero(checked)[shares.rows[pairs]] for cell, pairs in shares.by_cell()}
    tree, members = tree_of(places), []
    for cell, prototype in enumerate(prototypes):
        nearest = tree.query(prototype, min(reach, len(rows)))[1]
        own = random.permutation(won[cell])[: 2 * reach]
        further = np.setdiff1d(np.concatenate([own, guests.get(cell, own[:0])]), nearest)
        members.append(np.concatenate([nearest, further]).astype(np.int32))
    return Layout(atlas, coordinates, np.concatenate(members), np.cumsum([0, *map(len, members)]))
