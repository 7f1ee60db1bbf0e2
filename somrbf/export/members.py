"""The members of the auto model's blend as graphs."""

import numpy as np

from somrbf.auto import coordinates, covariance, gates, limits, pairs
from somrbf.auto.cells import LocalNetworks
from somrbf.auto.coordinates import Coordinates
from somrbf.auto.covariance import Covariance
from somrbf.auto.gates import Gates
from somrbf.auto.limits import Limited
from somrbf.auto.linear import LinearModel
from somrbf.auto.outliers import Peaks
from somrbf.auto.powers import PowerTransform, Transformed
from somrbf.auto.replicates import Correction
from somrbf.core.arrays import Floats
from somrbf.export.formulas import apply
from somrbf.export.tensor import Tensor, gaps, where

# Below this, (tᵖ − 1) / p loses more digits than its series does.
_NEARLY_ZERO = 1e-6


@apply.register
def _(part: LinearModel, rows: Tensor) -> Tensor:
    values = rows @ part.slopes.reshape(len(part.slopes), -1) + part.intercept
    return values.take(0, 1) if part.slopes.ndim == 1 else values


@apply.register
def _(part: Correction, rows: Tensor) -> Tensor:
    return apply(part.network, rows).take(0, 1)


@apply.register
def _(part: Peaks, rows: Tensor) -> Tensor:
    return apply(part.correction, rows)


@apply.register
def _(part: Limited, rows: Tensor) -> Tensor:
    return _level_off(apply(part.inner, rows), part.low, part.high, limits.MARGIN)


def _level_off(values: Tensor, low: Floats | float, high: Floats | float, margin: float) -> Tensor:
    inside, room = values.clip(low, high), margin * (high - low) + 1e-100
    return inside + room * ((values - inside) / room).tanh()


@apply.register
def _(part: Transformed, rows: Tensor) -> Tensor:
    values = apply(part.inner, apply(part.inputs, rows) if part.inputs else rows)
    return undo(part.target, values) if part.target else values


@apply.register
def _(part: PowerTransform, rows: Tensor) -> Tensor:
    places, powers, small = (rows - part.poles) / part.units, part.powers, np.abs(part.powers) < _NEARLY_ZERO
    inside = places.clip(*part.ends)
    logs, raised = inside.log(), inside**powers
    images = where(small, logs * (1 + powers / 2 * logs), (raised - 1) / np.where(small, 1, powers))
    return (images + raised / inside * (places - inside) - part.means) / part.spreads


def undo(part: PowerTransform, standardised: Tensor) -> Tensor:
    """Of a target's transform, which has one power."""
    images, (power,) = standardised * part.spreads + part.means, part.powers
    bounded = images.clip(*part.image_ends)
    if abs(power) < _NEARLY_ZERO:
        inside = (bounded * (1 - power / 2 * bounded)).exp()
    else:
        inside = (1 + power * bounded).at_least(1e-300) ** (1 / power)
    inside = inside.clip(*part.ends)
    return part.poles + part.units * (inside + (images - bounded) * inside ** (1 - power))


@apply.register
def _(part: Coordinates, rows: Tensor) -> Tensor:
    return warp(
        part, _level_off(rows @ part.axes - part.origin, part.ends[0], part.ends[1], coordinates.MARGIN)
    )


def warp(part: Coordinates, along: Tensor) -> Tensor:
    """A warp is a line, plus a multiquadric at each inner knot for the change of slope there."""
    if not (warped := len(part.knots)):
        return along
    knots, turns, slopes = part.knots[:, 1:-1], np.diff(part.slopes) / 2, np.ones(len(part.origin))
    slopes[:warped] = (part.slopes[:, 0] + part.slopes[:, -1]) / 2
    corners = ((along.take(np.arange(warped), 1).expand(2) - knots).square() + part.roundings**2).sqrt()
    bends = ((corners - np.hypot(knots, part.roundings)) * turns).sum(2)
    return along * slopes + bends @ np.eye(warped, len(slopes))


@apply.register
def _(part: LocalNetworks, rows: Tensor) -> Tensor:
    """Every cell is evaluated, since a graph of fixed shapes cannot pass over the silent ones."""
    places, atlas, covariances = apply(part.coordinates, rows), part.atlas, part.covariances.unstack()
    sizes = np.diff(atlas.starts)
    # Cells are padded to one size with centres of weight zero.
    present = np.arange(sizes.max()) < sizes[:, None]
    members = np.where(present, atlas.starts[:-1, None] + np.arange(sizes.max()), 0)
    centres = atlas.coordinates[atlas.members[members]]
    if part.weights.ndim > 1:
        values = between(covariances, places, centres)
        values = values if len(sizes) == 1 else values * _shares(atlas.gates, places).expand(2)
        return values.reshape(members.size) @ (part.weights[members.ravel()] * present.reshape(-1, 1))
    weights = part.weights[members] * present
    sums = (between(covariances, places, centres) * weights).sum(2)
    if len(covariances[0].trend):
        slopes = [one.terms(*own).slopes for one, *own in zip(covariances, centres, weights, strict=True)]
        sums = sums + places @ np.eye(centres.shape[2], len(slopes[0])) @ np.transpose(slopes)
    return sums.take(0, 1) if len(sizes) == 1 else (sums * _shares(atlas.gates, places)).sum(1)


def between(covariances: list[Covariance], places: Tensor, centres: Floats) -> Tensor:
    """Each cell's covariances with its own centres, without the trend, as (rows, cells, centres)."""
    (cells, _, axes), stepped = centres.shape, len(covariances[0].shares)
    points = np.stack([one.points(own).T for one, own in zip(covariances, centres, strict=True)])
    variances, sharpness, shares = (
        np.stack([one.form[at] for one in covariances])[..., None] for at in range(3)
    )
    values: Tensor | Floats = variances[:, covariance.CONSTANT]
    if stepped:
        rates = np.exp([one.rates for one in covariances])
        steps = places.take(np.arange(stepped), 1).expand(1) * rates
        steps = steps.clip(-covariance.LARGEST_EXPONENT, covariance.LARGEST_EXPONENT)
        apart = steps.expand(3) - points[:, axes : axes + stepped]
        near = (apart.square() * -0.5 if covariances[0].smooth else -abs(apart)).exp()
        values = (near * shares + (1 - shares)).prod(2) * variances[:, pairs.PROFILES] + values
    mapped = (places @ np.hstack([one.metric for one in covariances])).reshape(cells, axes, 1)
    distances = (mapped - points[:, :axes]).sum_of_squares(2).sqrt()
    for which in np.flatnonzero(variances[:, : pairs.PROFILES].any(axis=(0, 2))):
        scaled = distances * sharpness[:, which]
        profile = (scaled.square() * -0.5 if which == 2 else -scaled).exp() * variances[:, which]
        values = (profile * (scaled.square() * (1 / 3) + scaled + 1) if which == 1 else profile) + values
    assert isinstance(values, Tensor)
    return values


def _shares(part: Gates, places: Tensor) -> Tensor:
    squared = gaps(places @ part.chart, part.prototypes).sum_of_squares(1)
    nearest = squared.min(1, keepdims=True)
    ratios = (squared + gates.CORE) / (nearest + gates.CORE)
    scores = ratios.log() / part.overlap + (squared - nearest) / gates.FARTHEST_EXCESS
    # Each of Newton's steps at least about halves the level, which ends above 1 / √cells.
    level: Tensor | float = 1.0
    for _ in range(8 + len(part.prototypes).bit_length()):
        roots = (level - scores).at_least(0)
        level = level - (roots.sum_of_squares(1, keepdims=True) - 1) / (2 * roots.sum(1, keepdims=True))
    return (level - scores).at_least(0).square()
