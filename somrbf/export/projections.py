"""Projections, and the networks on them, as graphs."""

import numpy as np

from somrbf.export.formulas import apply
from somrbf.export.tensor import Tensor, gaps, tensor
from somrbf.network.projected_network import TwoSteps
from somrbf.network.two_step import SOMRBFRegressor
from somrbf.projection import surface
from somrbf.projection.base import Projection
from somrbf.projection.bayesian_som import BayesianSOM
from somrbf.projection.projector import FADE_ENDS_AFTER, FADE_STARTS_AT
from somrbf.projection.som import SOM
from somrbf.projection.surface import Plane, Surface


@apply.register
def _(part: SOMRBFRegressor, rows: Tensor) -> Tensor:
    return apply(part.steps_, rows)


@apply.register
def _(part: TwoSteps, rows: Tensor) -> Tensor:
    projection, scaled = part.projector.projection, apply(part.projector.scaling, rows)
    values = apply(part.network, apply(projection, scaled))
    if part.noise is None:
        return values
    excess = _distance(projection.surface_, scaled) / part.noise - FADE_STARTS_AT
    fading = (-excess.clip(0, FADE_ENDS_AFTER).square()).exp()
    return values * (fading if getattr(part.network, "flat_", False) else fading.expand(1))


@apply.register
def _(part: Projection, rows: Tensor) -> Tensor:
    if isinstance(part, SOM) and not part.interpolate:
        winners = gaps(rows, part.nodes_.prototypes).sum_of_squares(1).argmin()
        return tensor(part.nodes_.positions).take(winners, 0)
    return apply(part.surface_, rows)


@apply.register
def _(part: BayesianSOM, rows: Tensor) -> Tensor:
    factors = np.linalg.cholesky(np.linalg.inv(part.covariances_))
    whitened = (gaps(rows, part.means_).transpose(0, 2, 1).expand(2) @ factors).sum_of_squares(3).sum(2)
    heights = np.log(part.priors_) + np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    return tensor(part.positions_).take((whitened / 2 - heights).argmin(), 0)


@apply.register
def _(part: Plane, rows: Tensor) -> Tensor:
    return (rows - part.mean) @ part.axes.T


@apply.register
def _(part: Surface, rows: Tensor) -> Tensor:
    _, positions, weights = _patches(part, rows)
    return (weights @ positions).take(0, 1)


def _patches(part: Surface, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's nearest points, their positions, and their weights as (rows, 1, points)."""
    squares, near = gaps(rows, part.points).sum_of_squares(1).least(part.patch_size)
    squares = squares / squares.take([-1], 1).at_least(surface.TINY) + 1e-12
    weights, positions = (1 - squares).at_least(1e-12).square(), tensor(part.positions).take(near, 0)
    closeness = weights / squares
    winning = _shares((closeness / closeness.take([0], 1)) ** surface.WINNER_SHARPNESS)
    apart = (positions - winning @ positions) / part.patch_radius
    return near, positions, _shares(weights / (1 + apart.sum_of_squares(2)) ** 3)


def _shares(weights: Tensor) -> Tensor:
    return (weights / weights.sum(1, keepdims=True)).expand(1)


def _distance(part: Plane | Surface, rows: Tensor) -> Tensor:
    if isinstance(part, Plane):
        return (rows - part.mean - apply(part, rows) @ part.axes).sum_of_squares(1).sqrt()
    near, positions, weights = _patches(part, rows)
    dimensions = part.positions.shape[1]
    points = tensor(part.points).take(near, 0) - rows.expand(1)
    offset = -(weights @ points)
    steps = (positions - weights @ positions) / part.patch_radius
    weighted = _turned(steps) * weights
    covariance = weighted @ steps
    tangents = _ridge_solve(covariance, weighted @ (points + offset), dimensions)
    step = _turned(_ridge_solve(tangents @ _turned(tangents), tangents @ _turned(offset), dimensions))
    longest = surface.PLANE_EXTENT * _trace(covariance, dimensions).sqrt()
    step = step * longest / step.sum_of_squares(2, keepdims=True).sqrt().at_least(longest + surface.TINY)
    return (offset - step @ tangents).sum_of_squares(2).sqrt().take(0, 1)


def _turned(matrices: Tensor) -> Tensor:
    return matrices.transpose(0, 2, 1)


def _trace(matrices: Tensor, size: int) -> Tensor:
    return (matrices * np.eye(size)).sum(2, keepdims=True).sum(1, keepdims=True)


def _ridge_solve(matrices: Tensor, sides: Tensor, size: int) -> Tensor:
    """ONNX has no solver. These matrices are small and definite, so elimination needs no pivots."""
    scale = _trace(matrices, size) + surface.TINY
    matrices, sides = matrices / scale + surface.RIDGE * np.eye(size), sides / scale
    for at in range(size):
        pivot = matrices.take([at], 1).take([at], 2)
        factors = (matrices.take([at], 2) - np.eye(size)[:, [at]]) / pivot
        matrices, sides = (each - factors * each.take([at], 1) for each in (matrices, sides))
    return sides
