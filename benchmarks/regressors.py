"""The estimators that choose their own settings, beside peers that do so too."""

from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from typing import Any

import numpy as np
from auto_problems import Problem, auto, friedman, gaussian_process, in_box, on_manifold
from sklearn.kernel_ridge import KernelRidge
from sklearn.manifold import Isomap
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from som import one_by_one
from timing import OURS, Race
from xrfm import xRFM

from somrbf import RBFClassifier, RBFRegressor, SOMRBFRegressor

WIDTHS = np.logspace(-2.5, -0.5, 3)


class XRFM:
    """xRFM at its defaults, on standardised data. It needs validation rows, and gets a fifth."""

    def fit(self, X, y):
        self.inputs, self.mean, self.unit, cut = StandardScaler().fit(X), y.mean(), y.std(), len(X) * 4 // 5
        X, y = self.inputs.transform(X).astype("f4"), ((y - self.mean) / self.unit).astype("f4")[:, None]
        self.model = xRFM(verbose=False)
        self.model.fit(X[:cut], y[:cut], X[cut:], y[cut:])
        return self

    def predict(self, X):
        return self.mean + self.unit * np.ravel(self.model.predict(self.inputs.transform(X).astype("f4")))


class IsomapThenRidge:
    """Every row trains the embedding, and the labelled ones a kernel ridge."""

    def fit(self, X, y):
        self.embedding, known = Isomap(n_neighbors=10).fit(X), ~np.isnan(y)
        self.ridge = _searched_ridge().fit(self.embedding.embedding_[known], y[known])
        return self

    def predict(self, X):
        return self.ridge.predict(self.embedding.transform(X))


def _searched(model: Any, grid: dict) -> Any:
    """A small search: nine settings on three folds."""
    return make_pipeline(StandardScaler(), GridSearchCV(model, {"gamma": WIDTHS, **grid}, cv=3))


def _searched_ridge() -> Any:
    return _searched(KernelRidge(kernel="rbf"), {"alpha": [1e-4, 1e-2, 1]})


def _noisy(rows: int) -> Problem:
    problem = in_box(friedman, rows, seed=0, noise=1.0)
    return problem._replace(X=problem.X[:, :8], X_test=problem.X_test[:, :8])


def _race(
    name: str, problem: Problem, models: dict, target: float | None = None, measure: str = "MSE"
) -> Race:
    def errors(fitted: dict) -> str:
        return f"{measure} " + " and ".join(f"{problem.error(each):.2g}" for each in fitted.values())

    contenders = {name: partial(model.fit, problem.X, problem.y) for name, model in models.items()}
    return Race(name, contenders, target, errors)


def _prediction_races(rows: int, models: dict) -> Iterator[Race]:
    problem, name = _noisy(rows), f"auto of {rows:,} rows"
    new = np.tile(problem.X_test, (10, 1))
    with redirect_stdout(StringIO()):
        predictors = {name: model.fit(problem.X, problem.y).predict for name, model in models.items()}
    at_once = {name: partial(each, new) for name, each in predictors.items()}
    yield Race(f"{name}, 20,000 predictions", at_once, 5 if "xRFM" in models else None)
    singly = {name: partial(one_by_one, each, new[:500]) for name, each in predictors.items()}
    yield Race(f"{name}, 500 single rows", singly)
    intervals = {OURS: partial(models[OURS].predict_interval, new)}
    if process := models.get("Gaussian process"):
        intervals["Gaussian process"] = partial(process.predict, new, return_std=True)
    yield Race(f"{name}, 20,000 intervals", intervals)


def regressor_races() -> Iterator[Race]:
    for rows, target in ((200, None), (1000, 10)):
        models = {OURS: auto(), "Gaussian process": gaussian_process(8)}
        yield _race(f"auto, {rows:,} × 8", _noisy(rows), models, target)
    yield _race("auto, 5,000 × 8", _noisy(5000), {OURS: auto(), "xRFM": XRFM()}, 2)
    for rows, peer in ((200, "Gaussian process"), (5000, "xRFM")):
        yield from _prediction_races(
            rows, {OURS: auto(), peer: XRFM() if peer == "xRFM" else gaussian_process(8)}
        )
    for effort in (1, 3):
        yield _race(f"auto, 5,000 × 8, effort {effort}", _noisy(5000), {OURS: auto(effort)})
    for rows in (200, 500, 1000, 2000, 5000):
        problem, target = _noisy(rows), 2 if 500 <= rows <= 2000 else None
        models = {OURS: RBFRegressor(), "KernelRidge": _searched_ridge()}
        yield _race(f"Tuned network, {rows:,} × 8", problem, models, target)
        middle = np.median(problem.y)
        classes = problem._replace(y=1 * (problem.y > middle), y_test=1 * (problem.y_test > middle))
        models = {OURS: RBFClassifier(), "SVC": _searched(SVC(), {"C": [1, 10, 100]})}
        yield _race(f"Classifier, {rows:,} × 8", classes, models, target, measure="error rate")
    for rows in (1000, 2000, 4000):
        problem = on_manifold("long_roll", "roll_wave", rows, seed=0, columns=20)
        problem.y[40:] = np.nan
        models = {OURS: SOMRBFRegressor(random_state=0), "Isomap, KernelRidge": IsomapThenRidge()}
        yield _race(f"SOM and network, 40 labels in {rows:,} × 20", problem, models)
