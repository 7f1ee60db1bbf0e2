"""The RBF regressor that needs no settings."""

from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from somrbf.auto.model import AutoModel
from somrbf.auto.plan import fit_auto
from somrbf.core.arrays import Floats
from somrbf.core.labelled_score import LabelledScoreMixin
from somrbf.core.plans import run_in_threads
from somrbf.core.validation import group_codes, masked_as_nan, new_rows, validate_weights
from somrbf.evaluation.calibration import check_coverage, interval


class AutoRBFRegressor(LabelledScoreMixin, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """RBF networks on learned distances, blended by their held-out errors.

    A large table is divided by a SOM into cells with a network each, so time and memory grow linearly.
    Many related targets, such as the points of a curve, are fitted through their leading components.

    Parameters
    ----------
    effort : {1, 2, 3}, default=2
        Trades time for accuracy. 1 suits cross-validation and sweeps.
    random_state : int, RandomState or None
        Seeds the samples of rows. A seed gives the same model on any number of cores.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (columns,)
        How much the prediction changes when a column is shuffled, in mean square, as shares of 1.
    held_out_error_ : float or ndarray of shape (targets,)
        The mean squared error to expect on a new row, or with `groups` on a new group.
    members_ : dict of str to float, or a list of them for several targets
        The weight of each member of the blend.
    model_ : AutoModel

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-2, 2, (200, 3))
    >>> auto = AutoRBFRegressor(random_state=0).fit(X, np.sin(X[:, 0]) * X[:, 1])
    >>> auto.predict([[1.0, 1.0, 0.0]]).round(2), auto.gradient([[1.0, 1.0, 0.0]])[0, :2].round(2)
    (array([0.84]), array([0.54, 0.84]))
    >>> auto.feature_importances_.round(2)[2].item()
    0.0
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
        """Fit each target on the rows that have it.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,) or (rows, targets)
            NaN, or a mask, marks a row without that target.
        sample_weight : array-like of shape (rows,), optional
            How many rows each counts for; 0 leaves it out. A heavier row is taken to have less noise, as
            far as the residuals bear that out.
        groups : array-like of shape (rows,), optional
            Each row's subject or batch. The error and the intervals are then those of a new group.

        Returns
        -------
        self : AutoRBFRegressor
        """
        of_y = {"dtype": np.float64, "ensure_2d": False, "ensure_all_finite": "allow-nan"}
        y = masked_as_nan(y)
        rows, targets = validate_data(self, X, y, validate_separately=({"dtype": np.float64}, of_y))
        check_consistent_length(rows, targets)
        weights, codes = validate_weights(sample_weight, len(rows)), group_codes(groups, rows)
        self.model_: AutoModel = run_in_threads(
            fit_auto(rows, targets, codes, self.effort, self.random_state, weights)
        )
        return self

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Floats: ...

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Floats, Floats]: ...

    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Predict the targets.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        return_std : bool, default=False
            Whether to give the standard deviation of the function too, without a new measurement's noise.

        Returns
        -------
        mean : ndarray of shape (rows,) or (rows, targets)
        std : ndarray of the same shape
            Only with `return_std`.
        """
        rows = new_rows(self, X)
        return self.model_.predict_with_std(rows, noisy=False) if return_std else self.model_.predict(rows)

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Intervals that hold a given share of new rows' targets, with their noise.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        coverage : float, default=0.9
            The share, above 0 and up to 0.9999.

        Returns
        -------
        lower, upper : ndarray of shape (rows,) or (rows, targets)
        """
        check_coverage(coverage)
        rows = new_rows(self, X)
        model = self.model_
        factors = np.array([each.factor(coverage) for each in model.calibrations])
        means, stds = model.predict_with_std(rows)
        return interval(means, factors * stds, model.floors)

    def gradient(self, X: ArrayLike) -> Floats:
        """The prediction's slope along each column, in the original units.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        slopes : ndarray of shape (rows, columns) or (rows, columns, targets)
        """
        rows = new_rows(self, X)
        return self.model_.gradient(rows)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the change in the prediction when it is shuffled, as (columns,)."""
        check_is_fitted(self)
        effects = self.model_.importances
        return effects / (effects.sum() or 1)

    @property
    def held_out_error_(self) -> Any:
        """The mean squared error to expect on a new row: a float, or (targets,)."""
        check_is_fitted(self)
        return self.model_.held_out_error

    @property
    def members_(self) -> Any:
        """The weight of each member of the blend, by name; a list of such for several targets."""
        check_is_fitted(self)
        each = [dict(zip(blend.names, blend.weights.tolist(), strict=True)) for blend in self.model_.leaders]
        return each[0] if self.model_.flat else each
