"""Accuracy, honesty and speed on small designs of simulators, beside kriging."""

import argparse
import csv
import itertools
import runpy
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from auto_problems import Problem, auto, gaussian_process, geometric_mean, heading, show, warm_up
from more_simulators import GUIDING, SET_ASIDE
from scipy.stats import norm, qmc

from somrbf import RBFRegressor

ROWS_PER_INPUT, TEST_ROWS = (10, 20), 2000


class Scores(NamedTuple):
    """The RMSE and the interval score are over the deviation of the test targets."""

    rmse: float
    coverage: float
    interval_score: float
    stated_over_true: float
    seconds: float

    @classmethod
    def mean_of(cls, each):
        means = cls(*map(geometric_mean, np.transpose(each).clip(1e-300)))
        return means._replace(coverage=float(np.mean([one.coverage for one in each])))


class Kriging:
    """SMT's `KRG` at its defaults, on inputs scaled to the unit cube."""

    def fit(self, X, y):
        from smt.surrogate_models import KRG

        self.low, self.span, self.model = X.min(axis=0), np.ptp(X, axis=0), KRG(print_global=False)
        self.model.set_training_values((X - self.low) / self.span, y)
        self.model.train()
        return self

    def predict(self, X, return_std=False):
        X = (X - self.low) / self.span
        mean = self.model.predict_values(X)[:, 0]
        return (mean, np.sqrt(self.model.predict_variances(X)[:, 0])) if return_std else mean


def scores(model, problem):
    started = time.perf_counter()
    model.fit(problem.X, problem.y)
    seconds, y = time.perf_counter() - started, problem.y_test
    if hasattr(model, "predict_interval"):
        lower, upper = model.predict_interval(problem.X_test)
    else:
        mean, std = model.predict(problem.X_test, return_std=True)
        lower, upper = mean + np.outer(norm.ppf([0.05, 0.95]), std)
    misses, rmse = np.abs(y - y.clip(lower, upper)), problem.error(model) ** 0.5
    # Where the fit is exact, an interval that misses by rounding holds.
    coverage = np.mean(misses <= 1e-12 * np.abs(y))
    stated = getattr(model, "held_out_error_", np.nan) ** 0.5
    return Scores(
        rmse / y.std(), coverage, np.mean(upper - lower + 20 * misses) / y.std(), stated / rmse, seconds
    )


def design(simulator, rows, seed, share=1.0):
    """A Latin hypercube on the central share of each input's range, tested on the whole."""
    function, low, high = simulator
    X = 0.5 + share * (qmc.LatinHypercube(len(low), seed=seed).random(rows) - 0.5)
    X = np.vstack([X, qmc.LatinHypercube(len(low), seed=99).random(TEST_ROWS)])
    X = qmc.scale(X, low, high)
    return Problem.of(X, function(X), rows)


def _cases(simulators):
    return [(name, each, per * len(each[1])) for name, each in simulators.items() for per in ROWS_PER_INPUT]


def _mean_scores(model, simulator, rows, seeds, share=1.0):
    return Scores.mean_of([scores(model, design(simulator, rows, seed, share)) for seed in range(seeds)])


def _beside_peers(simulators, peers_of, seeds):
    heading("simulator", "rows", "best peer's RMSE", "auto's", "gain", "cover", "interval score", "stated")
    table = []
    for name, simulator, rows in _cases(simulators):
        ours, peers = _mean_scores(auto(), simulator, rows, seeds), peers_of(name, simulator, rows)
        best, narrowest = min(each.rmse for each in peers), min(each.interval_score for each in peers)
        table.append([(best / ours.rmse) ** 2, ours.coverage, narrowest / ours.interval_score, ours[3]])
        gain, coverage, sharper, stated = table[-1]
        show(name, rows, best, ours.rmse, gain, f"{coverage:.0%}", sharper, stated)
    gains, coverages, sharper, stated = np.transpose(table)
    print(
        f"\nGain {geometric_mean(gains.clip(1 / 16, 16)):.2f}, at least {gains.min():.2f}. "
        f"Coverage {coverages.mean():.1%}, at least {coverages.min():.1%}. The best peer's interval score "
        f"over ours: {geometric_mean(sharper.clip(1 / 4, 4)):.2f}, clipped to [1/4, 4]. "
        f"Stated over true RMSE: {np.median(stated):.2f} in the median."
    )


def standard(simulators, folder):
    found = defaultdict(lambda: defaultdict(list))
    with (folder / "data" / "simulator-baselines.csv").open() as file:
        for row in csv.DictReader(file):
            if not row["model"].startswith(("prototype", "somrbf")):
                measured = map(float, (row["relative_rmse"], row["coverage"], row["interval_score"], 1, 1))
                found[row["problem"], int(row["rows"])][row["model"]].append(Scores(*measured))
    _beside_peers(simulators, lambda name, _, rows: [*map(Scores.mean_of, found[name, rows].values())], 5)


def others(simulators):
    def peers(_, simulator, rows):
        models = Kriging(), gaussian_process(len(simulator[1]))
        return [_mean_scores(model, simulator, rows, 3) for model in models]

    by_rows = {name: (lambda X, f=f: f(*X.T), low, high) for name, (f, low, high) in simulators.items()}
    _beside_peers(by_rows, peers, 3)


def outside(simulators):
    found = [_mean_scores(auto(), each, rows, 3, share=0.6).coverage for _, each, rows in _cases(simulators)]
    print(f"Trained on the central 60%, intervals cover {np.mean(found):.1%}, and at least {min(found):.1%}.")


def grids(simulators):
    heading("simulator", "levels", "jitter", "RMSE over RBFRegressor's", "rounded", "cover", "stated")
    table, random = [], np.random.default_rng(0)
    for (name, simulator), levels, jitter in itertools.product(simulators.items(), (3, 4, 5, 7), (0, 0.002)):
        function, low, high = simulator
        if levels ** len(low) > 750:
            continue
        X = np.array(list(itertools.product(np.linspace(0, 1, levels), repeat=len(low))))
        X = qmc.scale((X + jitter * random.normal(size=X.shape)).clip(0, 1), low, high)
        problem = design(simulator, 1, 0)._replace(X=X, y=function(X))
        ours, plain = scores(auto(), problem), problem.fit(RBFRegressor(random_state=0))[0] ** 0.5
        rounded = scores(auto(), problem._replace(y=np.array([float(f"{y:.6g}") for y in problem.y])))
        ratio, change = (
            ours.rmse * problem.y_test.std() / plain,
            max(rounded.rmse, 1e-4) / max(ours.rmse, 1e-4),
        )
        table.append([ratio, max(change, 1 / change), ours.coverage, ours.stated_over_true])
        show(name, levels, str(jitter), ratio, change, f"{ours.coverage:.0%}", ours.stated_over_true)
    ratios, changes, coverages, stated = np.transpose(table)
    print(
        f"\nRMSE over RBFRegressor's: {geometric_mean(ratios.clip(1 / 4, 4)):.2f}, clipped to [1/4, 4]; "
        f"above 1.1 in {np.sum(ratios > 1.1)} of {len(ratios)}, at most {ratios.max():.2f}. "
        f"Rounding changes it at most {changes.max():.2f} times. Coverage {coverages.mean():.1%}. "
        f"Stated over true RMSE: {np.median(stated):.2f} in the median."
    )


def speed(simulators):
    heading("simulator", "rows", "SMT's seconds", "auto's", "ratio")
    ratios = []
    for name, simulator, rows in _cases(simulators):
        theirs, ours = (_mean_scores(model, simulator, rows, 2).seconds for model in (Kriging(), auto()))
        ratios.append(theirs / ours)
        show(name, rows, theirs, ours, ratios[-1])
    print(f"\nSMT's time over ours: {geometric_mean(ratios):.1f}, at least {min(ratios):.1f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["standard", "guiding", "set-aside", "outside", "grids", "speed"])
    parser.add_argument("folder", type=Path, help="holds simulators.py and data/simulator-baselines.csv")
    options = parser.parse_args()
    simulators = runpy.run_path(options.folder / "simulators.py")["SIMULATORS"]
    warm_up()
    if options.part == "standard":
        standard(simulators, options.folder)
    elif options.part in ("guiding", "set-aside"):
        others(GUIDING if options.part == "guiding" else SET_ASIDE)
    else:
        {"outside": outside, "grids": grids, "speed": speed}[options.part](simulators)


if __name__ == "__main__":
    main()
