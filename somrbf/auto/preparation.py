"""From one target's rows to the scaled, shuffled, distinct rows that every stage learns from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from somrbf.auto.powers import Poles
from somrbf.core.arrays import Floats, Integers
from somrbf.core.errors import InputError
from somrbf.core.levels import is_factorial, levels_of
from somrbf.core.scaling import Scaling
from somrbf.core.training_set import TrainingSet, merge_rows

# Rows whose held-out errors weigh the members and size the intervals.
VALIDATION_ROWS = 2500
LEAST_ROWS_FOR_NETWORKS = 5


@dataclass(frozen=True)
class Prepared:
    table: TrainingSet  # As it was given: neither scaled nor distinct.
    training: TrainingSet  # Shuffled, so that any head of it is a sample. Its weights are about 1.
    places: Integers  # Each of the table's rows in `training`.
    means: Floats  # The targets of `training` before they were scaled.
    scaling: Scaling
    units: Scaling  # Of the target.
    row_weight: float  # That of one usual row of the table.

    @cached_property
    def levels(self) -> tuple[Floats, ...]:
        """Of each scaled input."""
        return tuple(map(levels_of, self.training.head(VALIDATION_ROWS).rows.T))

    @cached_property
    def is_factorial(self) -> bool:
        return self.table.groups is None and is_factorial(self.training.rows, self.levels)

    @property
    def poles(self) -> Poles:
        return Poles(self.scaling.apply(np.zeros(1)), self.units.apply(np.zeros(1)))


def prepare(table: TrainingSet, seed: int) -> Prepared:
    """The table's targets are flat, or else the indicators of classes."""
    merged, scaling, places = merge_rows(table.rows, table.targets, True, table.weights, table.groups)
    random = np.random.default_rng(seed)
    # Sorted along one direction first, so that neither the table's order nor its units change the samples.
    direction = random.normal(size=merged.rows.shape[1])
    order = random.permutation(np.argsort(merged.rows @ direction, kind="stable"))
    if table.targets.ndim > 1:
        order = order[_favouring_rare(merged.targets[order].argmax(axis=1))]
    if table.groups is not None and (
        merged.groups is None or not np.ptp(merged.groups[order[:VALIDATION_ROWS]])
    ):
        raise InputError("Nearly all the distinct, labelled rows are in one group, so none can be held out.")
    merged = merged.with_twins_grouped().subset(order)
    units, usual = Scaling.of(merged.targets, standardize=True), float(np.median(merged.weights))
    shape = -1, *table.targets.shape[1:]
    training = replace(
        merged, targets=units.apply(merged.targets).reshape(shape), weights=merged.weights / usual
    )
    row_weight = float(np.median(table.weights)) / usual
    places, means = np.argsort(order)[places], merged.targets.reshape(shape)
    return Prepared(table, training, places, means, scaling, units, row_weight)


def _favouring_rare(classes: Integers) -> Integers:
    """An order whose every head holds each class in proportion to the root of its size."""
    sizes, by_class = np.bincount(classes), np.argsort(classes, kind="stable")
    ranks = np.argsort(by_class) - (sizes.cumsum() - sizes)[classes]
    return np.argsort((ranks + 0.5) / np.sqrt(sizes[classes]), kind="stable")
