"""The RBF classifier that needs no settings."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from somrbf.auto.class_model import ClassBlend
from somrbf.auto.class_plan import fit_auto_classes
from somrbf.core.arrays import Floats
from somrbf.core.classes import LikeliestClassMixin
from somrbf.core.plans import run_in_threads
from somrbf.core.validation import group_codes, new_rows, validate_weights


class AutoRBFClassifier(LikeliestClassMixin, BaseEstimator):
    """RBF networks on distances that are learned once for all classes, with calibrated probabilities.

    A large table is divided by a SOM into cells with a network each, so time and memory grow linearly.

    Parameters
    ----------
    effort : {1, 2, 3}, default=2
        Trades time for accuracy. 1 suits cross-validation and sweeps.
    random_state : int, RandomState or None
        Seeds the samples of rows. A seed gives the same model on any number of cores.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    held_out_error_ : float
        The Brier score to expect on a new row, summed over the classes.
    members_ : dict of str to float
        The weight of each network's scores.
    model_ : ClassBlend

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-2, 2, (200, 3))
    >>> y = np.where(X[:, 0] ** 2 + X[:, 1] ** 2 < 2, "inside", "outside")
    >>> AutoRBFClassifier(random_state=0).fit(X, y).predict([[0, 0, 1], [2, 1, 1]]).tolist()
    ['inside', 'outside']
    """

    def __init__(self, effort: int = 2, random_state: Any = None) -> None:
        self.effort = effort
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the distances and the networks, and calibrate their held-out scores.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,)
            Each row's class.
        sample_weight : array-like of shape (rows,), optional
            How many rows each counts for; 0 leaves it out.
        groups : array-like of shape (rows,), optional
            Each row's subject or batch. The probabilities are then those for a new group.

        Returns
        -------
        self : AutoRBFClassifier
        """
        rows, indicators = self._rows_and_indicators(X, y)
        weights, codes = validate_weights(sample_weight, len(rows)), group_codes(groups, rows)
        self.model_: ClassBlend = run_in_threads(
            fit_auto_classes(rows, indicators, codes, self.effort, self.random_state, weights)
        )
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.
        """
        rows = new_rows(self, X)
        return self.model_.predict(rows)

    @property
    def held_out_error_(self) -> float:
        """The Brier score to expect on a new row."""
        check_is_fitted(self)
        return self.model_.held_out_error

    @property
    def members_(self) -> dict[str, float]:
        """The weight of each network's scores, by name."""
        check_is_fitted(self)
        return dict(self.model_.weights)
