"""How often the test on folds calls a true tie significant, and how often it finds a real difference.

Each trial draws a new table, refits several models on every fold, and tests them as `somrbf compare` does.
The models see different inputs. The target is symmetric in those, so the models are exactly equally good,
until the last one's input is given more weight.

python benchmarks/calibration.py [--trials N]
"""

import argparse
from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from somrbf import RBFRegressor, paired_test
from somrbf.core.threads import single_thread
from somrbf.evaluation.scores import LEVEL, compare_folds
from somrbf.evaluation.significance import holm
from somrbf.evaluation.splits import Structure, split_rows

LEARNERS: dict[str, Callable[[int], Any]] = {
    "rbf": lambda seed: RBFRegressor(centres="random", random_state=seed),
    "nearest neighbours": lambda seed: KNeighborsRegressor(),
    "a full tree": lambda seed: DecisionTreeRegressor(random_state=seed),
}
ROWS, FOLDS, REPETITIONS = 150, 5, 3


class Case(NamedTuple):
    learner: str
    models: int = 2
    # "plain"; "skewed", an exponential of that; or "log", tested in blocks that are not equally hard.
    table: str = "plain"
    advantages: tuple[float, float] = (0.25, 0.5)


CASES = [
    *map(Case, LEARNERS),
    Case("nearest neighbours", table="skewed", advantages=(0.5, 1)),
    Case("nearest neighbours", table="log", advantages=(0.5, 1)),
    Case("a full tree", models=5, advantages=(0.5, 1)),
    Case("a full tree", models=5, table="log", advantages=(1, 2)),
]


def fold_errors(case: Case, advantage: float, seed: int) -> np.ndarray:
    """As (models, folds)."""
    random, order = np.random.default_rng(seed), np.arange(ROWS)
    X, weights = random.uniform(-2, 2, (ROWS, case.models + 1)), [*[1] * (case.models - 1), 1 + advantage]
    y = np.sin(X[:, :-1]) @ weights + X[:, -1] ** 2 + random.normal(0, 0.5, ROWS)
    if case.table == "skewed":
        y = np.exp(y / 2)
    if case.table == "log":
        y = (y - y.mean()) * np.exp(1.5 * order / ROWS)
        blocks = np.array_split(order[int(0.4 * ROWS) :], FOLDS)
        splits = [(order[: block[0]], block) for block in blocks]
    else:
        structure, seeds = Structure(order, np.ones(ROWS, bool)), seed * REPETITIONS + np.arange(REPETITIONS)
        splits = [split_rows(structure, FOLDS, fold, int(each)) for each in seeds for fold in range(FOLDS)]

    def error(inputs: np.ndarray, train: np.ndarray, test: np.ndarray) -> float:
        model = LEARNERS[case.learner](seed).fit(inputs[train], y[train])
        return np.mean((model.predict(inputs[test]) - y[test]) ** 2)

    return np.array([[error(X[:, [at, -1]], *split) for split in splits] for at in range(case.models)])


def verdicts(case: Case, errors: np.ndarray) -> np.ndarray:
    """By each of three tests, whether each other model is called worse than the one with the lowest error."""
    folds = {"method": "corrected", "n_train": FOLDS - 1, "n_test": 1}
    options, pairs = (
        {"method": "t"} if case.table == "log" else folds,
        list(combinations(range(len(errors)), 2)),
    )
    ours = [each["p_adjusted"] for each in compare_folds(dict(enumerate(errors)), **options)]
    others = [holm([paired_test(*errors[list(pair)], **how).p for pair in pairs]) for how in (options, {})]
    return np.array([ours, *others])[:, [errors.mean(axis=1).argmin() in pair for pair in pairs]] < LEVEL


def rates(case: Case, advantage: float, trials: int) -> tuple[float, ...]:
    """The ratio of the errors, and a rate for each test.

    In a tie, that is the share of trials with any verdict, and otherwise the share of worse models found.
    """
    with single_thread():
        errors = np.array([fold_errors(case, advantage, seed) for seed in range(trials)])
    found = np.array([verdicts(case, each) for each in errors])
    is_right = errors.mean(axis=2).argmin(axis=1) == case.models - 1
    shares = found.mean(axis=2) * is_right[:, None] if advantage else found.any(axis=2)
    return errors[:, :-1].mean() / errors[:, -1].mean(), *shares.mean(axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    print("| learner | models | table | trials | ratio of MSEs | somrbf | all differences | plain t-test |")
    print("|---" * 8 + "|")
    for case in CASES:
        for advantage in (0, *case.advantages):
            ratio, *shares = rates(case, advantage, count := trials // 5 if advantage else trials)
            cells = [*map(str, case[:3]), f"{count:,}", f"{ratio:.2f}", *(f"{each:.1%}" for each in shares)]
            print(f"| {' | '.join(cells)} |", flush=True)
