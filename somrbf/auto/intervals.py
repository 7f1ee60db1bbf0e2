"""A blend's expected errors: a network's variance gives their shape, and held-out errors their size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somrbf.auto.support import Support
from somrbf.auto.uncertainty import Uncertainty
from somrbf.core.arrays import Floats
from somrbf.evaluation.calibration import COVERAGE, NORMAL_QUANTILE, Calibration

# In deviations of the target. Where nearly every row is fitted exactly, ratios of variances know no bound.
_WIDEST_MARGIN = 10.0


@dataclass(frozen=True)
class Intervals:
    """All of it is in the units of the scaled target."""

    errors: Floats  # Held out, for rows of the table.
    deviations: Floats  # What was expected of each, without that row.
    uncertainty: Uncertainty | None
    disagreement: float = 0.0  # How many times the variance among the members adds to the network's.
    groups: int | None = None  # How many there are among those rows.
    support: Support | None = None

    @cached_property
    def _raw(self) -> Calibration:
        return Calibration.of(self.errors, self.deviations, self.groups)

    @cached_property
    def calibration(self) -> Calibration:
        """For the results of `std`."""
        return self._raw.normalised()

    @cached_property
    def usual_factor(self) -> float:
        return self._raw.factor(COVERAGE)

    @property
    def usual_std(self) -> float:
        """Of a row like those that were held out."""
        return self.usual_factor * float(self.deviations.mean()) / NORMAL_QUANTILE

    def std(self, rows: Floats, predictions: Floats, among_members: Floats, noisy: bool) -> Floats:
        """That of a normal error with the same 90% interval. `among_members` is their variance."""
        if self.uncertainty:
            deviations = self.uncertainty.deviations(rows, predictions, noisy)
        else:
            deviations = np.full(len(rows), 1.0 if noisy else len(self.errors) ** -0.5)
        margins = self.usual_factor * np.sqrt(deviations**2 + self.disagreement * among_members)
        stds = np.minimum(margins, self.widest) / NORMAL_QUANTILE
        return self.support.widened(stds, rows) if self.support else stds

    @cached_property
    def widest(self) -> float:
        return max(_WIDEST_MARGIN, np.abs(self.errors).max())
