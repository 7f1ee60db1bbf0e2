"""The rows that a model learns from."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.distinct_rows import distinct_rows, twin_groups, varies
from somrbf.core.errors import InputError
from somrbf.core.scaling import Scaling

_LARGEST_COORDINATE = 1e100


@dataclass(frozen=True)
class TrainingSet:
    """Scaled, distinct rows. Each weighs as much as the rows of the table that it stands for."""

    rows: Floats
    targets: Floats  # (rows, targets), or (rows,) for one
    weights: Floats
    groups: Integers | None

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, indices: Integers | Flags | slice) -> Self:
        groups = None if self.groups is None else self.groups[indices]
        return type(self)(self.rows[indices], self.targets[indices], self.weights[indices], groups)

    def head(self, most: int) -> Self:
        return self.subset(np.arange(min(most, len(self))))

    def folds(self, most: int) -> list[tuple[Integers, Integers]]:
        """The rows that each fold keeps and leaves out. A group stays together."""
        units = np.arange(len(self))
        if self.groups is not None:
            units = np.unique(self.groups, return_inverse=True)[1]
        folds = units % most
        return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]

    def sample(self, most: int) -> Self:
        """At most so many rows, chosen at random but always the same."""
        if len(self) <= most:
            return self
        chosen = self.subset(np.sort(np.random.default_rng(0).choice(len(self), most, replace=False)))
        return chosen if chosen.groups is None else replace(chosen, groups=_if_several(chosen.groups))

    def thinned(self, most: int) -> Self:
        """A sample whose rows share the weight of all the rows."""
        kept = self.sample(most)
        return replace(kept, weights=kept.weights * (self.weights.sum() / kept.weights.sum()))

    def with_twins_grouped(self) -> Self:
        """Unless groups are given, a row is held out together with its near twins."""
        return self if self.groups is not None else replace(self, groups=twin_groups(self.rows))

    def only(self, targets: list[int]) -> Self:
        return replace(self, targets=self.targets[:, targets])

    def target_offsets(self) -> Floats:
        """Each target's mean; exact for a constant target."""
        return self.targets[0] + np.average(self.targets - self.targets[0], axis=0, weights=self.weights)


class Merged(NamedTuple):
    training: TrainingSet
    scaling: Scaling
    places: Integers  # For each given row of some weight, the row of `training` that it became.


def merge_rows(
    X: Floats, y: Floats, standardize: bool, weights: Floats | None = None, groups: Integers | None = None
) -> Merged:
    """Make one row of those with equal inputs, with their mean target and total weight, and scale the rows.

    That leaves the least squares problem as it was, keeps its matrix regular, and stops a row from vouching
    for its twin in tuning.
    """
    weights = np.ones(len(X)) if weights is None else weights
    used = np.flatnonzero(weights > 0)
    X, y, weights = X[used], y[used].reshape(len(used), -1), weights[used]
    first, places = distinct_rows(X)
    total = np.bincount(places, weights).astype(np.float64)
    # As departures from the first target, so that equal targets stay exactly equal.
    shifts = [np.bincount(places, weights * shift) / total for shift in (y - y[first][places]).T]
    scaling = Scaling.of(X[first], standardize, total)
    rows = scaling.apply(X[first])
    if not np.abs(rows).max() < _LARGEST_COORDINATE:
        raise InputError("The inputs are too large to measure distances between. Use standardize=True.")
    kept_groups = None if groups is None else _merged_groups(groups[used], first, places)
    return Merged(TrainingSet(rows, y[first] + np.column_stack(shifts), total, kept_groups), scaling, places)


def _merged_groups(groups: Integers, first: Integers, places: Integers) -> Integers | None:
    """Inputs that several groups have in common, as in a repeated design, belong to none and stand alone."""
    shared = varies(groups, places)
    return _if_several(np.where(shared, groups.max() + 1 + np.arange(len(first)), groups[first]))


def _if_several(groups: Integers) -> Integers | None:
    return groups if len(groups) and np.ptp(groups) else None
