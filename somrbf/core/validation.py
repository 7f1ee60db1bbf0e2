"""Checking the arrays that an estimator is given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_random_state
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


def draw_seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def validate_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    check_unmasked("sample_weight", sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {rows} rows.")
    if weights.min() < 0 or weights.max() == 0:
        raise InputError("Sample weights must not be negative, and must not all be zero.")
    return weights


def masked_as_nan(y: Any) -> Any:
    """For an estimator that takes NaN as a missing label. scikit-learn would use the values under a mask."""
    return np.ma.filled(y.astype(np.float64), np.nan) if isinstance(y, np.ma.MaskedArray) else y


def check_unmasked(name: str, values: Any) -> None:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        row = np.argwhere(np.ma.getmaskarray(values))[0, 0]
        raise InputError(f"{name} is masked in row {row}, but every row needs a value. Leave such rows out.")


def group_codes(groups: ArrayLike | None, X: Floats) -> Integers | None:
    """A code from 0 for each row's group."""
    if groups is None:
        return None
    check_unmasked("groups", groups)
    # As objects, since a list of words would make a word of NaN.
    labels = np.asarray(groups, dtype=object)
    if labels.shape not in ((len(X),), (len(X), 1)):
        raise InputError(f"groups has shape {labels.shape}, but needs one label for each of {len(X)} rows.")
    for row, label in enumerate(labels.flat):
        if _is_missing(label):
            raise InputError(f"groups has no value in row {row}. Give the row a group, or leave it out.")
    try:
        distinct, codes = np.unique(np.ravel(groups), return_inverse=True)
    except TypeError as error:
        raise InputError(
            "groups mixes labels that cannot be compared. Use all text, or all numbers."
        ) from error
    if len(distinct) < 2:
        raise InputError("groups has one value only, so no group can be held out.")
    return codes


def _is_missing(label: Any) -> bool:
    """NaN and NaT differ from themselves, and pandas' NA answers a comparison with NA."""
    same = label == label
    return label is None or not isinstance(same, bool | np.bool_) or not same
