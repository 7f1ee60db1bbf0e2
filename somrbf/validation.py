"""Checking the rows that a fitted estimator is asked about."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from somrbf.arrays import Floats

_FEW_NUMBERS = 100_000


def is_plainly_valid(estimator: Any, X: Any, dtype: Any = np.float64, limit: float = np.inf) -> bool:
    """scikit-learn's checks take longer than a prediction of one row, so rows that plainly pass skip them."""
    return (
        type(X) is np.ndarray
        and X.dtype == dtype
        and X.ndim == 2
        and X.flags.c_contiguous
        and X.shape[1] == getattr(estimator, "n_features_in_", None)
        and not hasattr(estimator, "feature_names_in_")
        and 0 < X.size < _FEW_NUMBERS
        and bool(np.abs(X).max() < limit)
    )


def new_rows(estimator: Any, X: ArrayLike) -> Floats:
    """X as finite float64 rows with the columns of the fit."""
    if is_plainly_valid(estimator, X):
        return np.asarray(X)
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, reset=False)
