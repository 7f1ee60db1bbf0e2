"""The score of a regressor that takes NaN in `y` for a row without a label."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_consistent_length

from somrbf.core.errors import InputError
from somrbf.core.validation import masked_as_nan, validate_weights


class LabelledScoreMixin:
    def score(self: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score the predictions of the labelled rows.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,) or (rows, targets)
            NaN, or a mask, marks a row with no label.
        sample_weight : array-like of shape (rows,), optional

        Returns
        -------
        float
            R², averaged over the targets.
        """
        from sklearn.metrics import r2_score

        targets = check_array(
            masked_as_nan(y), ensure_2d=False, ensure_all_finite="allow-nan", input_name="y"
        )
        check_consistent_length(predictions := self.predict(X), targets)
        weights, scores = validate_weights(sample_weight, len(targets)), []
        columns = (each.reshape(len(each), -1).T for each in (targets, predictions))
        for actual, predicted in zip(*columns, strict=True):
            if not (known := ~np.isnan(actual)).any():
                raise InputError("Every target is NaN, so no row is labelled.")
            own_weights = None if weights is None else weights[known]
            scores.append(r2_score(actual[known], predicted[known], sample_weight=own_weights))
        return float(np.mean(scores))
