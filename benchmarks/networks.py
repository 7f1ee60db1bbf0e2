"""Fitting RBF networks with fixed settings, and predicting with them."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from problems import noise
from scipy.interpolate import RBFInterpolator
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from som import one_by_one
from timing import OURS, Contender, Race

from somrbf import RBFRegressor
from somrbf.network.basis import FAMILIES

SMOOTHING, NEW_ROWS = 1e-3, 100_000
# At width 1.
SCIPY = {
    "gaussian": ("gaussian", 0.5**0.5),
    "multiquadric": ("multiquadric", 1),
    "inverse_multiquadric": ("inverse_multiquadric", 1),
    "thin_plate": ("thin_plate_spline", 1),
    "linear": ("linear", 1),
    "cubic": ("cubic", 1),
    "quintic": ("quintic", 1),
}
KERNEL_RIDGE = {
    "gaussian": {"kernel": "rbf", "gamma": 0.5},
    "l1_exponential": {"kernel": "laplacian", "gamma": 1},
    "exponential": {"kernel": Matern(nu=0.5)},
    "matern32": {"kernel": Matern(nu=1.5)},
    "matern52": {"kernel": Matern(nu=2.5)},
}


def _fits(kernel: str, X: np.ndarray) -> dict:
    y = np.sin(X).sum(axis=1)
    # The same polynomial as the peer has, so that the predictions can be compared.
    degree = None if kernel in SCIPY else -1
    network = RBFRegressor(kernel, degree=degree, width=1.0, smoothing=SMOOTHING, standardize=False)
    fits = {OURS: lambda: network.fit(X, y).predict}
    if kernel in SCIPY:
        fits["scipy"] = lambda: RBFInterpolator(
            X, y, kernel=SCIPY[kernel][0], epsilon=SCIPY[kernel][1], smoothing=SMOOTHING
        )
    if kernel in KERNEL_RIDGE:
        fits["KernelRidge"] = lambda: partial(
            _in_chunks, KernelRidge(SMOOTHING, **KERNEL_RIDGE[kernel]).fit(X, y)
        )
    return fits


def _in_chunks(model: KernelRidge, rows: np.ndarray) -> np.ndarray:
    return np.concatenate([model.predict(part) for part in np.array_split(rows, 1 + len(rows) // 200)])


def fit_races() -> Iterator[Race]:
    X = noise(5000, 6)
    for rows in (500, 2000):
        yield Race(f"RBF fit, gaussian, {rows:,} centres", _fits("gaussian", X[:rows]))
    yield Race("RBF fit, gaussian, 2,000 × 500", _fits("gaussian", noise(2000, 500) / 20))
    for kernel, target in (("gaussian", 1.2), ("matern52", 1.2), ("thin_plate", 1), ("multiquadric", 1)):
        yield Race(f"RBF fit, {kernel}, 5,000 centres", _fits(kernel, X), target)


def _predictors(kernel: str, X: np.ndarray) -> dict:
    return {name: fit() for name, fit in _fits(kernel, X).items()}


def _prediction(name: str, predictors: dict, new: np.ndarray, target: float | None = None) -> Race:
    def largest_gap(results: dict) -> str:
        peers = [each for name, each in results.items() if name != OURS]
        return f"differs by {min(np.abs(results[OURS][: len(each)] - each).max() for each in peers):.0e}"

    contenders = {}
    for contender, predict in predictors.items():
        rows = new if contender == OURS else new[: 30_000 // min(new.shape[1], 30)]
        contenders[contender] = Contender(partial(predict, rows), len(rows) / len(new))
    return Race(f"RBF prediction, {name}", contenders, target, largest_gap)


def prediction_races() -> Iterator[Race]:
    X, new = noise(5000, 6), noise(NEW_ROWS, 6, seed=1)
    for kernel in FAMILIES:
        yield _prediction(kernel, _predictors(kernel, X), new, 2 if kernel in KERNEL_RIDGE else 5)
    fitted = _predictors("gaussian", X)
    for rows in (1000, 1_000_000):
        yield _prediction(f"gaussian, {rows:,} rows", fitted, noise(rows, 6, seed=1), 2)
    yield _prediction("gaussian, float32", fitted, new.astype(np.float32), 2)
    wide = _predictors("gaussian", noise(2000, 500) / 20)
    yield _prediction("gaussian, 500 columns", wide, noise(10_000, 500, seed=1) / 20)
    singly = {name: partial(one_by_one, fitted[name], new[:2000]) for name in (OURS, "scipy")}
    yield Race("RBF prediction, 2,000 single rows", singly, 2)
