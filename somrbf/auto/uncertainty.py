"""The size that a model expects of each error, up to a factor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somrbf.auto import cholesky
from somrbf.auto.coordinates import Coordinates
from somrbf.auto.covariance import Covariance
from somrbf.auto.held_out import held_out
from somrbf.auto.powers import PowerTransform
from somrbf.core.arrays import Floats
from somrbf.core.threads import in_threads, row_chunks
from somrbf.core.training_set import TrainingSet


@dataclass(frozen=True)
class Uncertainty:
    """One network's predictive variance, given a sample of the training rows."""

    coordinates: Coordinates
    covariance: Covariance
    sample: TrainingSet  # Its rows are coordinates.
    unseen: float  # The share of the training rows that it lacks.
    inputs: PowerTransform | None = None
    target: PowerTransform | None = None
    scale: float = 1.0  # The deviation that a covariance of 1 stands for.

    @cached_property
    def _solved(self) -> tuple[Floats, Floats]:
        """The inverse of the sample's Cholesky factor, and the variance of a new row in each row's place."""
        covariance, sample = self.covariance, self.sample
        factor = covariance.factor(sample)
        _, variances = held_out(factor, sample.targets, sample.groups)
        return factor, variances + covariance.noise(sample.rows) - covariance.noise_of(sample)

    @property
    def whitening(self) -> Floats:
        return self._solved[0]

    @cached_property
    def floor(self) -> float:
        """Rows outside the sample fill its gaps, so nearness to a row of the sample means less."""
        return (self.unseen + 1e-3) * float(np.median(self._solved[1]))

    @property
    def noise_share(self) -> float:
        """Of a typical held-out variance."""
        return float(np.median(self.covariance.noise(self.sample.rows) / self._solved[1]))

    def held_out_deviations(self, rows: Floats, predictions: Floats) -> Floats:
        """For training rows, which start with those of the sample."""
        count = len(self.sample)
        within = self._in_target_units(self._solved[1] + self.floor, predictions[:count])
        return np.append(
            within, self.deviations(rows[count:], predictions[count:]) if len(rows) > count else []
        )

    def deviations(self, rows: Floats, predictions: Floats, noisy: bool = True) -> Floats:
        """Of a new measurement or, unless `noisy`, of the function itself."""
        covariance, whitening = self.covariance, self.whitening
        coordinates = self.coordinates.apply(self.inputs.apply(rows) if self.inputs else rows, levelled=False)
        unexplained = covariance.signal + (covariance.trend_terms(coordinates) ** 2).sum(axis=1)

        def explain(chunk: slice) -> None:
            whitened = cholesky.multiply(
                whitening, covariance.between(coordinates[chunk], self.sample.rows).T
            )
            unexplained[chunk] -= np.einsum("ij,ij->j", whitened, whitened)

        in_threads(explain, row_chunks(len(rows), len(self.sample)))
        if noisy:
            variances = unexplained.clip(0) + covariance.noise(coordinates) + self.floor
        else:
            # The variance of a smooth function falls about as the root of the number of rows.
            variances = unexplained.clip(0) * np.sqrt(1 - self.unseen)
        return self._in_target_units(variances, predictions)

    def _in_target_units(self, variances: Floats, predictions: Floats) -> Floats:
        deviations = self.scale * np.sqrt(variances)
        if not self.target:
            return deviations
        middle = self.target.apply(predictions)
        return np.abs(self.target.undo(middle + deviations) - self.target.undo(middle - deviations)) / 2
