"""A fitted network: f(x) = Σ w G(‖x − c‖) + p(x)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.scaling import Scaling
from somrbf.core.threads import in_threads, row_chunks
from somrbf.network.basis import L1
from somrbf.network.neurons import Neurons, weight_blocks
from somrbf.network.polynomial import monomials, polynomial_gradient


@dataclass(frozen=True)
class Layer:
    """What turns a row into the numbers that weights multiply."""

    neurons: Neurons
    averaged: bool
    degree: int
    origin: Floats  # Monomials are taken about this point, so that a large offset costs no digits.

    def outputs(self, rows: Floats) -> Floats:
        """G, or in the weight-averaging form G / Σ G, as (rows, centres)."""
        values = self.neurons.activations(rows)
        if self.averaged:
            # So far out that every neuron is silent, the average tends to the nearest one's weight.
            silent = np.flatnonzero(~values.any(axis=1))
            reach = self.neurons.distances(rows[silent]) / self.neurons.widths**2
            values[silent, reach.argmin(axis=1)] = 1
            values /= values.sum(axis=1, keepdims=True)
        return values

    def terms(self, rows: Floats) -> Floats:
        return monomials(rows - self.origin if self.degree > 0 else rows, self.degree)


@dataclass(frozen=True)
class Network:
    layer: Layer
    weights: Floats  # (centres, targets)
    coefficients: Floats  # (terms, targets)
    smoothing: float

    @cached_property
    def _weight_blocks(self) -> Floats:
        return weight_blocks(self.weights)

    def predict(self, rows: Floats) -> Floats:
        """As (rows, targets)."""
        layer = self.layer
        if layer.averaged or layer.neurons.prefers_product(rows):
            sums: Floats = np.empty((len(rows), self.weights.shape[1]))

            def fill(chunk: slice) -> None:
                sums[chunk] = layer.outputs(rows[chunk]) @ self.weights

            in_threads(fill, row_chunks(len(rows), max(layer.neurons.centres.shape)))
        else:
            sums = layer.neurons.weighted_sums(rows, self._weight_blocks)
        for chunk in row_chunks(len(rows), len(self.coefficients)):
            sums[chunk] += layer.terms(rows[chunk]) @ self.coefficients
        return sums

    def gradient(self, rows: Floats) -> Floats:
        """As (rows, columns, targets)."""
        slopes = polynomial_gradient(rows - self.layer.origin, self.layer.degree, self.coefficients)
        for chunk in row_chunks(len(rows), len(self.layer.neurons)):
            slopes[chunk] += self._radial_gradient(rows[chunk])
        return slopes

    def _radial_gradient(self, rows: Floats) -> Floats:
        neurons, origin = self.layer.neurons, self.layer.origin
        values = neurons.activations(rows)
        slopes = neurons.basis.slopes(neurons.distances(rows), values, neurons.widths)
        means = np.zeros((len(rows), self.weights.shape[1]))
        if self.layer.averaged:
            # The quotient rule: Σ (w − f) ∇G / Σ G.
            totals = np.maximum(values.sum(axis=1, keepdims=True), np.finfo(np.float64).tiny)
            slopes, means = slopes / totals, values / totals @ self.weights
        gradients = []
        for weights, mean in zip(self.weights.T, means.T, strict=True):
            pulls = slopes * (weights - mean[:, None])
            if neurons.basis.code == L1:
                signs = (np.sign(x[:, None] - c) for x, c in zip(rows.T, neurons.centres.T, strict=True))
                gradients.append(np.column_stack([(pulls * sign).sum(axis=1) for sign in signs]))
            else:
                towards = pulls @ (neurons.centres - origin)
                gradients.append((rows - origin) * pulls.sum(axis=1, keepdims=True) - towards)
        return np.stack(gradients, axis=2)


@dataclass(frozen=True)
class Networks:
    """The networks of one fit. Targets that chose the same settings share one."""

    scaling: Scaling
    members: list[Network]
    targets: list[list[int]]  # The targets that each member predicts.

    @cached_property
    def _order(self) -> list[int]:
        return np.argsort(np.concatenate(self.targets)).tolist()

    def by_target(self) -> list[tuple[Network, int]]:
        """Each target's network, and its column there."""
        places = [(member, column) for member in self.members for column in range(member.weights.shape[1])]
        return [places[index] for index in self._order]

    def predict(self, X: Floats) -> Floats:
        """As (rows, targets)."""
        rows = self.scaling.apply(X)
        return np.concatenate([member.predict(rows) for member in self.members], axis=1)[:, self._order]

    def gradient(self, X: Floats) -> Floats:
        """In the original units, as (rows, columns, targets)."""
        rows = self.scaling.apply(X)
        slopes = np.concatenate([member.gradient(rows) for member in self.members], axis=2)
        return slopes[:, :, self._order] * self.scaling.factor[:, None]
