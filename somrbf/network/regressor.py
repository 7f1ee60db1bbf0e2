"""One RBF network, as a scikit-learn regressor."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.core.training_set import merge_rows
from somrbf.core.validation import check_unmasked, group_codes, new_rows, validate_weights
from somrbf.network.estimator import RBFEstimator
from somrbf.network.fitting import fit_networks
from somrbf.network.network import Network


class RBFRegressor(MultiOutputMixin, RegressorMixin, RBFEstimator):
    """A radial basis function network: f(x) = Σ w G(‖x − c‖) + p(x).

    Parameters
    ----------
    kernel : str, default="gaussian"
        "gaussian", "multiquadric", "inverse_multiquadric", "thin_plate", "linear", "cubic", "quintic",
        "l1_exponential", "exponential", "matern32" or "matern52".
    order : int, optional
        n in the thin-plate spline r^(2n) ln r, or in the odd spline r^(2n+1) ("linear", "cubic" and
        "quintic" are n = 0, 1 and 2).
    degree : int, optional
        The degree of p; −1 for none. By default what the kernel needs, and at least a constant.
    centres : str or array of shape (centres, columns), default="all"
        "all" rows, "random" rows, "kmeans" clusters, pruned "svm" support vectors, or "bsom" nodes.
    n_centres : int or "auto", default=20
        How many to choose; never more than the distinct rows. "auto" finds the smallest sufficient count.
    tolerance : float, optional
        The held-out mean squared error that is sufficient. By default, within 5% of the best count's.
    width : float, "auto" or "heuristic", default="auto"
        σ or c, in standardised units if `standardize`. "heuristic" is 0.16 of the inputs' diameter, or
        follows each cluster's size. "auto" stretches those widths to the least leave-one-out error. Splines
        have none.
    smoothing : float or "auto", default="auto"
        λ in Σ (y − f)² + λ Φ[f]. 0 interpolates when every row is a centre.
    standardize : bool, default=True
        Whether to give each input column unit variance first.
    output : {"sum", "average"}, default="sum"
        "average" is the weight-averaging form Σ w G / Σ G.
    solver : {"direct", "gradient"}, default="direct"
        Solve for the weights, or approach them by gradient descent.
    learning_rate : float, optional
        For gradient descent. By default half the largest rate that converges.
    steps : int, default=1000
        For gradient descent.
    random_state : int, RandomState or None
        Seeds the choice of centres.

    Attributes
    ----------
    centres_ : ndarray of shape (centres, columns)
        In the original units. With several targets, this and the next three are lists with an entry for each.
    width_ : float, or ndarray of shape (centres,) where widths differ
    smoothing_ : float
    weights_ : ndarray of shape (centres,)
    held_out_error_ : float or ndarray of shape (targets,)
        The leave-one-out mean squared error that tuning reached, so an optimistic one. NaN without tuning.
    learning_error_, generalisation_error_ : ndarray of shape (steps,) or (steps, targets)
        After each step of gradient descent, the mean squared error on the training rows and on `X_val`.

    References
    ----------
    C. Enăchescu, "Neural Networks and the Approximation Theory", Petru Maior University.

    Examples
    --------
    >>> import numpy as np
    >>> from somrbf import RBFRegressor
    >>> X = np.linspace(0, 6, 40)[:, None]
    >>> net = RBFRegressor().fit(X, np.sin(X[:, 0]))
    >>> net.predict([[1.0]]).round(3), net.gradient([[1.0]]).round(3)
    (array([0.841]), array([[0.54]]))
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Fit each target as if it were alone; targets share the work that they can.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,) or (rows, targets)
        sample_weight : array-like of shape (rows,), optional
            A row of weight 2 counts as two rows.
        groups : array-like of shape (rows,), optional
            A label for each row. Tuning then holds out a group at a time, and not a row.
        X_val : array-like of shape (new rows, columns), optional
        y_val : array-like of shape (new rows,) or (new rows, targets), optional
            With `X_val`, it only serves to record the generalisation error of gradient descent.

        Returns
        -------
        self
        """
        rows, targets = self._validate(X, y, reset=True)
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val must be given together.")
        validation = None if X_val is None else self._validate(X_val, y_val, reset=False)
        plan, blueprint = self.centre_plan(), self.blueprint()
        weights, codes = validate_weights(sample_weight, len(rows)), group_codes(groups, rows)
        training, scaling, _ = merge_rows(rows, targets, plan.standardize, weights, codes)
        fit = fit_networks(training, scaling, plan.select(training, scaling), blueprint, validation)
        self.networks_, self.flat_ = fit.networks, targets.ndim == 1
        self.held_out_error_ = self._shaped(np.array([choice.error for choice in fit.choices]))
        if fit.curves is not None:
            self.learning_error_ = self._shaped(fit.curves[0])
            self.generalisation_error_ = self._shaped(fit.curves[1]) if validation else None
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Evaluate the network.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,) or (rows, targets)
            As `y` was in the fit.
        """
        rows = new_rows(self, X)
        return self._shaped(self.networks_.predict(rows))

    def gradient(self, X: ArrayLike) -> Floats:
        """∂f/∂x, in the original units.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, columns) or (rows, columns, targets)
        """
        rows = new_rows(self, X)
        return self._shaped(self.networks_.gradient(rows))

    @property
    def centres_(self) -> Any:
        """The centres in the original units, of shape (centres, columns); a list for several targets."""
        return self._by_target(lambda net, _: self.networks_.scaling.undo(net.layer.neurons.centres))

    @property
    def width_(self) -> Any:
        """The width, or widths of shape (centres,); NaN for a spline; a list for several targets."""

        def width(network: Network, _: int) -> Floats | float:
            neurons = network.layer.neurons
            if not neurons.basis.has_width:
                return np.nan
            return neurons.widths if np.ptp(neurons.widths) else float(neurons.widths[0])

        return self._by_target(width)

    @property
    def smoothing_(self) -> Any:
        """The λ that was used; a list for several targets."""
        return self._by_target(lambda network, _: network.smoothing)

    @property
    def weights_(self) -> Any:
        """The neurons' weights, of shape (centres,); a list for several targets."""
        return self._by_target(lambda network, column: network.weights[:, column])

    def _by_target(self, read: Callable[[Network, int], Any]) -> Any:
        check_is_fitted(self)
        values = [read(*place) for place in self.networks_.by_target()]
        return values[0] if self.flat_ else values

    def _shaped(self, values: Floats) -> Any:
        return values.take(0, axis=-1) if self.flat_ else values

    def _validate(self, X: ArrayLike, y: ArrayLike | None, reset: bool) -> tuple[Floats, Floats]:
        check_unmasked("y" if reset else "y_val", y)
        rows, targets = validate_data(
            self, X, y, reset=reset, dtype=np.float64, multi_output=True, y_numeric=True
        )
        return rows, check_array(targets, ensure_2d=False, dtype=np.float64, input_name="y")
