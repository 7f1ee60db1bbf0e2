"""The problems and the peers that the benchmarks of `AutoRBFRegressor` share."""

import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from somrbf import AutoRBFRegressor
from somrbf.synthetic.functions import FUNCTIONS
from somrbf.synthetic.manifolds import EXTENT, embed

warnings.simplefilter("ignore", ConvergenceWarning)


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    @classmethod
    def of(cls, X, y, rows):
        return cls(X[:rows], y[:rows], X[rows:], y[rows:])

    def error(self, model):
        return float(np.mean((model.predict(self.X_test) - self.y_test) ** 2))

    def fit(self, model):
        """The test error, then the CPU and the wall-clock seconds of the fit."""
        cpu, wall = time.process_time(), time.perf_counter()
        model.fit(self.X, self.y)
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        return self.error(model), cpu, wall


def real_table(folder, name, split=0, most=5000):
    table = pq.read_table(Path(folder) / "clean" / f"{name}.parquet")
    values = np.column_stack([column.to_numpy() for column in table.columns]).astype(float)
    order, tested = np.random.default_rng(split).permutation(len(values)), min(len(values) // 5, 2000)
    train, test = values[order[tested : tested + most]], values[order[:tested]]
    return Problem(train[:, :-1], train[:, -1], test[:, :-1], test[:, -1])


def arena_table(folder, name, split=0):
    """Split 0 is the leaderboard's first fold. Categories become a column for each label, or one for two."""
    table, columns = pq.read_table(Path(folder) / "arena" / f"{name}.parquet"), []
    *inputs, y, test = (column.to_numpy() for column in table.columns)
    for values in inputs:
        labels = np.unique(values) if values.dtype == object else ()
        columns += [values == label for label in labels[len(labels) == 2 :]] or [values]
    X = np.column_stack(columns).astype(float)
    test = np.random.default_rng(split).permutation(test) if split else test
    return Problem(X[~test], y[~test], X[test], y[test])


def on_manifold(manifold, function, rows, seed, dimension=2, columns=None, noise=0.0, tested=2000):
    """The noise is on the training targets only."""
    random = np.random.default_rng(seed)
    latent = random.uniform(-EXTENT, EXTENT, (rows + tested, dimension))
    y = FUNCTIONS[function](latent)
    y[:rows] += noise * random.normal(size=rows)
    return Problem.of(embed(manifold, latent, columns), y, rows)


def friedman(a, b, c, d, e, *_):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def borehole(well, reach, upper, upper_head, lower, lower_head, length, conductivity):
    ratio = np.log(reach / well)
    resistance = 1 + 2 * length * upper / (ratio * well**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (ratio * resistance)


def franke(x, y):
    x, y = 9 * x, 9 * y
    hills = np.exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4) + np.exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
    return (
        0.75 * hills
        + np.exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4) / 2
        - np.exp(-((x - 4) ** 2) - (y - 7) ** 2) / 5
    )


def piston(mass, area, volume, spring, pressure, ambient, filling):
    force, gas = (
        pressure * area + 19.62 * mass - spring * volume / area,
        pressure * volume * ambient / filling,
    )
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas / swept**2))


BOXES = {
    friedman: ([0] * 10, [1] * 10),
    borehole: (
        [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855],
        [0.15, 5e4, 115600, 1110, 116, 820, 1680, 12045],
    ),
    franke: ([0, 0], [1, 1]),
    piston: ([30, 0.005, 0.002, 1000, 9e4, 290, 340], [60, 0.02, 0.01, 5000, 11e4, 296, 360]),
}


def in_box(function, rows, seed, noise=0.0):
    random, (low, high) = np.random.default_rng(seed), BOXES[function]
    X = random.uniform(low, high, (rows + 2000, len(low)))
    y = function(*X.T)
    y[:rows] += noise * random.normal(size=rows)
    return Problem.of(X, y, rows)


def auto(effort=2):
    return AutoRBFRegressor(effort, random_state=0)


def warm_up():
    """Load the compiled loops, which is no part of a fit's time."""
    in_box(franke, 1600, seed=0).fit(auto())


def gaussian_process(columns):
    kernel = ConstantKernel() * Matern(np.ones(columns), nu=2.5) + WhiteKernel(0.01, (1e-10, 10))
    return make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))


def tuned_trees(rows):
    # A hundred trees of a million rows would need 14 GB.
    forest = ExtraTreesRegressor(100 if rows <= 200_000 else 30, n_jobs=-1, random_state=0)
    boosting = HistGradientBoostingRegressor(max_iter=1000, early_stopping=True, random_state=0)
    grids = {
        "boosting": (boosting, {"max_leaf_nodes": [15, 63, 255]}),
        "extra trees": (forest, {"min_samples_leaf": [1, 5]}),
    }
    split = ShuffleSplit(1, test_size=0.2, random_state=0)
    return {name: GridSearchCV(*search, cv=split) for name, search in grids.items()}


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def show(*cells):
    """One row of a Markdown table."""
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def heading(*names):
    print()
    show(*names)
    print("|---" * len(names) + "|")
