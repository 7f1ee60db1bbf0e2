"""Checking the rows that a fitted estimator is asked about."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from somrbf.arrays import Floats


def new_rows(estimator: Any, X: ArrayLike) -> Floats:
    """X as finite float64 rows with the columns of the fit."""
    # scikit-learn's checks take longer than a prediction of one row, so rows that plainly pass skip them.
    if (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.ndim == 2
        and X.shape[1] == getattr(estimator, "n_features_in_", None)
        and not hasattr(estimator, "feature_names_in_")
        and X.size
        and np.isfinite(X).all()
    ):
        return X
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, reset=False)
