"""The basis function of a network, with its metric and its model of the noise."""

from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import blas

from somrbf.auto import cholesky, pairs
from somrbf.core.arrays import Floats, Integers
from somrbf.core.compiled.simd import WIDTH, aligned, to_blocks
from somrbf.core.training_set import TrainingSet
from somrbf.network.neurons import weight_blocks

# The last three places of `Covariance.amplitudes`; the profiles and the product come first.
CONSTANT, SIBLINGS, NOISE = 4, 5, 6
# Noise that is always there, as a share of the signal's variance: it keeps the matrix definite.
NOISE_FLOOR = 1e-13
LARGEST_EXPONENT = 300.0
_LARGEST_SHARE = 1 - 1e-6


class Terms(NamedTuple):
    """A network's centres and weights, as the compiled loops take them, and the slopes of its trend."""

    centres: Floats
    weights: Floats
    slopes: Floats


@dataclass(frozen=True)
class Covariance:
    """The function of `pairs`, on coordinates u. Each field is unconstrained, so that it can be learned.

    Fields that are shorter than u concern its first columns, and empty ones are not in use.
    """

    amplitudes: Floats  # ln of each part's variance; −∞ for a part that is absent.
    sharpness: Floats  # ln p
    scales: Floats  # z = u diag(exp scales) (I + E)
    mixing: Floats  # The entries of the symmetric E above its diagonal.
    shares: Floats  # logit a
    rates: Floats  # t = u exp(rates)
    scatter: Floats  # The noise's variance has the factor exp(scatter · tanh(u / 2)).
    trend: Floats = field(default_factory=lambda: np.zeros(0))  # ln of the variance of the slope along u.
    smooth: bool = False  # Whether the product is.
    # The power of a row's weight that divides its noise; 1 if empty. Mere copies of a row teach it 0.
    weighting: Floats = field(default_factory=lambda: np.zeros(0))

    def moved(self, values: dict[str, Floats]) -> Self:
        """With those of the values that are its fields."""
        arguments: list[Any] = [values.get(name, getattr(self, name)) for name in _field_names()]
        return type(self)(*arguments)

    @classmethod
    def stack(cls, each: list[Self]) -> Self:
        """Many in one, with a leading axis on each field."""
        stacked: list[Any] = [np.stack([getattr(one, name) for one in each]) for name in _field_names()]
        return cls(*stacked)

    def unstack(self) -> list[Self]:
        arrays = (getattr(self, name) for name in _field_names())
        return [type(self)(*one) for one in zip(*arrays, strict=True)]

    @property
    def mixed_pairs(self) -> tuple[Integers, ...]:
        return _pairs_of(len(self.mixing))

    @cached_property
    def metric(self) -> Floats:
        matrix = np.eye(len(self.scales))
        matrix[self.mixed_pairs] = matrix.T[self.mixed_pairs] = self.mixing
        return np.exp(self.scales)[:, None] * matrix

    @cached_property
    def variances(self) -> Floats:
        return np.exp(self.amplitudes)

    @cached_property
    def form(self) -> pairs.Form:
        return (
            self.variances,
            np.exp(self.sharpness),
            _LARGEST_SHARE / (1 + np.exp(-self.shares)),
            bool(self.smooth),
        )

    @cached_property
    def chart(self) -> Floats:
        """The matrix that takes coordinates to places whose plain distances rank pairs about as this does."""
        variances, sharpness, shares, _ = self.form
        squared = variances[: pairs.PROFILES] @ sharpness**2 * self.metric @ self.metric.T
        squared[np.diag_indices(len(shares))] += variances[pairs.PROFILES] * shares * np.exp(self.rates)
        squared[np.diag_indices(len(self.trend))] += np.exp(self.trend)
        strengths, directions = np.linalg.eigh(squared)
        # The symmetric root, since eigenvectors' signs and ties are left to rounding.
        return directions * np.sqrt((strengths / strengths[-1]).clip(0)) @ directions.T

    def points(self, coordinates: Floats) -> Floats:
        steps = coordinates[:, : len(self.rates)] * np.exp(self.rates)
        rising = np.exp(steps.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT, out=steps))
        return np.concatenate([coordinates @ self.metric, steps, rising, 1 / rising], axis=1)

    def scatter_terms(self, coordinates: Floats) -> Floats:
        return np.tanh(coordinates[:, : len(self.scatter)] / 2)

    def noise(self, coordinates: Floats) -> Floats:
        return self.variances[NOISE] * np.exp(self.scatter_terms(coordinates) @ self.scatter)

    def noise_of(self, training: TrainingSet) -> Floats:
        """The variance of each row's mean target."""
        return self.noise(training.rows) / training.weights**self.power_of_weights

    @property
    def power_of_weights(self) -> float:
        return float(self.weighting[0]) if len(self.weighting) else 1.0

    @property
    def signal(self) -> float:
        return float(self.variances[:NOISE].sum())

    @property
    def size(self) -> float:
        """That of a typical entry on the matrix's diagonal, without noise."""
        return self.signal + float(np.exp(self.trend).sum())

    def trend_terms(self, coordinates: Floats) -> Floats:
        """Their dot products are the trend's part of the covariance."""
        return coordinates[:, : len(self.trend)] * np.exp(self.trend / 2)

    def between(self, coordinates: Floats, centres: Floats, upper: bool = False) -> Floats:
        matrix, points = np.zeros((len(coordinates), len(centres))), self.points(coordinates)
        blocks = to_blocks(points if centres is coordinates else self.points(centres))
        pairs.fill(points, blocks, self.form, upper, np.empty(WIDTH), matrix)
        if len(self.trend) and upper:
            blas.dsyrk(1.0, self.trend_terms(centres), 1.0, matrix.T, lower=True, overwrite_c=True)
        elif len(self.trend):
            matrix += self.trend_terms(coordinates) @ self.trend_terms(centres).T
        return matrix

    def factor(self, training: TrainingSet) -> Floats:
        """The Cholesky factor of the targets' covariance, with more noise where rounding needs it."""
        for floor in NOISE_FLOOR * 10.0 ** np.arange(14):
            matrix = self.between(training.rows, training.rows, upper=True)
            if training.groups is not None:
                siblings = np.triu(training.groups[:, None] == training.groups)
                np.add(matrix, self.variances[SIBLINGS], out=matrix, where=siblings)
            matrix.flat[:: len(training) + 1] += self.noise_of(training) + floor * self.size
            if cholesky.decompose(matrix.T):
                break
        return matrix.T

    def terms(self, centres: Floats, weights: Floats) -> Terms:
        slopes = (weights.T @ self.trend_terms(centres) * np.exp(self.trend / 2)).T
        return Terms(
            to_blocks(self.points(centres)), weight_blocks(weights.reshape(len(weights), -1)), slopes
        )

    def sums(self, coordinates: Floats, terms: Terms) -> Floats:
        sums = coordinates[:, : len(self.trend)] @ terms.slopes
        points, scratch = self.points(coordinates), aligned((len(terms.centres), WIDTH), np.float64)
        pairs.add_sums(points, terms.centres, self.form, terms.weights, scratch, sums.reshape(len(sums), -1))
        return sums

    def gradients(self, coordinates: Floats, terms: Terms) -> Floats:
        axes = len(self.scales)
        by_point = np.zeros((len(coordinates), axes + len(self.rates)))
        pairs.add_gradients(self.points(coordinates), terms.centres, self.form, terms.weights, by_point)
        gradients = by_point[:, :axes] @ self.metric.T
        gradients[:, : len(self.rates)] += by_point[:, axes:] * np.exp(self.rates)
        gradients[:, : len(self.trend)] += terms.slopes
        return gradients


@cache
def _field_names() -> list[str]:
    return [each.name for each in fields(Covariance)]


@cache
def _pairs_of(count: int) -> tuple[Integers, ...]:
    return np.triu_indices(int(np.sqrt(2 * count)) + 1, 1)
