"""Test simulators beyond the twelve standard ones, from their published formulas or from textbook physics.

Each maps a name to (function of the columns, lower bounds, upper bounds). `GUIDING` guided the design of the
auto model. `SET_ASIDE` were run only once it was fixed.
"""

from itertools import pairwise

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt


def robot_arm(*columns):
    angles, lengths = np.cumsum(columns[:4], axis=0), np.array(columns[4:])
    return np.hypot((lengths * cos(angles)).sum(axis=0), (lengths * sin(angles)).sum(axis=0))


def franke(x, y):
    x, y = 9 * x, 9 * y
    hills = exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4) + exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
    return (
        0.75 * hills + exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4) / 2 - exp(-((x - 4) ** 2) - (y - 7) ** 2) / 5
    )


def currin(a, b):
    ratio = (2300 * a**3 + 1900 * a**2 + 2092 * a + 60) / (100 * a**3 + 500 * a**2 + 4 * a + 20)
    return (1 - exp(-0.5 / b)) * ratio


def park(a, b, c, d):
    return a / 2 * (sqrt(1 + (b + c * c) * d / a**2) - 1) + (a + 3 * d) * exp(1 + sin(c))


def camel(a, b):
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def sobol_g(*columns):
    return np.prod([(abs(4 * x - 2) + j) / (1 + j) for j, x in enumerate(columns)], axis=0)


def cantilever(width, depth, modulus, across, down):
    return 4e6 / (modulus * width * depth) * np.hypot(down / depth**2, across / width**2)


def rosenbrock(*x):
    return sum(100 * (b - a * a) ** 2 + (a - 1) ** 2 for a, b in pairwise(x))


def reactor(temperature, time, energy, feed):
    first, second = exp(energy * (1 / 350 - 1 / temperature)), 0.2 * exp(9000 * (1 / 350 - 1 / temperature))
    return feed * first * time * exp(-second * time) / (1 + first * time)


def oscillator(mass, first, second, limit, force, duration):
    frequency = sqrt((first + second) / mass)
    return 3 * limit - abs(2 * force / (mass * frequency**2) * sin(frequency * duration / 2))


def ackley(*x):
    return -20 * exp(-0.2 * sqrt(np.mean(np.square(x), axis=0))) - exp(
        np.mean(cos(2 * pi * np.array(x)), axis=0)
    )


def ridge_wave(*x):
    along = np.linspace(1, -0.6, len(x)) @ np.array(x)
    return sin(2 * along) + 0.3 * along


def dette(a, b, c):
    return 4 * (a - 2 + 8 * b - 8 * b * b) ** 2 + (3 - 4 * b) ** 2 + 16 * sqrt(c + 1) * (2 * c - 1) ** 2


def forrester(x):
    return (6 * x - 2) ** 2 * sin(12 * x - 4)


def welded_shear(h, length, t):
    primary, arm = 6000 / (sqrt(2) * h * length), sqrt((length**2 + (h + t) ** 2) / 4)
    secondary = 6000 * (14 + length / 2) * arm / (sqrt(2) * h * length * (length**2 / 12 + (h + t) ** 2 / 4))
    return sqrt(primary**2 + secondary**2 + length * primary * secondary / arm)


def goldstein_price(a, b):
    first = 1 + (a + b + 1) ** 2 * (19 - 14 * a + 3 * a * a - 14 * b + 6 * a * b + 3 * b * b)
    return first * (30 + (2 * a - 3 * b) ** 2 * (18 - 32 * a + 12 * a * a + 48 * b - 36 * a * b + 27 * b * b))


def short_column(strength, moment, force):
    return 1 - 4 * moment / (1125 * strength) - (force / (75 * strength)) ** 2


def spill(mass, diffusion, place, delay):
    def plume(distance, time):
        return mass / sqrt(4 * pi * diffusion * time) * exp(-(distance**2) / (4 * diffusion * time))

    return plume(1.5, 40) + plume(1.5 - place, 40 - delay)


def heat_exchanger(area, transfer, hot, cold, difference):
    least, ratio = np.minimum(hot, cold), np.minimum(hot, cold) / np.maximum(hot, cold)
    decay = exp(-area * transfer / least * (1 - ratio))
    return (1 - decay) / (1 - ratio * decay) * least * difference


def pipe_loss(flow, diameter, roughness, viscosity, length):
    speed = 4 * flow / (pi * diameter**2)
    root = -1.8 * np.log10((roughness / diameter / 3.7) ** 1.11 + 6.9 * viscosity / (speed * diameter))
    return length / diameter * speed**2 / 19.62 / root**2


def damped_response(damping, frequency, time):
    return exp(-damping * frequency * time) * cos(frequency * sqrt(1 - damping**2) * time)


def gramacy_lee(a, b, c, d, *_):
    return exp(sin((0.9 * (a + 0.48)) ** 10)) + b * c + d


def lim(a, b):
    return ((30 + 5 * a * sin(5 * a)) * (4 + exp(-5 * b)) - 100) / 6


def corner_peak(*x):
    return (1 + np.linspace(0.3, 1, len(x)) @ np.array(x)) ** -(len(x) + 1)


def styblinski_tang(*x):
    return sum(each**4 - 16 * each**2 + 5 * each for each in x) / 2


def flood(flow, friction, down, up, dyke, bank, length, width):
    return down + (flow / (width * friction * sqrt((up - down) / length))) ** 0.6 - dyke - bank


def lift(angle, mach, aspect):
    slope = 2 * pi * aspect / (2 + sqrt(4 + aspect**2 * (1 - mach**2)))
    return slope * np.radians(angle) * (1 - 0.5 / (1 + exp(14 - angle + 6 * mach)))


def rocket(exhaust, fuel, dry, payload, burn):
    return exhaust * log(1 + fuel / (dry + payload)) - 9.81 * burn


GUIDING = {
    "robot_arm": (robot_arm, [0] * 8, [2 * pi] * 4 + [1] * 4),
    "franke": (franke, [0, 0], [1, 1]),
    "currin": (currin, [0, 0], [1, 1]),
    "park": (park, [0] * 4, [1] * 4),
    "camel": (camel, [-2, -1], [2, 1]),
    "sobol_g": (sobol_g, [0] * 5, [1] * 5),
    "cantilever": (cantilever, [1, 1, 2.5e7, 300, 800], [4, 4, 3.3e7, 700, 1200]),
    "rosenbrock": (rosenbrock, [-2] * 4, [2] * 4),
    "reactor": (reactor, [320, 0.2, 4000, 0.5], [380, 5, 7000, 2]),
    "oscillator": (oscillator, [0.8, 0.7, 0.07, 0.35, 0.4, 0.4], [1.2, 1.3, 0.13, 0.65, 1.6, 1.6]),
    "ackley": (ackley, [-3] * 3, [3] * 3),
    "ridge_wave": (ridge_wave, [-1] * 6, [1] * 6),
    "dette": (dette, [0] * 3, [1] * 3),
    "forrester": (forrester, [0], [1]),
}
SET_ASIDE = {
    "welded_shear": (welded_shear, [0.125, 0.1, 0.1], [2, 10, 10]),
    "goldstein_price": (goldstein_price, [-2, -2], [2, 2]),
    "short_column": (short_column, [3.5, 800, 200], [6.5, 3200, 800]),
    "spill": (spill, [7, 0.02, 0.01, 30.01], [13, 0.12, 3, 30.3]),
    "heat_exchanger": (heat_exchanger, [1, 200, 500, 800, 20], [10, 900, 4000, 5000, 80]),
    "pipe_loss": (pipe_loss, [0.005, 0.05, 1e-6, 3e-7, 10], [0.1, 0.3, 1e-3, 1.5e-6, 500]),
    "damped_response": (damped_response, [0.05, 2, 0.5], [0.4, 5, 2]),
    "gramacy_lee": (gramacy_lee, [0] * 6, [1] * 6),
    "lim": (lim, [0, 0], [1, 1]),
    "corner_peak": (corner_peak, [0] * 5, [1] * 5),
    "styblinski_tang": (styblinski_tang, [-5] * 4, [5] * 4),
    "flood": (flood, [500, 15, 49, 54, 7, 55, 4990, 295], [3000, 45, 51, 56, 9, 56, 5010, 305]),
    "lift": (lift, [-4, 0.1, 5], [18, 0.7, 12]),
    "rocket": (rocket, [2500, 5e3, 800, 100, 60], [4400, 4e4, 3000, 2000, 200]),
}
