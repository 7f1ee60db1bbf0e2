"""How often the test on folds calls a true tie significant, and how often it finds a real difference.

Each trial draws a new table, refits two models on every fold, and tests them as `somrbf compare` does. The
models see different inputs. The target is symmetric in those, so the two are exactly equally good, until one
input is given more weight.

python benchmarks/calibration.py [--trials N]
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from somrbf import RBFRegressor, paired_test
from somrbf.core.threads import single_thread
from somrbf.evaluation.splits import Structure, split_rows

MODELS: dict[str, Callable[[int], Any]] = {
    "rbf": lambda seed: RBFRegressor(centres="random", random_state=seed),
    "nearest neighbours": lambda seed: KNeighborsRegressor(),
    "a full tree": lambda seed: DecisionTreeRegressor(random_state=seed),
}
ROWS, FOLDS, REPETITIONS = 150, 5, 3


def fold_errors(model: Callable[[int], Any], advantage: float, seed: int) -> np.ndarray:
    """As (models, folds)."""
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (ROWS, 3))
    y = np.sin(X[:, 0]) + (1 + advantage) * np.sin(X[:, 1]) + X[:, 2] ** 2 + random.normal(0, 0.5, ROWS)
    structure = Structure(np.arange(ROWS), np.ones(ROWS, bool))
    splits = [
        split_rows(structure, FOLDS, fold, seed * REPETITIONS + at)
        for at in range(REPETITIONS)
        for fold in range(FOLDS)
    ]
    return np.array(
        [
            [
                np.mean((model(seed).fit(inputs[train], y[train]).predict(inputs[test]) - y[test]) ** 2)
                for train, test in splits
            ]
            for inputs in (X[:, [0, 2]], X[:, [1, 2]])
        ]
    )


def rates(model: Callable[[int], Any], advantage: float, trials: int) -> tuple[float, float, float]:
    """The ratio of the two models' errors, and the share of trials with p < 0.05, corrected and not."""
    with single_thread():
        errors = np.array([fold_errors(model, advantage, seed) for seed in range(trials)])
    corrected = [paired_test(*pair, "corrected", n_train=FOLDS - 1, n_test=1).p < 0.05 for pair in errors]
    plain = [paired_test(*pair).p < 0.05 for pair in errors]
    return errors[:, 0].mean() / errors[:, 1].mean(), float(np.mean(corrected)), float(np.mean(plain))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    print("| model | trials | ratio of MSEs | corrected test | plain t-test |\n|---|---|---|---|---|")
    for name, model in MODELS.items():
        for advantage, count in ((0, trials), (0.25, trials // 5), (0.5, trials // 5)):
            ratio, corrected, plain = rates(model, advantage, count)
            print(f"| {name} | {count:,} | {ratio:.2f} | {corrected:.1%} | {plain:.1%} |", flush=True)
