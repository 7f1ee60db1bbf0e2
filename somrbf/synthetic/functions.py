"""Target functions of a point ψ in [−10, 10]^d on a manifold.

The paper's ten use the first two coordinates; on a curve, its one coordinate stands for both.
"""

from collections.abc import Callable

import numpy as np

from somrbf.core.arrays import Floats

Function = Callable[[Floats], Floats]


def _of_two(formula: Callable[[Floats, Floats], Floats]) -> Function:
    return lambda latent: formula(latent[:, 0], latent[:, min(1, latent.shape[1] - 1)])


def roll_angle(a: Floats) -> Floats:
    """The angle along the long roll: three turns, from 1.5π."""
    return np.pi * (4.5 + 0.3 * a)


def roll_height(b: Floats) -> Floats:
    return 1.05 * (b + 10)


PAPER_FUNCTIONS: dict[str, Function] = {
    "squared_modulus": _of_two(lambda a, b: a**2 + b**2),
    "polynomial": _of_two(lambda a, b: (4 * a**4 + 3 * a**3 * b + 2 * a * b**2) / 500),
    "exp_square_sum": _of_two(lambda a, b: np.exp(a**2 / 50) + np.exp(b**2 / 50)),
    "exp_sinusoid": _of_two(lambda a, b: np.exp(a**2 / 50) * np.sin(b) + np.exp(b**2 / 50) * np.cos(a)),
    "poly_sinusoid": _of_two(lambda a, b: (a**2 * np.sin(a) + b**3 * np.cos(2 * b)) / 100),
    "inverse_exp_square_sum": _of_two(lambda a, b: 10 / (np.exp(a**2 / 25) + np.exp(b**2 / 25))),
    "sigmoidal": _of_two(lambda a, b: 10 / (1 + np.exp(-(a + b) / 5))),
    "gaussian": _of_two(lambda a, b: 10 * np.exp(-(a**2 + b**2) / 100)),
    "linear": _of_two(lambda a, b: a + 2 * b),
    "constant": _of_two(lambda a, b: np.ones_like(a)),
}
FUNCTIONS: dict[str, Function] = {
    **PAPER_FUNCTIONS,
    "roll_wave": _of_two(lambda a, b: np.sin(roll_angle(a) ** 2 / 80) + np.cos(roll_height(b) / 6)),
    "ripple": lambda latent: np.sin(latent / 4 + np.arange(latent.shape[1])).sum(axis=1),
}
