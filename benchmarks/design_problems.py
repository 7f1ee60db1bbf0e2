"""Standard functions to minimise. Where the usual box has the optimum at its centre, the box is shifted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import rosen
from scipy.stats import qmc


@dataclass(frozen=True)
class Problem:
    function: Callable
    bounds: np.ndarray
    least: float | None = None
    noise: float = 0.0
    # Of a hypervolume, where there are two objectives.
    reference: tuple[float, float] | None = None

    @property
    def budget(self):
        return 2 * len(self.bounds) + 2 + 30

    def first_runs(self, seed):
        count = len(self.bounds)
        return qmc.scale(qmc.LatinHypercube(count, rng=seed).random(2 * count + 2), *self.bounds.T)


def box(low, high, count):
    return np.array([[low, high]] * count, float)


def branin(x):
    bowl = x[1] - 5.1 / (4 * np.pi**2) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return bowl**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


def camel(x):
    a, b = x
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def goldstein_price(x):
    a, b = x
    first = 1 + (a + b + 1) ** 2 * (19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2)
    return first * (30 + (2 * a - 3 * b) ** 2 * (18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2))


def _wells(x, widths, centres):
    return -np.array([1, 1.2, 3, 3.2]) @ np.exp(-(widths * (x - np.array(centres) / 1e4) ** 2).sum(axis=1))


def hartmann3(x):
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    return _wells(x, [[3, 10, 30], [0.1, 10, 35]] * 2, centres)


def hartmann6(x):
    widths = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    return _wells(x, widths, centres)


def ackley(x):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x)))


def levy(x):
    w = 1 + (x - 1) / 4
    middle = ((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)).sum()
    return np.sin(np.pi * w[0]) ** 2 + middle + (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)


def styblinski_tang(x):
    return (x**4 - 16 * x**2 + 5 * x).sum() / 2


def griewank(x):
    return 1 + x @ x / 4000 - np.cos(x / np.sqrt(np.arange(1, len(x) + 1))).prod()


def powell(x):
    a, b, c, d = x.reshape(-1, 4).T
    return ((a + 10 * b) ** 2 + 5 * (c - d) ** 2 + (b - 2 * c) ** 4 + 10 * (a - d) ** 4).sum()


def sum_of_squares(x):
    return np.arange(1, len(x) + 1) @ x**2


def branin_currin(x):
    a, b = x
    ratio = (2300 * a**3 + 1900 * a**2 + 2092 * a + 60) / (100 * a**3 + 500 * a**2 + 4 * a + 20)
    return np.array([branin([15 * a - 5, 15 * b]), (1 - np.exp(-1 / (2 * max(b, 1e-12)))) * ratio])


def dtlz2(x):
    return (1 + ((x[1:] - 0.5) ** 2).sum()) * np.array([np.cos(x[0] * np.pi / 2), np.sin(x[0] * np.pi / 2)])


def zdt1(x):
    g = 1 + 9 * x[1:].mean()
    return np.array([x[0], g * (1 - np.sqrt(x[0] / g))])


def welded_beam(weld, length, height, width):
    load, span, young, rigidity = 6000, 14, 30e6, 12e6
    direct, half = load / (np.sqrt(2) * weld * length), (weld + height) / 2
    radius, polar = np.hypot(length / 2, half), 2 * np.sqrt(2) * weld * length * (length**2 / 12 + half**2)
    twist = load * (span + length / 2) * radius / polar
    slender = 1 - height / (2 * span) * np.sqrt(young / (4 * rigidity))
    return {
        "cost": 1.10471 * weld**2 * length + 0.04811 * height * width * (span + length),
        "shear": np.sqrt(direct**2 + direct * twist * length / radius + twist**2),
        "stress": 6 * load * span / (width * height**2),
        "sag": 4 * load * span**3 / (young * height**3 * width),
        "buckling": 4.013 * young * height * width**3 / 6 / span**2 * slender,
    }


BEAM_BOUNDS = {"weld": (0.125, 2), "length": (0.1, 10), "height": (0.1, 10), "width": (0.1, 2)}
BEAM_LIMITS = ["shear <= 13600", "stress <= 30000", "sag <= 0.25", "buckling >= 6000", "weld <= width"]
BEAM_LEAST = 1.724852

_BRANIN_BOX = np.array([[-5.0, 10], [0, 15]])
# These guided the design of the search.
TUNED_ON = {
    "branin": Problem(branin, _BRANIN_BOX, 0.39788735772973816),
    "hartmann3": Problem(hartmann3, box(0, 1, 3), -3.862779787332663),
    "noisy branin": Problem(branin, _BRANIN_BOX, 0.39788735772973816, noise=1.0),
    "rosenbrock4": Problem(rosen, box(-2, 2, 4), 0.0),
    "ackley5": Problem(ackley, box(-5, 10, 5), 0.0),
    "hartmann6": Problem(hartmann6, box(0, 1, 6), -3.322368011415515),
    "levy10": Problem(levy, box(-10, 10, 10), 0.0),
}
SET_ASIDE = {
    "camel": Problem(camel, np.array([[-3.0, 3], [-2, 2]]), -1.0316284534898774),
    "goldstein-price": Problem(goldstein_price, box(-2, 2, 2), 3.0),
    "styblinski-tang4": Problem(styblinski_tang, box(-5, 5, 4), -39.16616570377142 * 4),
    "griewank6": Problem(griewank, box(-300, 600, 6), 0.0),
    "powell8": Problem(powell, box(-4, 5, 8), 0.0),
    "squares20": Problem(sum_of_squares, box(-5, 10, 20), 0.0),
}
TWO_OBJECTIVES = {
    "branin-currin": Problem(branin_currin, box(0, 1, 2), reference=(18, 6)),
    "dtlz2": Problem(dtlz2, box(0, 1, 4), reference=(1.1, 1.1)),
    "zdt1": Problem(zdt1, box(0, 1, 4), reference=(1.1, 1.1)),
}
PROBLEMS = TUNED_ON | SET_ASIDE | TWO_OBJECTIVES
