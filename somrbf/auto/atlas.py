"""The atlas: a coarse SOM whose nodes are cells, and the rows that each cell learns from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from somrbf.auto.distance import Distance, neighbouring_blocks
from somrbf.auto.gates import Gates, by_cell
from somrbf.core.arrays import Flags, Floats, Integers, tree_of

_TRAINING_ROWS, _TRAINING_ROWS_PER_CELL = 10_000, 40
_SCHEDULE: dict[str, Any] = {"epochs": 6, "radius": 0.8, "radius_decay": 0.8, "neighbourhood": "gaussian"}
_OVERLAPS = 0.8 ** np.arange(16)


@dataclass(frozen=True)
class CellSize:
    won: int  # The rows that a cell wins, on average.
    reach: int  # It learns from those, and from this many of the nearest.
    adapting: int  # It adapts the distance to this many of the nearest.
    active_cells: float  # The most cells that weigh on a row, on average. Each costs time in a prediction.


@dataclass(frozen=True)
class Atlas:
    gates: Gates
    coordinates: Floats  # Of the table's rows.
    members: Integers  # Each cell's rows, from the nearest outwards.
    starts: Integers  # Cell c has members[starts[c]:starts[c + 1]].


def single_cell(rows: Floats, distance: Distance) -> Atlas:
    gates = Gates(np.zeros((0, 0)), np.zeros((1, 0)), 1.0)
    return Atlas(gates, distance.coordinates_of(rows), np.arange(len(rows)), np.array([0, len(rows)]))


def build_atlas(rows: Floats, is_validation: Flags, distance: Distance, size: CellSize, seed: int) -> Atlas:
    """The rows must be in a random order."""
    from somrbf.projection.som import SOM

    coordinates, count = distance.coordinates_of(rows), -(-len(rows) // size.won)
    places = coordinates @ distance.covariance.chart
    sample = places[: max(_TRAINING_ROWS, count * _TRAINING_ROWS_PER_CELL)]
    # A chain of nodes that starts on blocks of equal size ends with cells of similar size.
    start = np.array([sample[block].mean(axis=0) for block in neighbouring_blocks(sample, count)])
    som = SOM((count,), algorithm="batch", init=start, random_state=seed, **_SCHEDULE).fit(sample)
    nodes, winners = np.unique(som.winners(places), return_inverse=True)
    prototypes = som.prototypes_[nodes]
    radius = np.median(np.linalg.norm(sample - prototypes[winners[: len(sample)]], axis=1)) + 1e-9
    gates = Gates(distance.covariance.chart / radius, prototypes / radius, 1.0)
    for overlap in _OVERLAPS:
        gates = replace(gates, overlap=float(overlap))
        if (
            len((shares := gates.shares(coordinates[is_validation])).rows)
            <= size.active_cells * is_validation.sum()
        ):
            break

    won = np.split(np.argsort(winners, kind="stable"), np.bincount(winners).cumsum()[:-1])
    # A validation row joins every cell that weighs on it, so that each gives its held-out error.
    guests = {
        cell: np.flatnonzero(is_validation)[shares.rows[pairs]] for cell, pairs in by_cell(shares.cells)
    }
    tree, members = tree_of(places), []
    for cell, prototype in enumerate(prototypes):
        nearest = tree.query(prototype, min(size.reach, len(rows)))[1]
        own = won[cell][: 2 * size.reach]
        further = np.setdiff1d(np.concatenate([own, guests.get(cell, own[:0])]), nearest)
        members.append(np.concatenate([nearest, further]).astype(np.int32))
    return Atlas(gates, coordinates, np.concatenate(members), np.cumsum([0, *map(len, members)]))
