"""A projection learned without targets, then an RBF network on the positions."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone
from sklearn.utils import Tags, check_array, check_consistent_length

from somrbf.core.arrays import Flags, Floats
from somrbf.core.errors import InputError
from somrbf.core.labelled_score import LabelledScoreMixin
from somrbf.core.validation import masked_as_nan, new_rows, validate_weights
from somrbf.network.projected_network import TwoSteps
from somrbf.network.regressor import RBFRegressor
from somrbf.projection.projector import default_projection, fit_projection
from somrbf.projection.rows import distinct, validate_rows
from somrbf.projection.som import SOM


def default_network(positions: Floats) -> RBFRegressor:
    """A spline has no width for a few labels to get wrong. The positions' proportions carry meaning."""
    fixes_a_plane = len(distinct(positions)) > positions.shape[1] + 1
    return RBFRegressor("thin_plate" if fixes_a_plane else "linear", standardize=False)


class SOMRBFRegressor(LabelledScoreMixin, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """f(x) = g(μ(x)): every row trains the projection μ, and the labelled rows train the network g.

    It pays where the rows lie near a manifold and few of them have a target.

    Parameters
    ----------
    projection : transformer or None
        None is `SOM(init="isomap", interpolate=True)`.
    network : regressor or None
        None is `RBFRegressor("thin_plate", standardize=False)`.
    standardize : bool
        Whether to give each input column unit variance before projecting.
    fade : bool or float
        Whether predictions fall to zero further than 2σ from the manifold. A number is σ, in the units of
        `distance_from_manifold`; True fits the projection once more, to find a σ that spares 99% of new rows.
    random_state : int, RandomState or None
        Seeds each step that has no seed of its own.

    Attributes
    ----------
    projection_ : transformer
    network_ : regressor
    noise_ : float or None
        The fade's σ.

    References
    ----------
    P. Andras, "Function Approximation Using Combined Unsupervised and Supervised Learning", IEEE Trans.
    Neural Networks and Learning Systems 25(3), 2014.

    Examples
    --------
    >>> turn = np.linspace(3, 15, 600)
    >>> X = np.c_[turn * np.cos(turn), turn * np.sin(turn)]
    >>> y = np.where(np.arange(600) % 60 == 0, turn, np.nan)  # ten labels
    >>> SOMRBFRegressor(random_state=0).fit(X, y).score(X, turn) > 0.99
    True
    """

    def __init__(
        self,
        projection: Any = None,
        network: Any = None,
        *,
        standardize: bool = True,
        fade: bool | float = False,
        random_state: Any = None,
    ) -> None:
        self.projection = projection
        self.network = network
        self.standardize = standardize
        self.fade = fade
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the projection to all rows, and the network to the labelled ones.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,) or (rows, targets)
            NaN, or a mask, marks a row with no label. A row has all of its targets or none.
        sample_weight : array-like of shape (rows,), optional
            Weights act on the network. A row of weight 0 is left out of both steps.

        Returns
        -------
        self
        """
        rows = validate_rows(X, self)
        targets, labelled = _labels(y, rows)
        weights = validate_weights(sample_weight, len(rows))
        present = np.full(len(rows), True) if weights is None else weights > 0
        labelled = labelled & present
        if not labelled.any():
            raise InputError("Every labelled row has weight zero.")
        if self.network is not None and not hasattr(self.network, "predict"):
            raise InputError(f"network is {self.network!r}, but must be a regressor, such as RBFRegressor().")
        projection = default_projection() if self.projection is None else self.projection
        projection = self._seeded(projection)
        if isinstance(projection, SOM) and projection.algorithm == "auto":
            # The sampled rule's map is smooth to look at, but a network needs the rows kept apart.
            projection.set_params(algorithm="online")
        projector = fit_projection(rows[present], projection, self.standardize)
        weighted = {} if weights is None else {"sample_weight": weights[labelled]}
        positions = projector.place(rows[labelled])
        network = default_network(positions) if self.network is None else self.network
        network = self._seeded(network).fit(positions, targets[labelled], **weighted)
        self.steps_ = TwoSteps.of(
            projector, network, rows[present], projector.noise(rows[present], self.fade)
        )
        return self

    @property
    def projection_(self) -> Any:
        """The fitted projection, which takes standardised rows if `standardize`."""
        return self.steps_.projector.projection

    @property
    def network_(self) -> Any:
        """The fitted network, which takes positions."""
        return self.steps_.network

    @property
    def noise_(self) -> float | None:
        """The fade's σ, or None without a fade."""
        return self.steps_.noise

    def predict(self, X: ArrayLike) -> Floats:
        """Evaluate the network at each row's position.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,) or (rows, targets)
            As `y` was in the fit.
        """
        rows = new_rows(self, X)
        return self.steps_.predict(rows)

    def distance_from_manifold(self, X: ArrayLike) -> Floats:
        """Measure how far each row lies from the manifold.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
            In standardised units if `standardize`.
        """
        rows = new_rows(self, X)
        return self.steps_.projector.distance(rows)

    def gradient(self, X: ArrayLike) -> Floats:
        """∂f/∂x, in the original units.

        The network's part is analytic, and the projection's comes from central differences.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, columns) or (rows, columns, targets)
        """
        rows = new_rows(self, X)
        return self.steps_.gradient(rows)

    def _seeded(self, step: Any) -> Any:
        if not hasattr(step, "get_params"):
            return step
        step = clone(step)
        unseeded = step.get_params().get("random_state", 0) is None
        return step.set_params(random_state=self.random_state) if unseeded else step

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Where the rows have no manifold, projecting them loses what the target depends on.
        tags.regressor_tags.poor_score = True
        return tags


def _labels(y: ArrayLike | None, rows: Floats) -> tuple[Floats, Flags]:
    """The targets, and which rows have them."""
    if y is None:
        raise InputError("SOMRBFRegressor requires y to be passed, but the target y is None.")
    y = masked_as_nan(y)
    targets = check_array(y, ensure_2d=False, dtype=np.float64, ensure_all_finite="allow-nan", input_name="y")
    check_consistent_length(rows, targets)
    missing = np.isnan(targets).reshape(len(targets), -1)
    partial = np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))
    if len(partial):
        raise InputError(f"Row {partial[0]} has some targets but not all. Fit those targets one at a time.")
    if missing.all():
        raise InputError("Every target is NaN, so no row is labelled.")
    return targets, ~missing[:, 0]
