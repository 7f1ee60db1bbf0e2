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

SMOOTHING, NEW_ROWS, PEER_ROWS = 1e-3, 100_000, 5000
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
    fits = {
        OURS: lambda: (
            RBFRegressor(kernel, width=1.0, smoothing=SMOOTHING, standardize=False).fit(X, y).predict
        )
    }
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


def network_races() -> Iterator[Race]:
    X, new = noise(5000, 6), noise(NEW_ROWS, 6, seed=1)
    for rows in (500, 2000):
        yield Race(f"RBF fit, gaussian, {rows:,} centres", _fits("gaussian", X[:rows]), cores=(1,))
    yield Race("RBF fit, gaussian, 5,000 centres", _fits("gaussian", X), 1.2)
    yield Race("RBF fit, gaussian, 2,000 × 500", _fits("gaussian", noise(2000, 500) / 20), cores=(1,))
    for kernel in ("thin_plate", "multiquadric"):
        yield Race(f"RBF fit, {kernel}, 5,000 centres", _fits(kernel, X), 1, cores=(1,))
    for kernel in FAMILIES:
        fitted = {name: fit() for name, fit in _fits(kernel, X).items()}
        contenders = {
            name: Contender(partial(predict, new[:PEER_ROWS]), PEER_ROWS / NEW_ROWS)
            for name, predict in fitted.items()
        }
        contenders[OURS] = Contender(partial(fitted[OURS], new))
        name, target = f"RBF prediction, {kernel}", 2 if kernel in KERNEL_RIDGE else 5
        yield Race(name, contenders, target, cores=(1, 2) if kernel == "gaussian" else (1,))
        if kernel == "gaussian":
            singly = {name: partial(one_by_one, fitted[name], new[:2000]) for name in (OURS, "scipy")}
            yield Race("RBF prediction, 2,000 single rows", singly, 2, cores=(1,))
    fitted = {
        name: fit() for name, fit in _fits("gaussian", noise(2000, 500) / 20).items() if name != "scipy"
    }
    yield Race(
        "RBF prediction, gaussian, 500 columns",
        {name: partial(each, noise(10_000, 500) / 20) for name, each in fitted.items()},
        cores=(1,),
    )
