"""What every projection shares."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from somrbf.core.arrays import Floats
from somrbf.core.validation import is_plainly_valid
from somrbf.projection.rows import validate_rows

_SAFE_IN_ANY_PRECISION = 1e10


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer that places rows on a manifold of `n_dimensions_` dimensions."""

    n_dimensions_: int
    surface_: Any  # gives `place(rows)` and `distance(rows)`

    def transform(self, X: ArrayLike) -> Floats:
        """Give each row its position on the manifold.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, n_dimensions_)
        """
        rows = self._whole_rows(X)
        return self.surface_.place(rows)

    def distance_from_manifold(self, X: ArrayLike) -> Floats:
        """Measure how far each row lies from the fitted manifold.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
            In the units of X.
        """
        rows = self._whole_rows(X)
        return self.surface_.distance(rows)

    def _whole_rows(self, X: ArrayLike) -> Floats:
        """The rows as the surface takes them, with no gaps."""
        return self._new_rows(X)

    def _new_rows(self, X: ArrayLike, dtype: Any = float, gaps: bool = False) -> Floats:
        if is_plainly_valid(self, X, dtype, _SAFE_IN_ANY_PRECISION):
            return np.asarray(X)
        check_is_fitted(self)
        return validate_rows(X, self, reset=False, dtype=dtype, gaps=gaps)

    @property
    def _n_features_out(self) -> int:
        return self.n_dimensions_
