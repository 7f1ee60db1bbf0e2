"""The auto model, with its standard deviations, as a graph."""

import numpy as np

from somrbf.auto import model, support
from somrbf.auto.components import Components
from somrbf.auto.intervals import Intervals
from somrbf.auto.model import AutoModel, Blend
from somrbf.auto.regressor import AutoRBFRegressor
from somrbf.auto.support import Support
from somrbf.auto.uncertainty import Uncertainty
from somrbf.core.overloads import Overloads
from somrbf.core.scaling import Scaling
from somrbf.evaluation.calibration import NORMAL_QUANTILE
from somrbf.export.formulas import apply
from somrbf.export.members import between, undo, warp
from somrbf.export.tensor import Tensor, hypot, stack, where


@apply.register
def _(part: AutoRBFRegressor, rows: Tensor) -> Tensor:
    return apply(part.model_, rows)


@apply.register
def _(part: AutoModel, rows: Tensor) -> Tensor:
    means = stack([_mean(each, *_members(each, rows)) for each in part.blends])
    return _shaped(part, _mixed(part.components, means)[0] if part.components else means)


def with_stds(part: AutoModel, X: Tensor) -> tuple[Tensor, Tensor]:
    found = [(each, *_members(each, X)) for each in part.blends]
    means, stds = (stack([find(*each) for each in found]) for find in (_mean, _blends_std))
    if mixture := part.components:
        means, sums, gains = _mixed(mixture, means)
        spread = (stds.square() @ (mixture.narrowing * mixture.shapes) ** 2 + mixture.rest**2).sqrt()
        stds = hypot(gains * spread, stds.take([0], 1) * (mixture.narrowing * mixture.amplified) * sums)
    return _shaped(part, means), _shaped(part, stds)


def _shaped(part: AutoModel, values: Tensor) -> Tensor:
    return values.take(0, 1) if part.flat else values


def _mixed(part: Components, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The targets, and their two factors."""
    sums, gains = values @ part.shapes + part.offsets, 1 + part.amplified * (values.take([0], 1) - 1)
    return (sums * gains).at_least(part.floors), sums, gains


def scaled_rows(X: Tensor, scaling: Scaling, overloads: Overloads | None) -> Tensor:
    if overloads:
        X = where((overloads.fences[0] > X) | (overloads.fences[1] < X), overloads.medians, X)
    return apply(scaling, X).clip(-model.FARTHEST, model.FARTHEST)


def _members(part: Blend, X: Tensor) -> tuple[Tensor, Tensor]:
    """The scaled rows, and each member's values."""
    rows = scaled_rows(X, part.scaling, part.overloads)
    return rows, stack([apply(member, rows) for member in part.members])


def _mean(part: Blend, rows: Tensor, members: Tensor) -> Tensor:
    values = (members * part.weights).sum(1)
    for added in filter(None, (part.correction, part.peaks)):
        values = values + apply(added, rows)
    return (part.units.offset + part.unit * values).at_least(part.floor)


def _blends_std(part: Blend, rows: Tensor, members: Tensor) -> Tensor:
    blended = (members * part.weights).sum(1)
    std = _std(part.intervals, rows, blended, ((members - blended.expand(1)).square() * part.weights).sum(1))
    return part.unit * (hypot(std, apply(part.peaks.envelope, rows)) if part.peaks else std)


def _std(part: Intervals, rows: Tensor, predictions: Tensor, among_members: Tensor) -> Tensor:
    own = _deviations(part.uncertainty, rows, predictions).square() if part.uncertainty else 1.0
    margins = part.usual_factor * (own + part.disagreement * among_members).sqrt()
    stds = margins.at_most(part.widest) / NORMAL_QUANTILE
    return _widened(part.support, stds, rows) if part.support else stds


def _deviations(part: Uncertainty, rows: Tensor, predictions: Tensor) -> Tensor:
    covariance, frame, sample = part.covariance, part.coordinates, part.sample.rows
    places = warp(frame, (apply(part.inputs, rows) if part.inputs else rows) @ frame.axes - frame.origin)
    covariances = between([covariance], places, sample[None]).take(0, 1)
    prior: Tensor | float = covariance.signal
    if len(covariance.trend):
        terms = places @ covariance.trend_terms(np.eye(sample.shape[1]))
        covariances, prior = (
            covariances + terms @ covariance.trend_terms(sample).T,
            terms.sum_of_squares(1) + prior,
        )
    unexplained = (prior - (covariances @ part.whitening.T).sum_of_squares(1)).at_least(0)
    scatter = np.pad(covariance.scatter, (0, sample.shape[1] - len(covariance.scatter)))
    noise = covariance.noise(0 * sample[:1]) * ((places / 2).tanh() * scatter).sum(1).exp()
    deviations = part.scale * (unexplained + noise + part.floor).sqrt()
    if not part.target:
        return deviations
    middle = apply(part.target, predictions)
    return abs(undo(part.target, middle + deviations) - undo(part.target, middle - deviations)) / 2


def _widened(part: Support, deviations: Tensor, rows: Tensor) -> Tensor:
    spans = np.ptp(part.ends, axis=0)
    beyond = abs(rows - rows.clip(*part.ends)) * np.divide(1, spans, out=0 * spans, where=spans > 0)
    variances = (deviations * (1 + support.GROWTH_PER_SPAN * beyond.max(1).at_most(1))).square()
    for column in np.flatnonzero(part.halfway_errors):
        levels, values = part.levels[column], rows.take([column], 1)
        starts, lengths = levels[:-1, 1], (levels[1:, 0] - levels[:-1, 1]).clip(1e-300)
        steps = ((values - starts) / lengths).clip(0, 1).sum(1)
        outside = abs(values - values.clip(levels[0, 0], levels[-1, 1])).sum(1) * (
            len(starts) / spans[column]
        )
        variances = (
            variances
            + (part.halfway_errors[column] * (abs((np.pi * steps).sin()) + np.pi * outside)).square()
        )
    return variances.sqrt()
