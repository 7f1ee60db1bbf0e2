"""The radial basis functions G(r), with the signs that make smoothing a penalty."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.compiled.elementary import exp_of_negative, log
from somrbf.core.compiled.jit import inline
from somrbf.core.compiled.simd import Vector, sqrt
from somrbf.core.errors import InputError, check_choice, check_number

GAUSSIAN, MULTIQUADRIC, INVERSE_MULTIQUADRIC, EXPONENTIAL, L1, MATERN32, MATERN52, EVEN, ODD = range(9)


class Family(NamedTuple):
    """`code` picks the branch of `profile`, whose parameter is `of_width(width)`. Splines have an order."""

    code: int
    of_width: Callable[[Floats], Floats] = np.asarray
    order: int | None = None


FAMILIES = {
    "gaussian": Family(GAUSSIAN, lambda width: 0.5 / width**2),
    "multiquadric": Family(MULTIQUADRIC, np.square),
    "inverse_multiquadric": Family(INVERSE_MULTIQUADRIC, np.square),
    "thin_plate": Family(EVEN, order=1),
    "linear": Family(ODD, order=0),
    "cubic": Family(ODD, order=1),
    "quintic": Family(ODD, order=2),
    "l1_exponential": Family(L1, lambda width: 1 / width),
    "exponential": Family(EXPONENTIAL, lambda width: 1 / width),
    "matern32": Family(MATERN32, lambda width: math.sqrt(3) / width),
    "matern52": Family(MATERN52, lambda width: math.sqrt(5) / width),
}


@inline
def profile(code: int, order: int, distance: Vector, parameter: Vector) -> Vector:
    """G at a squared distance; for the L1 exponential, at an L1 distance."""
    if code in (GAUSSIAN, L1):
        return exp_of_negative(0.0 - parameter * distance)
    if code == MULTIQUADRIC:
        return 0.0 - sqrt(distance + parameter)
    if code == INVERSE_MULTIQUADRIC:
        return 1.0 / sqrt(distance + parameter)
    if code in (EVEN, ODD):
        value = log(distance) * -0.5 if code == EVEN else 0.0 - sqrt(distance)
        for _ in range(order):
            value *= 0.0 - distance
        return value
    scaled = sqrt(distance) * parameter
    decay = exp_of_negative(0.0 - scaled)
    if code == EXPONENTIAL:
        return decay
    if code == MATERN32:
        return (scaled + 1.0) * decay
    return ((scaled * (1 / 3) + 1.0) * scaled + 1.0) * decay


@dataclass(frozen=True)
class Basis:
    kernel: str = "gaussian"
    order: int = 0

    @classmethod
    def of(cls, kernel: str, order: int | None = None) -> Self:
        check_choice("kernel", kernel, FAMILIES)
        family = FAMILIES[kernel]
        if order is None:
            return cls(kernel, family.order or 0)
        if family.order is None:
            raise InputError(f"order applies to splines only, not to the {kernel} kernel.")
        check_number("order", order, at_least=1 if family.code == EVEN else 0, whole=True)
        return cls(kernel, int(order))

    @property
    def code(self) -> int:
        return FAMILIES[self.kernel].code

    @property
    def has_width(self) -> bool:
        return FAMILIES[self.kernel].order is None

    @property
    def needed_degree(self) -> int:
        """The polynomial without which the system may be singular; −1 for none."""
        if not self.has_width:
            return self.order
        return 0 if self.code == MULTIQUADRIC else -1

    def parameters(self, widths: Floats) -> Floats:
        return FAMILIES[self.kernel].of_width(widths)

    def slopes(self, distances: Floats, values: Floats, widths: Floats) -> Floats:
        """G′(r) / r, given the squared distances and G there; for the L1 exponential, G′(r).

        Where G has a corner, at r = 0, the slope is taken as 0.
        """
        code, n, parameter = self.code, self.order, self.parameters(widths)
        if code == GAUSSIAN:
            return -2 * parameter * values
        if code == L1:
            return -parameter * values
        if code == MULTIQUADRIC:
            return 1 / values
        if code == INVERSE_MULTIQUADRIC:
            return -(values**3)
        if code in (MATERN32, MATERN52):
            scaled = parameter * np.sqrt(distances)
            return -(parameter**2) * np.exp(-scaled) * (1 if code == MATERN32 else (1 + scaled) / 3)
        inverse = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
        if code == EXPONENTIAL:
            return -parameter * values * np.sqrt(inverse)
        if code == ODD:
            return (2 * n + 1) * values * inverse
        return (2 * n * values - (-distances) ** n) * inverse
