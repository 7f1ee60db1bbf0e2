"""The marginal likelihood of blocks of rows, with its gradient and its average information.

With C the inverse covariance, α = C y, and D the covariance's derivative by a parameter, the gradient is
(αᵀ D α − tr C D) / 2. The average information (Gilmour, Thompson and Cullis, 1995) is (D α)ᵀ C (D′ α) / 2.
It stands in for the Hessian, and needs only the vectors D α, here called responses.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import lapack

from somrbf.auto import cholesky, pairs
from somrbf.auto.covariance import CONSTANT, NOISE, NOISE_FLOOR, SIBLINGS, Covariance
from somrbf.core.arrays import Floats
from somrbf.core.compiled.simd import WIDTH, aligned, to_blocks
from somrbf.core.training_set import TrainingSet

# The responses as (rows, parameters), and the traces tr C D.
Derivatives: TypeAlias = tuple[Floats, Floats]


@dataclass(frozen=True)
class Likelihood:
    """At the best overall variance, which needs no search. Derivatives follow the order of `names`."""

    value: float
    gradient: Floats
    information: Floats
    errors: Floats  # Each row's leave-one-out error within its block.
    variance: float


class Block(NamedTuple):
    """Neighbouring rows, as coordinates."""

    training: TrainingSet
    moves: Floats  # The coordinates' derivatives by each axis's own parameters, as (rows, axes, parameters).
    target_slopes: Floats | None = None  # The targets' derivatives by their power.


def _solve(
    covariance: Covariance, tables: Sequence[TrainingSet]
) -> tuple[list[Floats], list[Floats], float, float]:
    """Each block's factor and weights, the best overall variance, and the log likelihood there."""
    factors = [covariance.factor(each) for each in tables]
    log_determinant = sum(2 * np.log(factor.diagonal()).sum() for factor in factors)
    solutions = [
        lapack.dpotrs(f, each.targets, lower=True)[0] for f, each in zip(factors, tables, strict=True)
    ]
    total = 1e-300 + sum(map(np.vdot, solutions, (each.targets for each in tables)))
    variance = float(total / sum(each.size for each in solutions))
    return factors, solutions, variance, -(sum(map(len, tables)) * np.log(variance) + log_determinant) / 2


def log_likelihood(covariance: Covariance, tables: Sequence[TrainingSet]) -> float:
    return _solve(covariance, tables)[-1]


def likelihood(covariance: Covariance, blocks: Sequence[Block], names: Collection[str]) -> Likelihood:
    """`names` are fields of the covariance, "coordinates" for the parameters of `moves`, and "target".

    Targets of several columns share the covariance, and the likelihood is the mean of theirs.
    """
    factors, solutions, variance, value = _solve(covariance, [block.training for block in blocks])
    misfit, errors = 1e-300, []
    fits = traces = information = np.zeros(())
    for (training, moves, target_slopes), factor, weights in zip(blocks, factors, solutions, strict=True):
        whitening, targets = cholesky.invert(factor), training.targets
        inverse = whitening.T @ whitening
        errors.append((weights.T / inverse.diagonal()).T)
        if weights.ndim > 1:
            # One mixture of the columns gives the information. The rest of the gradient is linear in the
            # weights' products, so it joins the traces, and more columns cost no more.
            each, targets = (
                weights / np.sqrt(weights.shape[1]),
                targets.sum(axis=1) / np.sqrt(weights.shape[1]),
            )
            weights = each.sum(axis=1)
            inverse += np.column_stack([weights, each]) @ np.vstack([weights, -each.T]) / variance
        derivatives = _derivatives(covariance, training, moves, weights, inverse, names)
        if target_slopes is not None:
            # It changes the misfit as a parameter with this response would.
            derivatives["target"] = -2 * target_slopes[:, None], np.zeros(1)
        responses = np.vstack([derivatives[name][0].T for name in names]).T
        fits = fits + weights @ responses
        whitened = cholesky.multiply(whitening, np.asfortranarray(responses))
        information = information + whitened.T @ whitened
        traces = traces + np.concatenate([derivatives[name][1] for name in names])
        misfit += float(weights @ targets)
    return Likelihood(
        value,
        (fits / variance - traces) / 2,
        (information - np.outer(fits / misfit, fits)) / (2 * variance),
        np.concatenate(errors),
        variance,
    )


def _derivatives(
    covariance: Covariance,
    training: TrainingSet,
    pieces: Floats,
    weights: Floats,
    inverse: Floats,
    names: Collection[str],
) -> dict[str, Derivatives]:
    """By the name of the field. Until the end, a last axis holds each row's Σⱼ Dᵢⱼ αⱼ and Σⱼ Dᵢⱼ Cᵢⱼ."""
    slopes, radial, factors, bent = _contractions(covariance, training.rows, weights, inverse, pieces)
    parts = _by_amplitude(covariance, training, weights, inverse, radial)
    terms = covariance.scatter_terms(training.rows)
    by_row = {
        "amplitudes": parts,
        "sharpness": radial[:, CONSTANT:],
        "shares": factors[:, :, 0],
        "rates": factors[:, :, 1],
        "scatter": terms[:, :, None] * parts[:, NOISE, None],
        "weighting": -np.log(training.weights)[:, None, None] * parts[:, NOISE, None],
    }
    found = {
        name: (sums[:, :, 0], sums[:, :, 1].sum(axis=0)) for name, sums in by_row.items() if name in names
    }

    variances, along_trend = np.exp(covariance.trend), training.rows[:, : len(covariance.trend)]
    tilts = weights @ along_trend
    if "trend" in names:
        floor = NOISE_FLOOR * weights[:, None], NOISE_FLOOR * inverse.trace()
        traces = np.einsum("ra,ra->a", along_trend, inverse @ along_trend)
        found["trend"] = (along_trend * tilts + floor[0]) * variances, (traces + floor[1]) * variances
    springs, centred = (
        _Springs(slopes * weights, slopes * inverse),
        training.rows - training.rows.mean(axis=0),
    )
    along = springs.loaded(centred)
    places = along @ covariance.metric
    duals = places @ covariance.metric.T
    found["scales"] = springs.stretched(along, duals)
    if "mixing" in names:
        scaled, (first, second) = along[:2] * np.exp(covariance.scales), covariance.mixed_pairs
        one = springs.stretched(scaled[..., first], places[..., second])
        other = springs.stretched(scaled[..., second], places[..., first])
        found["mixing"] = one[0] + other[0], one[1] + other[1]
    if "coordinates" in names:
        flat, (rows, warped, each) = pieces.reshape(len(training), -1), pieces.shape
        responses, traces = springs.stretched(
            (flat, springs.pulls @ flat), duals[..., :warped].repeat(each, 2)
        )
        # A warp also moves the factors of the product, and the noise.
        stepped, noisy = len(covariance.rates), len(covariance.scatter)
        rates, moves = np.exp(covariance.rates)[:, None], np.zeros((rows, warped, 2))
        moves[:, :stepped] = factors[:, :, 2] * rates * [1, 2]
        moves[:, :noisy] += ((1 - terms**2) * covariance.scatter / 2)[:, :, None] * parts[:, NOISE, None]
        responses += (pieces * moves[:, :, :1]).reshape(rows, -1)
        responses[:, : stepped * each] -= (rates * bent).reshape(rows, -1)
        traces += np.einsum("rap,ra->ap", pieces, moves[:, :, 1]).ravel()
        if tilted := min(warped, len(variances)):
            own, pulled = pieces[:, :tilted] * variances[:tilted, None], inverse @ along_trend[:, :tilted]
            both = own * tilts[:tilted, None] + along_trend[:, :tilted, None] * np.tensordot(weights, own, 1)
            responses[:, : tilted * each] += both.reshape(rows, -1)
            traces[: tilted * each] += 2 * np.einsum("rap,ra->ap", own, pulled).ravel()
        found["coordinates"] = responses, traces
    return found


def _by_amplitude(
    covariance: Covariance, training: TrainingSet, weights: Floats, inverse: Floats, radial: Floats
) -> Floats:
    variances, own = covariance.variances, np.column_stack([weights, inverse.diagonal()])
    parts = np.zeros((len(training), len(variances), 2))
    parts[:, :CONSTANT] = radial[:, :CONSTANT]
    parts[:, CONSTANT, 0], parts[:, CONSTANT, 1] = weights.sum(), inverse.sum(axis=0)
    if training.groups is not None:
        siblings = training.groups[:, None] == training.groups
        parts[:, SIBLINGS, 0], parts[:, SIBLINGS, 1] = siblings @ weights, (siblings * inverse).sum(axis=0)
    parts[:, CONSTANT:NOISE] *= variances[CONSTANT:NOISE, None]
    parts[:, :NOISE] += NOISE_FLOOR * variances[:NOISE, None] * own[:, None]
    parts[:, NOISE] = own * covariance.noise_of(training)[:, None]
    return parts


class _Springs:
    """Derivatives by a parameter that changes r² / 2 by (fᵢ − fⱼ)(gᵢ − gⱼ), as those of the metric do.

    Multiplied out, their sums over j are matrix products with G′(r) / r times αⱼ, and times Cᵢⱼ.
    """

    def __init__(self, pulls: Floats, stiffness: Floats) -> None:
        self.pulls, self.stiffness, self.total_pull = pulls, stiffness, pulls.sum(axis=1, keepdims=True)

    def loaded(self, g: Floats) -> Floats:
        """Columns g, stacked on the two products that `stretched` needs. All three are linear in g."""
        tension = self.stiffness.sum(axis=1, keepdims=True) * g - self.stiffness @ g
        return np.stack([g, self.pulls @ g, 2 * tension])

    def stretched(self, first: Floats | tuple[Floats, Floats], second: Floats) -> Derivatives:
        f, f_pulled, (g, g_pulled, tension) = first[0], first[1], second
        both = f * g
        responses = self.pulls @ both + self.total_pull * both - f * g_pulled - g * f_pulled
        return responses, np.einsum("rp,rp->p", f, tension)


def _contractions(
    covariance: Covariance, coordinates: Floats, weights: Floats, inverse: Floats, pieces: Floats
) -> tuple[Floats, ...]:
    """What `pairs.contract_derivatives` finds, with rows on the first axis."""
    points = covariance.points(coordinates)
    rows, centres, stepped = len(points), to_blocks(points), len(covariance.rates)
    padded, slopes = np.empty((2, rows, len(centres) * WIDTH))
    padded[:, :rows], padded[:, rows:] = inverse, 0
    shapes = (2 * pairs.PROFILES + 1, 2), (stepped, 3, 2), (stepped, pieces.shape[2])
    sums = [aligned((len(centres), *shape, WIDTH), np.float64) for shape in shapes]
    pairs.contract_derivatives(points, centres, covariance.form, weights, padded, pieces, slopes, *sums)
    by_row = (np.moveaxis(each, -1, 1).reshape(padded.shape[1], *each.shape[1:-1])[:rows] for each in sums)
    return slopes[:, :rows], *by_row
