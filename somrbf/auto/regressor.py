"""The RBF regressor that needs no settings."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from somrbf.auto.model import AutoModel, Blend
from somrbf.auto.plan import fit_auto
from somrbf.core.arrays import Floats
from somrbf.core.errors import check_number
from somrbf.core.labelled_score import LabelledScoreMixin
from somrbf.core.plans import run_in_threads
from somrbf.core.validation import group_codes, masked_as_nan, new_rows


class AutoRBFRegressor(LabelledScoreMixin, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """RBF networks on learned distances, blended by their held-out errors.

    A large table is divided by a SOM into cells with a network each, so time and memory grow linearly.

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

    def fit(self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> Self:
        """NaN in y marks a row without that target. With `groups`, no row is validated on its siblings."""
        of_y = {"dtype": np.float64, "ensure_2d": False, "ensure_all_finite": "allow-nan"}
        y = masked_as_nan(y)
        rows, targets = validate_data(self, X, y, validate_separately=({"dtype": np.float64}, of_y))
        check_consistent_length(rows, targets)
        plan = fit_auto(rows, targets, group_codes(groups, rows), self.effort, self.random_state)
        self.model_: AutoModel = run_in_threads(plan)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return self._over_rows(Blend.predict, X)

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """The lower and the upper ends of intervals that hold this share of new rows' targets."""
        check_number("coverage", coverage, above=0, at_most=0.9999)
        ends = self._over_rows(partial(Blend.interval, coverage=coverage), X)
        return ends[:, 0], ends[:, 1]

    def gradient(self, X: ArrayLike) -> Floats:
        """∂f/∂x in the original units, as (rows, columns), or (rows, columns, targets)."""
        return self._over_rows(Blend.gradient, X)

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        effects = np.sum([blend.importances for blend in self.model_.blends], axis=0)
        return effects / (effects.sum() or 1)

    @property
    def held_out_error_(self) -> Any:
        check_is_fitted(self)
        return self.model_.by_target(lambda blend: blend.held_out_error)

    @property
    def members_(self) -> Any:
        check_is_fitted(self)
        each = [dict(zip(blend.names, blend.weights.tolist(), strict=True)) for blend in self.model_.blends]
        return each[0] if self.model_.flat else each

    def _over_rows(self, find: Callable[[Blend, Floats], Floats], X: ArrayLike) -> Floats:
        rows = new_rows(self, X)
        return self.model_.by_target(lambda blend: find(blend, rows))
