"""Single networks as graphs."""

import numpy as np

from somrbf.export.formulas import apply
from somrbf.export.tensor import Tensor, concatenate, gaps, where
from somrbf.model.compact_network import CompactNetwork, expanded
from somrbf.network import basis
from somrbf.network.network import Layer, Network, Networks
from somrbf.network.neurons import Neurons
from somrbf.network.polynomial import monomial_factors
from somrbf.network.regressor import RBFRegressor

_TINY = 1e-300


def _distances(neurons: Neurons, rows: Tensor) -> Tensor:
    apart = gaps(rows, neurons.centres)
    return abs(apart).sum(1) if neurons.basis.code == basis.L1 else apart.sum_of_squares(1)


def _profile(neurons: Neurons, distances: Tensor) -> Tensor:
    code, parameters = neurons.basis.code, neurons.basis.parameters(neurons.widths)
    if code in (basis.GAUSSIAN, basis.L1):
        return (distances * -parameters).exp()
    if code in (basis.MULTIQUADRIC, basis.INVERSE_MULTIQUADRIC):
        root = (distances + parameters).sqrt()
        return -root if code == basis.MULTIQUADRIC else 1 / root
    if code in (basis.EVEN, basis.ODD):
        values = distances.at_least(_TINY).log() * -0.5 if code == basis.EVEN else -distances.sqrt()
        for _ in range(neurons.basis.order):
            values = values * -distances
        return values
    scaled = distances.sqrt() * parameters
    if code == basis.EXPONENTIAL:
        return (-scaled).exp()
    return (scaled + 1 if code == basis.MATERN32 else (scaled / 3 + 1) * scaled + 1) * (-scaled).exp()


def _outputs(layer: Layer, rows: Tensor) -> Tensor:
    distances = _distances(layer.neurons, rows)
    values = _profile(layer.neurons, distances)
    if not layer.averaged:
        return values
    total, reach = values.sum(1, keepdims=True), distances / layer.neurons.widths**2
    nearest = where(reach > reach.min(1, keepdims=True), 0, 1)
    values = where(total > 0, values, nearest)
    return values / values.sum(1, keepdims=True)


@apply.register
def _(part: Network, rows: Tensor) -> Tensor:
    layer, sums = part.layer, _outputs(part.layer, rows) @ part.weights
    if layer.degree <= 0:
        return sums + part.coefficients.sum(axis=0)
    columns = len(layer.origin)
    padded = (rows - layer.origin) @ np.eye(columns, columns + 1, 1) + np.eye(1, columns + 1)
    return sums + padded.take(monomial_factors(columns, layer.degree), 1).prod(2) @ part.coefficients


@apply.register
def _(part: Networks, rows: Tensor) -> Tensor:
    scaled = apply(part.scaling, rows)
    order = np.argsort(np.concatenate(part.targets))
    return concatenate([apply(member, scaled) for member in part.members], 1).take(order, 1)


@apply.register
def _(part: RBFRegressor, rows: Tensor) -> Tensor:
    values = apply(part.networks_, rows)
    return values.take(0, 1) if part.flat_ else values


@apply.register
def _(part: CompactNetwork, rows: Tensor) -> Tensor:
    places, (factors, constants) = (
        apply(part.coordinates, rows) @ part.mixing,
        expanded(part.centres, part.scales),
    )
    outputs = 1 / (concatenate([places.square(), places], 1) @ factors + constants)
    return outputs @ part.weights + places @ part.slopes + part.offsets
