"""A model's misses as a Gaussian process over inputs and time, which tells what has changed and how fast.

A miss is noise, plus a bias that fades quickly, plus a slower change in the level, the slopes and the shape
of the function. The likelihood of the log's own misses sets each part's size, and how soon it is forgotten.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, optimize

from somrbf.core.arrays import Floats
from somrbf.core.scaling import Scaling
from somrbf.network.basis import Basis
from somrbf.network.network import Layer, Network, Networks
from somrbf.network.neurons import Neurons

# The fit is cubic in the rows. What is older than these, the model itself has learned.
MOST_ROWS = 600
_PARTS = 5  # noise, bias, level, slopes and shape
_VARIANCES = (np.log(1e-5), np.log(100))


@dataclass(frozen=True)
class Misses:
    """Fitted to one target's misses, in order of time."""

    scaling: Scaling
    rows: Floats  # Standardised.
    ages: Floats  # Before the latest row, in mean steps between rows.
    variances: Floats  # Of the parts, as shares of the mean squared miss.
    memories: Floats  # In steps: of the bias, and of the slower change.
    weights: Floats
    left_out: Floats  # What remains of each miss when all the others explain it.

    @classmethod
    def of(cls, scaling: Scaling, X: Floats, times: Floats, misses: Floats) -> Self:
        count, rows, size = len(X), scaling.apply(X), np.sqrt(np.mean(misses**2)) or 1.0
        ages = (times.max() - times) * count / (np.ptp(times) or 1)
        gaps, flat = np.abs(ages[:, None] - ages), np.ones((count, count))
        over_inputs = flat, flat, rows @ rows.T / rows.shape[1], _neurons(rows).activations(rows)

        def parts_of(logs: Floats) -> list[Floats]:
            fast, slow = (np.exp(-gaps / memory) for memory in np.exp(logs[_PARTS:]))
            kernels = np.eye(count), *map(np.multiply, over_inputs, (fast, slow, slow, slow))
            return [variance * each for variance, each in zip(np.exp(logs), kernels, strict=False)]

        def inverted(parts: list[Floats]) -> tuple[Floats, float]:
            factor = linalg.cholesky(sum(parts), lower=True)
            inverse = np.tril(linalg.lapack.dpotri(factor, lower=True)[0])
            return inverse + np.tril(inverse, -1).T, 2 * np.log(factor.diagonal()).sum()

        def deviance(logs: Floats) -> tuple[float, Floats]:
            inverse, log_determinant = inverted(parts := parts_of(logs))
            weights = inverse @ misses / size
            pull = inverse - np.outer(weights, weights)
            fading = [np.vdot(pull * gaps, each) for each in (parts[1], sum(parts[2:]))]
            slopes = np.r_[[np.vdot(pull, each) for each in parts], fading / np.exp(logs[_PARTS:])]
            return float(weights @ misses / size + log_determinant), slopes

        start = np.log([0.5, 0.1, 0.1, 0.1, 0.1, 3, count / 3])
        bounds = [_VARIANCES] * _PARTS + [(0, np.log(count)), (np.log(3), np.log(10 * count))]
        best = optimize.minimize(
            deviance, start, jac=True, bounds=bounds, options={"maxiter": 25, "ftol": 1e-4}
        ).x
        inverse, _ = inverted(parts_of(best))
        weights = inverse @ misses
        variances, memories = np.split(np.exp(best), [_PARTS])
        return cls(scaling, rows, ages, variances, memories, weights, weights / inverse.diagonal())

    def forecast(self, steps: int) -> Networks:
        """The miss to expect over the next rows, as a function of the inputs."""
        ahead = np.arange(1, steps + 1)
        fast, slow = (
            self.weights * np.exp(-self.ages / memory) * np.exp(-ahead / memory).mean()
            for memory in self.memories
        )
        _, bias, level, slopes, shape = self.variances
        columns = self.rows.shape[1]
        plane = np.r_[bias * fast.sum() + level * slow.sum(), slopes * slow @ self.rows / columns]
        layer = Layer(_neurons(self.rows), False, 1, np.zeros(columns))
        return Networks(self.scaling, [Network(layer, shape * slow[:, None], plane[:, None], 0.0)], [[0]])


def _neurons(rows: Floats) -> Neurons:
    """As wide as the usual distance between rows, since few rows can show only a smooth change."""
    return Neurons(Basis(), rows, np.full(len(rows), np.sqrt(rows.shape[1])))
