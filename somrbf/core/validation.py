"""Checking the arrays that an estimator is given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from somrbf.core.arrays import Floats, Integers
from somrbf.core.errors import InputError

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


def validate_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {rows} rows.")
    if weights.min() < 0 or weights.max() == 0:
        raise InputError("Sample weights must not be negative, and must not all be zero.")
    return weights


def group_codes(groups: ArrayLike | None, X: Floats) -> Integers | None:
    if groups is None:
        return None
    check_consistent_length(groups, X)
    labels, codes = np.unique(np.asarray(groups), return_inverse=True)
    if len(labels) < 2:
        raise InputError("groups has one value only, so no group can be held out.")
    return codes
