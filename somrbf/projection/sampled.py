"""The batch rule at a fraction of its cost: only its last epoch sees every row and column.

A wide neighbourhood averages so many rows that a sample places it as well. And a flat map spreads along the
principal axes, so those alone nearly always choose a row's winner.
"""

import math

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.threads import single_thread
from somrbf.projection.batch import train_batch
from somrbf.projection.lattice import Lattice
from somrbf.projection.neighbourhood import neighbourhood_of
from somrbf.projection.rows import has_gaps, with_means_in_gaps
from somrbf.projection.start import spread_on_plane
from somrbf.projection.surface import Plane

_AXES, _ROWS_FOR_AXES = 24, 400
# Of an epoch's sample, to each patch of nodes that moves together. A large table affords the most.
_ROWS_PER_PATCH, _SHARE_OF_ROWS, _FEWEST_ROWS = (60, 200), 1 / 6, 200


def _leading_plane(rows: Floats) -> Plane:
    """By one step of subspace iteration from the first rows, which are a random draw."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    centred /= np.abs(centred).max() or 1
    with single_thread():
        axes = np.linalg.qr(centred.T @ np.linalg.qr(centred @ centred[:_AXES].T)[0])[0]
    return Plane(mean, axes.T)


def _sample_sizes(rows: int, nodes: int, radii: list[float]) -> list[int]:
    """For each epoch. A Gaussian of radius ρ covers πρ² / 2 nodes."""
    patches = [nodes / max(1, math.pi * radius**2 / 2) for radius in radii]
    least, most = _ROWS_PER_PATCH
    each = min(max(least, _SHARE_OF_ROWS * rows / max(patches, default=1)), most)
    return [max(_FEWEST_ROWS, round(each * count)) for count in patches]


def train_sampled(
    rows: Floats,
    start: Floats | None,
    layout: Lattice,
    radii: list[float],
    kind: str,
    random: np.random.RandomState,
) -> Floats:
    """The prototypes after an epoch for each radius. Without a `start`, it is the principal plane."""
    sizes = _sample_sizes(len(rows), len(layout.positions), radii)
    sample, gaps = rows[random.permutation(len(rows))[: max(_ROWS_FOR_AXES, *sizes)]], has_gaps(rows)
    plane = None if gaps or min(rows.shape) <= _AXES else _leading_plane(sample[:_ROWS_FOR_AXES])
    if plane:
        sample, start = plane.place(sample), None if start is None else plane.place(start)
    if start is None:
        start = spread_on_plane(layout.shape, with_means_in_gaps(sample[:_ROWS_FOR_AXES]), random)
    *early, last = (neighbourhood_of(kind, radius, layout) for radius in radii)
    prototypes = train_batch(start, layout, zip((sample[:size] for size in sizes), early, strict=False), gaps)
    return train_batch(plane.points_at(prototypes) if plane else prototypes, layout, [(rows, last)], gaps)
