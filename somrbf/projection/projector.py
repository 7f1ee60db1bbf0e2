"""The first of the two steps: scale the rows and project them. It sees no target."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from somrbf.core.arrays import Floats
from somrbf.core.distinct_rows import distinct_rows
from somrbf.core.errors import InputError, check_flag, check_number
from somrbf.core.scaling import Scaling
from somrbf.projection.base import Projection
from somrbf.projection.embeddings import make_projection
from somrbf.projection.rows import has_gaps

FADE_STARTS_AT, FADE_ENDS_AFTER = 2, 30
_UNFADED_SHARE = 0.99
_MAX_HELD_OUT = 2000
_SMALLEST_NOISE = 1e-12


@dataclass(frozen=True)
class Projector:
    """A scaling and the projection that was fitted after it. Distances are in the scaled units."""

    scaling: Scaling
    projection: Any

    def place(self, X: Floats) -> Floats:
        return np.asarray(self.projection.transform(self.scaling.apply(X)), dtype=np.float64)

    def distance(self, X: Floats) -> Floats:
        return _measuring(self.projection).distance_from_manifold(self.scaling.apply(X))

    def completed(self, X: Floats) -> Floats:
        """The rows with their winners' values in their gaps. Only a SOM takes gaps."""
        if not has_gaps(X):
            return X
        return np.where(np.isnan(X), self.scaling.undo(self.projection.fill_gaps(self.scaling.apply(X))), X)

    def noise(self, training_rows: Floats, fade: bool | float) -> float | None:
        """The σ of a fade: none for False, one that spares 99% of new rows for True, else as given."""
        if not isinstance(fade, bool | np.bool_):
            check_number("fade", fade, above=0)
            return float(fade)
        if not fade:
            return None
        # An over-complete map passes through its own rows, so only rows that it has not seen show the noise.
        rows = np.random.default_rng(0).permutation(self.scaling.apply(_canonical(training_rows)))
        if len(rows) < 2:
            return _SMALLEST_NOISE
        held_out, rest = np.split(rows, [min(len(rows) // 5 + 1, _MAX_HELD_OUT)])
        distances = _measuring(clone(self.projection)).fit(rest).distance_from_manifold(held_out)
        return max(float(np.quantile(distances, _UNFADED_SHARE)) / FADE_STARTS_AT, _SMALLEST_NOISE)

    def fading(self, X: Floats, noise: float) -> Floats:
        """A factor for each row: 1 within 2σ of the manifold, and a Gaussian tail beyond."""
        return np.exp(-(np.clip(self.distance(X) / noise - FADE_STARTS_AT, 0, FADE_ENDS_AFTER) ** 2))


def default_projection(random_state: Any = None) -> Projection:
    """A SOM that starts from Isomap, and so unfolds, and whose positions are continuous."""
    return make_projection("som", random_state=random_state)


def fit_projection(X: Floats, projection: Any, standardize: bool, float32: bool = False) -> Projector:
    """Fit a copy of the projection. Neither the order of the rows nor their repeats change the result.

    The exception is a SOM with `shuffle=False`, which is given the rows as they are.
    """
    check_flag("standardize", standardize)
    if not hasattr(projection, "transform"):
        raise InputError(f"projection is {projection!r}, but must be a transformer, such as SOM().")
    rows = _canonical(X) if getattr(projection, "shuffle", True) else X
    scaling = _scaling_of(rows, standardize)
    # Rounded after scaling, so that a large offset costs no digits.
    scaled = scaling.apply(rows).astype(np.float32 if float32 else np.float64, copy=False)
    return Projector(scaling, clone(projection).fit(scaled))


def _scaling_of(rows: Floats, standardize: bool) -> Scaling:
    if not has_gaps(rows):
        return Scaling.of(rows, standardize)
    each = [Scaling.of(column[~np.isnan(column), None], standardize) for column in rows.T]
    return Scaling(np.hstack([one.offset for one in each]), np.hstack([one.factor for one in each]))


def _measuring(projection: Any) -> Projection:
    if not isinstance(projection, Projection):
        raise InputError(f"{type(projection).__name__} gives no distance from its manifold. Use SOM().")
    return projection


def _canonical(rows: Floats) -> Floats:
    """The distinct rows, in an order that a change of units leaves alone."""
    rows = rows[distinct_rows(rows)[0]]
    return rows[np.lexsort(rows.T)]
