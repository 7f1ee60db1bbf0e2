"""Accuracy on generated problems: the paper's roll, awkward targets and few labels."""

import argparse

import numpy as np
from auto_problems import (
    Problem,
    auto,
    friedman,
    geometric_mean,
    heading,
    in_box,
    on_manifold,
    show,
)
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from somrbf.synthetic.functions import PAPER_FUNCTIONS

# Andras (2014), Table I: the error of predicting zero, less the best network's gain over that.
PUBLISHED = dict(zip(PAPER_FUNCTIONS, [2342, 706, 7.09, 8.22, 7.66, 2.23, 3.89, 7.19, 77.6], strict=False))
SEEDS = range(20, 25)


def roll():
    heading("function", "best published MSE", "auto", "ratio")
    ratios = []
    for name, published in PUBLISHED.items():
        error = np.mean([on_manifold("double_swiss_roll", name, 1000, seed).fit(auto())[0] for seed in SEEDS])
        ratios.append(published / error)
        show(f"`{name}`", str(published), error, ratios[-1])
    show("geometric mean", "", "", geometric_mean(ratios))


def _awkward_problems(seed):
    random = np.random.default_rng(seed)

    def drawn(rows, columns, target, noise=1.0):
        X = random.normal(size=(rows + 2000, columns))
        return Problem.of(X, target(X) + noise * random.normal(size=len(X)), rows)

    def plane(X):
        return X @ np.linspace(-1, 1, X.shape[1])

    def curved(X):
        return 2 * np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] + np.abs(X[:, 4])

    spoilt = in_box(friedman, 300, seed, noise=1.0)
    spoilt.y[:5] += 200 * random.choice([-1, 1], 5)
    skewed, wild = drawn(300, 5, lambda X: plane(X) / 2, noise=0.7), drawn(300, 5, plane, noise=0)
    wild.y[:] += random.standard_t(2, 300)
    return {
        "pure noise, 300 × 10": drawn(300, 10, lambda X: 0),
        "pure noise, 60 × 200": drawn(60, 200, lambda X: 0),
        "pure noise, 20 × 5": drawn(20, 5, lambda X: 0),
        "linear, 300 × 10": drawn(300, 10, plane),
        "linear, 100 × 50": drawn(100, 50, plane),
        "linear, 20 × 5": drawn(20, 5, plane),
        "curved, 20 × 5": drawn(20, 5, curved),
        "90% irrelevant columns, 300 × 50": drawn(300, 50, curved, noise=0.5),
        "five gross outliers, 300 × 10": spoilt,
        "log-normal target, 300 × 5": skewed._replace(y=np.exp(skewed.y), y_test=np.exp(skewed.y_test)),
        "linear with Student's t₂ noise, 300 × 5": wild,
    }


def awkward():
    ridge, ratios = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-4, 5, 19))), {}
    for seed in range(10):
        for name, problem in _awkward_problems(seed).items():
            safe = min(problem.fit(peer)[0] for peer in (ridge, DummyRegressor()))
            ratios.setdefault(name, []).append(problem.fit(auto())[0] / safe)
    heading("problem", "MSE over the better of ridge and the mean", "worst of ten seeds")
    for name, each in ratios.items():
        show(name, geometric_mean(each), max(each))


def unlabelled():
    heading("seed", "MSE from 40 rows", "with 3,960 unlabelled rows more")
    for seed in range(3):
        X, y, X_test, y_test = on_manifold("long_roll", "roll_wave", 4000, seed, columns=20)
        X = X + np.random.default_rng(seed).normal(0, 0.05, X.shape)
        y[40:] = np.nan
        show(seed, *(Problem(X[:rows], y[:rows], X_test, y_test).fit(auto())[0] for rows in (40, 4000)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (roll, awkward, unlabelled)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
