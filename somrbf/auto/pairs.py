"""Compiled loops over pairs of points, 64 centres at a time.

A point is its place z in the learned metric, then t, exp(t) and exp(−t) for each column of the product.
Two points at distance r = ‖z − z′‖ have the covariance

    w₀ exponential(p₀ r) + w₁ Matérn(p₁ r) + w₂ Gaussian(p₂ r) + w₃ Π (1 − a + a exp(−|t − t′|)) + w₄.

In a smooth product, exp(−(t − t′)² / 2) takes the place of exp(−|t − t′|). `form` is (w, p, a, smooth).
"""

from typing import TypeAlias

from somrbf.core.arrays import Floats
from somrbf.core.compiled.elementary import exp_of_negative
from somrbf.core.compiled.jit import compiled_loop, inline
from somrbf.core.compiled.simd import (
    WIDTH,
    Vector,
    filled,
    keep,
    load,
    maximum,
    minimum,
    multiply_add,
    sqrt,
    store,
    total,
)

Form: TypeAlias = tuple[Floats, Floats, Floats, bool]
PROFILES = 3
# Nearer than this, two points count as one, where the exponential's corner has slope 0.
_SAME_PLACE = 1e-18


@inline
def _squared_distance(x: Floats, centres: Floats, form: Form) -> Vector:
    squared = filled(x, 0)
    for axis in range(len(x) - 3 * len(form[2])):
        gap = load(centres[axis]) - x[axis]
        squared = multiply_add(gap, gap, squared)
    return squared


@inline
def _profile(which: int, distance: Vector, form: Form) -> tuple[Vector, Vector]:
    """w G, and its derivative by ln r."""
    scaled = distance * form[1][which]
    if which == 2:
        value = exp_of_negative(scaled * scaled * -0.5) * form[0][which]
        return value, value * (0.0 - scaled * scaled)
    decay = exp_of_negative(0.0 - scaled) * form[0][which]
    if which == 0:
        return decay, decay * (0.0 - scaled)
    third = scaled * scaled * (1 / 3)
    return (third + scaled + 1.0) * decay, third * (-1.0 - scaled) * decay


@inline
def _slope(stretch: Vector, squared: Vector) -> Vector:
    """G′(r) / r, from the derivative by ln r."""
    return keep(filled(squared, _SAME_PLACE) <= squared, stretch / maximum(squared, _SAME_PLACE))


@inline
def _factor(x: Floats, centres: Floats, form: Form, column: int) -> tuple[Vector, Vector, Vector]:
    """One factor of the product, its term in a, and t′ − t."""
    shares = form[2]
    up, down = len(x) - 2 * len(shares) + column, len(x) - len(shares) + column
    gap = load(centres[up - len(shares)]) - x[up - len(shares)]
    if form[3]:
        near = exp_of_negative(gap * gap * -0.5) * shares[column]
    else:
        near = minimum(load(centres[up]) * x[down], load(centres[down]) * x[up]) * shares[column]
    return near + (1 - shares[column]), near, gap


@inline
def _product(x: Floats, centres: Floats, form: Form) -> Vector:
    product = filled(x, form[0][PROFILES])
    for column in range(len(form[2])):
        product *= _factor(x, centres, form, column)[0]
    return product


@inline
def _by_place(size: Vector, gap: Vector, form: Form) -> Vector:
    """The size, times the derivative by t of the logarithm of a factor's term in a."""
    if form[3]:
        return size * gap
    zero = filled(gap, 0)
    return keep(zero <= gap, size) - keep(zero <= zero - gap, size)


@inline
def _covariance(x: Floats, centres: Floats, form: Form) -> Vector:
    value = _product(x, centres, form) + form[0][PROFILES + 1]
    if not form[0][0] + form[0][1] + form[0][2]:
        return value
    distance = sqrt(_squared_distance(x, centres, form))
    for which in range(PROFILES):
        if form[0][which] > 0:
            value += _profile(which, distance, form)[0]
    return value


@compiled_loop
def fill(points: Floats, centres: Floats, form: Form, upper: bool, scratch: Floats, matrix: Floats) -> None:
    """The covariances as (points, centres). With `upper`, those below the diagonal are left alone."""
    for row in range(len(points)):
        for block in range(row // WIDTH if upper else 0, len(centres)):
            values, rest = _covariance(points[row], centres[block], form), matrix[row, block * WIDTH :]
            first = max(0, row - block * WIDTH) if upper else 0
            if first == 0 and len(rest) >= WIDTH:
                store(rest, values)
            else:
                store(scratch, values)
                for lane in range(first, min(WIDTH, len(rest))):
                    rest[lane] = scratch[lane]


@compiled_loop
def add_sums(
    points: Floats, centres: Floats, form: Form, weights: Floats, scratch: Floats, sums: Floats
) -> None:
    """The weighted sums as (points, outputs)."""
    for row in range(len(points)):
        for block in range(len(centres)):
            store(scratch[block], _covariance(points[row], centres[block], form))
        for output in range(sums.shape[1]):
            lanes = filled(scratch, 0)
            for block in range(len(centres)):
                lanes += load(scratch[block]) * load(weights[block, output])
            sums[row, output] += total(lanes)


@compiled_loop
def add_gradients(points: Floats, centres: Floats, form: Form, weights: Floats, gradients: Floats) -> None:
    """The derivatives of the weighted sum by z, then by t."""
    axes = gradients.shape[1] - len(form[2])
    for row in range(len(points)):
        x = points[row]
        for block in range(len(centres)):
            squared, weight = _squared_distance(x, centres[block], form), load(weights[block, 0])
            distance, stretch = sqrt(squared), filled(x, 0)
            for which in range(PROFILES):
                stretch += _profile(which, distance, form)[1]
            pull = _slope(stretch, squared) * weight
            for axis in range(axes):
                gradients[row, axis] += total(pull * (x[axis] - load(centres[block, axis])))
            product = _product(x, centres[block], form) * weight
            for column in range(len(form[2])):
                factor, near, gap = _factor(x, centres[block], form, column)
                gradients[row, axes + column] += total(_by_place(product * near / factor, gap, form))


@inline
def _contract(sums: Floats, change: Vector, weight: float, inverse: Vector) -> None:
    store(sums[0], multiply_add(change, weight, load(sums[0])))
    store(sums[1], multiply_add(change, inverse, load(sums[1])))


@compiled_loop
def contract_derivatives(
    points: Floats,
    centres: Floats,
    form: Form,
    weights: Floats,
    inverse: Floats,
    pieces: Floats,
    slopes: Floats,
    radial: Floats,
    factors: Floats,
    bent: Floats,
) -> None:
    """For derivatives D of the points' covariance matrix, add up Σⱼ Dᵢⱼ weightsⱼ and Σⱼ Dᵢⱼ inverseᵢⱼ.

    Row i is a block and a lane. `radial` gets those by ln w and ln p, and `factors` those by each column's
    logit a, log scale of t, and tᵢ. `bent` gets Σⱼ (∂/∂tᵢ) weightsⱼ piecesⱼ, and `slopes` G′(r) / r.
    """
    shares = form[2]
    for block in range(len(centres)):
        for row in range(len(points)):
            x, weight, against = points[row], weights[row], load(inverse[row, block * WIDTH :])
            squared = _squared_distance(x, centres[block], form)
            distance, stretch = sqrt(squared), filled(x, 0)
            for which in range(PROFILES):
                if form[0][which] == 0:
                    continue
                value, change = _profile(which, distance, form)
                _contract(radial[block, which], value, weight, against)
                _contract(radial[block, PROFILES + 1 + which], change, weight, against)
                stretch += change
            store(slopes[row, block * WIDTH :], _slope(stretch, squared))
            product = _product(x, centres[block], form)
            _contract(radial[block, PROFILES], product, weight, against)
            for column in range(len(shares)):
                factor, near, gap = _factor(x, centres[block], form, column)
                others, sums = product / factor, factors[block, column]
                _contract(sums[0], others * (near - shares[column]) * (1 - shares[column]), weight, against)
                pull = _by_place(0.0 - others * near, gap, form)
                _contract(sums[1], pull * gap, weight, against)
                _contract(sums[2], pull, weight, against)
                for piece in range(pieces.shape[2]):
                    at = bent[block, column, piece]
                    store(at, multiply_add(pull, weight * pieces[row, column, piece], load(at)))
