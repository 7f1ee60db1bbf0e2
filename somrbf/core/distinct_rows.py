"""Rows that repeat each other: exactly, or up to rounding, as two exports of one table do."""

import numpy as np

from somrbf.core.arrays import Flags, Floats, Integers, tree_of
from somrbf.core.scaling import Scaling

# A twin is this many times nearer than the eighth neighbour.
_NEARER, _NEIGHBOURS = 100, 8
# Chance gives fewer rows than this a twin, even along a line.
_NOTABLE_SHARE = 0.2
_FEWEST_ROWS, _PROBES, _SKETCH_COLUMNS = 20, 300, 6


def distinct_rows(rows: Floats) -> tuple[Integers, Integers]:
    """The index of each distinct row, and each row's place among them, whatever the table's order."""
    # Adding zero turns −0.0 into 0.0, so that equal rows have equal bytes.
    as_bytes = np.ascontiguousarray(rows + 0.0).view(np.dtype((np.void, rows.itemsize * rows.shape[1])))
    _, first, places = np.unique(as_bytes.ravel(), return_index=True, return_inverse=True)
    return first, places


def varies(values: Floats | Integers, places: Integers) -> Flags:
    """For each place, whether the values there differ."""
    one = np.empty(places.max() + 1, values.dtype)
    one[places] = values
    return np.bincount(places, values != one[places]) > 0


def twin_groups(rows: Floats) -> Integers | None:
    """For distinct, scaled rows, a code that twins share; None unless many rows have a twin."""
    if len(rows) < _FEWEST_ROWS:
        return None
    from scipy.sparse import coo_array, csgraph

    random, columns = np.random.default_rng(0), rows.shape[1]
    # A tree is slow in many columns, and twins stay close under any projection.
    sketch = rows if columns <= _SKETCH_COLUMNS else rows @ random.normal(size=(columns, _SKETCH_COLUMNS))
    tree = tree_of(sketch)

    def links(own: Integers) -> tuple[Integers, Integers]:
        distances, near = tree.query(sketch[own], _NEIGHBOURS + 1)
        which, rank = np.nonzero((_NEARER * distances < distances[:, -1:]) & (near != own[:, None]))
        return own[which], near[which, rank]

    probes = random.permutation(len(rows))[:_PROBES]
    if len(np.unique(links(probes)[0])) < _NOTABLE_SHARE * len(probes):
        return None
    first, second = links(np.arange(len(rows)))
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(len(rows), len(rows)))
    return csgraph.connected_components(graph, directed=False)[1].astype(np.intp)


def duplicate_codes(X: Floats) -> Integers:
    """A code from 0 for each row, which equal rows and near twins share."""
    first, places = distinct_rows(X)
    twins = twin_groups(Scaling.of(X[first], standardize=True).apply(X[first]))
    return places if twins is None else twins[places]
