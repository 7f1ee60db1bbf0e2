"""An RBF network that classifies."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from somrbf.core.arrays import Floats
from somrbf.core.classes import LikeliestClassMixin
from somrbf.core.training_set import TrainingSet, merge_rows
from somrbf.core.validation import group_codes, new_rows, validate_weights
from somrbf.network.blueprint import Blueprint, Centres
from somrbf.network.estimator import RBFEstimator
from somrbf.network.fitting import Fit, fit_networks, own_targets
from somrbf.network.tuning import held_out_predictions

_SHARPNESS_BOUNDS = (1e-2, 1e3)


class RBFClassifier(LikeliestClassMixin, RBFEstimator):
    """A network that scores each class by regression on its indicator.

    Probabilities are a softmax of the scores, as sharp as their leave-one-out values justify.

    Parameters
    ----------
    kernel, order, degree, centres, n_centres, tolerance
        As for `RBFRegressor`.
    width, smoothing
        As for `RBFRegressor`. All classes share one of each.
    standardize, output, solver, learning_rate, steps, random_state
        As for `RBFRegressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    sharpness_ : float
        The factor on the scores inside the softmax.

    Examples
    --------
    >>> from somrbf import RBFClassifier
    >>> X, y = [[0.0], [0.1], [0.2], [1.0], [1.1], [1.2]], ["low"] * 3 + ["high"] * 3
    >>> RBFClassifier().fit(X, y).predict([[0.15], [1.05]]).tolist()
    ['low', 'high']
    """

    def blueprint(self) -> Blueprint:
        return replace(super().blueprint(), joint=True)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit a score for each class, and the softmax's sharpness.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,)
            Each row's class.
        sample_weight : array-like of shape (rows,), optional
            A row of weight 2 counts as two rows.
        groups : array-like of shape (rows,), optional
            A label for each row. Tuning then holds out a group at a time, and not a row.

        Returns
        -------
        self
        """
        rows, indicators = self._rows_and_indicators(X, y)
        plan, blueprint = self.centre_plan(), self.blueprint()
        weights = validate_weights(sample_weight, len(rows))
        training, scaling, _ = merge_rows(
            rows, indicators, plan.standardize, weights, group_codes(groups, rows)
        )
        centre_sets = plan.select(training, scaling)
        fit = fit_networks(training, scaling, centre_sets, blueprint)
        self.networks_, self.sharpness_ = fit.networks, sharpness_of(fit, training, centre_sets, blueprint)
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
        return softmax(self.sharpness_ * self.networks_.predict(rows), axis=1)


def sharpness_of(fit: Fit, training: TrainingSet, centre_sets: list[Centres], blueprint: Blueprint) -> float:
    """The factor with the least held-out log loss."""
    held_out = [
        held_out_predictions(training.only(own), centres, blueprint, fit.choices[own[0]])
        for centres, own in own_targets(centre_sets, training.targets.shape[1])
    ]
    each_shares, each_scores, (weights, *_) = zip(*held_out, strict=True)
    shares, scores = np.hstack(each_shares), np.hstack(each_scores)
    # One more row of each class keeps it finite where no row was misclassified.
    shares = (len(shares) * shares + 1) / (len(shares) + shares.shape[1])

    def loss(log_sharpness: float) -> float:
        return float(-weights @ (shares * log_softmax(np.exp(log_sharpness) * scores, axis=1)).sum(axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=np.log(_SHARPNESS_BOUNDS), options={"xatol": 1e-9}).x))
