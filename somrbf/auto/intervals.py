"""Prediction intervals: the network's own variance gives their shape, and held-out errors their size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somrbf.auto import cholesky
from somrbf.auto.coordinates import Coordinates
from somrbf.auto.covariance import Covariance
from somrbf.auto.held_out import held_out
from somrbf.core.arrays import Floats
from somrbf.core.threads import in_threads, row_chunks
from somrbf.core.training_set import TrainingSet

# In deviations of the target. Where nearly every row is fitted exactly, ratios of variances know no bound.
_WIDEST_MARGIN = 10.0


@dataclass(frozen=True)
class Uncertainty:
    """The variance of a new row's target, up to a factor, given a sample of the training rows."""

    coordinates: Coordinates
    covariance: Covariance
    sample: TrainingSet  # Its rows are coordinates.
    unseen: float  # The share of the training rows that it lacks.

    @cached_property
    def _solved(self) -> tuple[Floats, Floats]:
        factor = self.covariance.factor(self.sample)
        _, variances = held_out(factor, self.sample.targets, self.sample.groups)
        return factor, variances + self.covariance.noise(self.sample.rows) * (1 - 1 / self.sample.weights)

    @property
    def _floor(self) -> float:
        """Rows outside the sample fill its gaps, so nearness to a row of the sample means less."""
        return (self.unseen + 1e-3) * float(np.median(self._solved[1]))

    def held_out_deviations(self, rows: Floats) -> Floats:
        """For training rows, which start with those of the sample."""
        within, rest = np.sqrt(self._solved[1] + self._floor), rows[len(self.sample) :]
        return np.concatenate([within, self.deviations(rest)]) if len(rest) else within

    def deviations(self, rows: Floats) -> Floats:
        covariance, coordinates = self.covariance, self.coordinates.apply(rows, levelled=False)
        unexplained = np.full(len(rows), covariance.signal)
        whitening = self._solved[0]

        def explain(chunk: slice) -> None:
            whitened = cholesky.multiply(
                whitening, covariance.between(coordinates[chunk], self.sample.rows).T
            )
            unexplained[chunk] -= np.einsum("ij,ij->j", whitened, whitened)

        in_threads(explain, row_chunks(len(rows), len(self.sample)))
        return np.sqrt(unexplained.clip(0) + covariance.noise(coordinates) + self._floor)


@dataclass(frozen=True)
class Intervals:
    errors: Floats  # Held out, for rows of the table.
    deviations: Floats  # What the uncertainty expected of each, without that row.
    uncertainty: Uncertainty | None

    def factor(self, coverage: float) -> float:
        """What turns a deviation into a margin, by the ranks of conformal prediction."""
        return float(np.quantile(np.abs(self.errors) / self.deviations, coverage, method="weibull"))

    def margins(self, rows: Floats, coverage: float) -> Floats:
        """Half of each interval's width."""
        asked = np.ones(len(rows)) if self.uncertainty is None else self.uncertainty.deviations(rows)
        return np.minimum(self.factor(coverage) * asked, max(_WIDEST_MARGIN, np.abs(self.errors).max()))
