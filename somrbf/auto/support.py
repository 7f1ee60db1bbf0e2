"""Errors where no held-out row lies: beyond an input's range, and between its levels.

A row that is left out of a design shares its levels with the rest, so it says nothing of the values between
them. A whole level that is left out does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from somrbf.auto.distance import Distance
from somrbf.auto.held_out import held_out
from somrbf.core.arrays import Floats, Integers
from somrbf.core.levels import nearest_level
from somrbf.core.training_set import TrainingSet

# The learned settings are less sure outside the rows: a deviation grows by this factor for each span beyond.
GROWTH_PER_SPAN = 4.0
# The error halfway between two levels, as a share of that at a level which is left out.
HALFWAY_SHARE = 0.4
# In deviations of the target. Tables hold some six digits, so no finer error can be vouched for.
LEAST_HALFWAY_ERROR = 1e-5


@dataclass(frozen=True)
class Support:
    """The range and the levels of each scaled input."""

    ends: Floats  # (2, columns)
    levels: tuple[Floats, ...]  # For each input, (levels, 2): the ends of each level's values.
    halfway_errors: Floats  # For each input, the deviation that it adds halfway between two levels.

    def widened(self, deviations: Floats, rows: Floats) -> Floats:
        spans = np.ptp(self.ends, axis=0)
        beyond = (rows - rows.clip(*self.ends)) / np.where(spans, spans, np.inf)
        variances = (deviations * (1 + GROWTH_PER_SPAN * np.abs(beyond).max(axis=1).clip(max=1))) ** 2
        for column in np.flatnonzero(self.halfway_errors):
            edges, values = self.levels[column].ravel(), rows[:, column]
            steps = np.interp(values, edges, np.arange(len(edges)) // 2)
            outside = (values - values.clip(edges[0], edges[-1])) * (len(edges) / 2 - 1) / spans[column]
            # As the error of interpolation does, it rises from each level, and faster beyond the last.
            shape = np.abs(np.sin(np.pi * steps)) + np.pi * np.abs(outside)
            variances += (self.halfway_errors[column] * shape) ** 2
        return np.sqrt(variances)


def level_errors(distance: Distance, sample: TrainingSet, levels: Sequence[Floats]) -> list[Floats]:
    """For each input, the errors at its inner levels, when each of those is left out in turn."""
    errors: list[Floats] = [np.zeros(0)] * len(levels)
    without = _leaving_out(distance, sample)
    for column, own in enumerate(levels):
        if len(own) > 2:
            codes = nearest_level(sample.rows[:, column], own)
            errors[column] = without(codes)[(codes > 0) & (codes < len(own) - 1)]
    return errors


def row_errors(distance: Distance, sample: TrainingSet) -> Floats:
    return _leaving_out(distance, sample)(sample.groups)


def _leaving_out(distance: Distance, sample: TrainingSet) -> Callable[[Integers | None], Floats]:
    """One network's errors on the sample, as a function of the groups that it is fitted without."""
    placed = distance.place(sample)
    factor = distance.covariance.factor(placed)
    weights = lapack.dpotrs(factor, placed.targets, lower=True)[0]

    def errors(groups: Integers | None) -> Floats:
        images = placed.targets - held_out(factor.copy("F"), weights, groups)[0]
        return sample.targets - (distance.target.undo(images) if distance.target else images)

    return errors
