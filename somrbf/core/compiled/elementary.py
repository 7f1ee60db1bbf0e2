"""exp and log of SIMD vectors, good to a few units in the last place. The C library's take only scalars."""

import math

from somrbf.core.compiled.jit import inline
from somrbf.core.compiled.simd import (
    Vector,
    binary_exponent,
    filled,
    floor,
    keep,
    maximum,
    multiply_add,
    power_of_two,
)

# ln 2 in two parts; the first is short, so that its product with an exponent is exact.
_LN2_HIGH = 0.693359375
_LN2_LOW = -2.1219444005469058e-4
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(21, 0, -2))
# Below this, exp gives 0. Products of such small numbers would be subnormal, which slows a factorisation.
_NEGLIGIBLE_EXPONENT = -230.0
_SMALLEST_LOG_ARGUMENT = 1e-300


@inline
def _polynomial(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    value = filled(x, coefficients[0])
    for index in range(1, len(coefficients)):
        value = multiply_add(value, x, coefficients[index])
    return value


@inline
def exp_of_negative(x: Vector) -> Vector:
    """exp(x) for x ≤ 0, as 2^k exp(r) with |r| ≤ ln 2 / 2. In float32, x must be above −87."""
    bounded = maximum(x, _NEGLIGIBLE_EXPONENT)
    k = floor(multiply_add(bounded, 1 / math.log(2), 0.5))
    remainder = multiply_add(k, -_LN2_LOW, multiply_add(k, -_LN2_HIGH, bounded))
    return keep(bounded == x, _polynomial(remainder, _EXP_SERIES) * power_of_two(k))


@inline
def log(x: Vector) -> Vector:
    """ln x in float64, as k ln 2 + 2 atanh((m − 1) / (m + 1)) with m near 1. It is finite at 0."""
    bounded = maximum(x, _SMALLEST_LOG_ARGUMENT)
    k = binary_exponent(bounded * math.sqrt(2))
    mantissa = bounded * power_of_two(0.0 - k)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return multiply_add(k, math.log(2), ratio * _polynomial(ratio * ratio, _ATANH_SERIES))
