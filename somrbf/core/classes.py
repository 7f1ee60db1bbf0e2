"""What the classifiers share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from somrbf.core.arrays import Floats
from somrbf.core.validation import check_unmasked


class LikeliestClassMixin(ClassifierMixin):
    classes_: np.ndarray

    def _rows_and_indicators(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        """Validate them, and set `classes_`."""
        check_unmasked("y", y)
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return rows, (codes[:, None] == np.arange(len(self.classes_))).astype(np.float64)

    def predict(self: Any, X: ArrayLike) -> np.ndarray:
        """Choose each row's likeliest class.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
