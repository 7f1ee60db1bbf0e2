"""Other libraries' regressors, to compare ours with."""

from collections.abc import Callable
from typing import Any

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.core.plugins import Plugin
from somrbf.core.threads import single_openmp_thread


def _ridge() -> Any:
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), RidgeCV(np.logspace(-6, 6, 25)))


PEERS: dict[str, Callable[[], Any]] = {
    "ridge": _ridge,
    "extra-trees": Plugin("sklearn.ensemble:ExtraTreesRegressor").call,
    "boosting": Plugin("sklearn.ensemble:HistGradientBoostingRegressor").call,
}


def peer_predictions(peer: Plugin, seed: int, X: Floats, y: Floats, new_X: Floats) -> Floats:
    """Fit a fresh regressor to each target, and predict the new rows as (rows, targets)."""
    columns = []
    for target in y.T:
        regressor = PEERS.get(peer.name, peer.call)()
        try:
            seeded = [name for name in regressor.get_params() if name.rpartition("__")[2] == "random_state"]
            with single_openmp_thread():
                regressor.set_params(**dict.fromkeys(seeded, seed)).fit(X, target)
                columns.append(np.asarray(regressor.predict(new_X), np.float64).reshape(len(new_X)))
        except Exception as error:
            raise InputError(f"{peer.name} failed as a regressor: {type(error).__name__}: {error}") from error
    if not np.isfinite(columns).all():
        raise InputError(f"{peer.name} predicted NaN or infinity.")
    return np.column_stack(columns)
