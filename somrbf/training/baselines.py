"""What our models are measured against: constants, a plane, and other libraries' regressors."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from somrbf.auto.linear import LinearModel
from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.core.plans import Call, Plan
from somrbf.core.plugins import Plugin, is_plugin
from somrbf.core.predictor import Constant
from somrbf.core.scaling import Scaling
from somrbf.core.threads import single_openmp_thread
from somrbf.evaluation.sample import Labels, Split
from somrbf.network.softmax import Softmax
from somrbf.training.model_kind import Fitted, ModelKind, Problem


class Mean(ModelKind):
    def plan(self, problem: Problem) -> Plan[Call]:
        yield []
        arguments = problem.sample.inputs, problem.sample.labels, isinstance(self, Zero)
        return Call("baseline", "predict {models}", fit_constant, arguments)


class Zero(Mean):
    can_be_saved = False


def fit_constant(rows: Split, labels: Labels, zero: bool) -> Fitted:
    """Predict zero, or the training rows' mean."""
    return Fitted(Constant(np.zeros_like(labels.means) if zero else labels.means))


class Ridge(ModelKind):
    def plan(self, problem: Problem) -> Plan[Call]:
        yield []
        return Call("baseline", "train {models}", fit_ridge, (problem.sample.inputs, problem.sample.labels))


def fit_ridge(rows: Split, labels: Labels) -> Fitted:
    """Fit a plane to each target, with the smoothing that leaving out rows favours."""
    from sklearn.linear_model import RidgeCV

    if labels.classes:
        return _fit_logistic(rows.train[labels.labelled], labels.train[labels.labelled])
    slopes, intercepts = np.empty((rows.train.shape[1], len(labels.names))), np.empty(len(labels.names))
    for targets in labels.sharing_rows():
        known = ~np.isnan(labels.train[:, targets[0]])
        scaling, y = Scaling.of(rows.train[known], standardize=True), labels.train[known][:, targets]
        ridge = RidgeCV(np.logspace(-6, 6, 25), alpha_per_target=True).fit(
            scaling.apply(rows.train[known]), y
        )
        slopes[:, targets] = (ridge.coef_.reshape(len(targets), -1) * scaling.factor).T
        intercepts[targets] = ridge.intercept_ - scaling.offset @ slopes[:, targets]
    return Fitted(LinearModel(slopes, intercepts))


def _fit_logistic(X: Floats, indicators: Floats) -> Fitted:
    """The plane of classes. One that has no rows gets no chance."""
    from sklearn.linear_model import LogisticRegression

    slopes, intercepts = (
        np.zeros((X.shape[1], indicators.shape[1])),
        np.where(indicators.any(axis=0), 0, -100.0),
    )
    if indicators.any(axis=0).sum() > 1:
        scaling = Scaling.of(X, standardize=True)
        logistic = LogisticRegression(max_iter=1000).fit(scaling.apply(X), indicators.argmax(axis=1))
        # Of two classes, only the second has a score.
        own = logistic.classes_[-len(logistic.coef_) :]
        slopes[:, own] = (logistic.coef_ * scaling.factor).T
        intercepts[own] = logistic.intercept_ - scaling.offset @ slopes[:, own]
    return Fitted(Softmax((LinearModel(slopes, 0.0),), np.eye(len(intercepts)), intercepts))


# Without "Regressor" or "Classifier".
PEERS = {"extra-trees": "sklearn.ensemble:ExtraTrees", "boosting": "sklearn.ensemble:HistGradientBoosting"}


@dataclass(frozen=True)
class Peer(ModelKind):
    """One of `PEERS`, or a user's `module:Class`."""

    name: str
    can_be_saved = False

    @property
    def heeded(self) -> set[str]:
        return {"standardize"} if is_plugin(self.name) else set()

    def plan(self, problem: Problem) -> Plan[Call]:
        yield []
        sample, peer = problem.sample, Plugin.of(self.name)
        arguments = sample.inputs, sample.labels, peer, problem.seed, problem.settings.standardizes
        return Call("baseline", "train {models}", fit_peer, arguments)


@dataclass(frozen=True)
class FittedPeers:
    """A regressor for each target, or one classifier."""

    name: str
    scaling: Scaling
    estimators: list[Any]
    classes: int

    def predict(self, X: Floats) -> Floats:
        rows = self.scaling.apply(X)
        with _as_peer(self.name, self.classes):
            if self.classes:
                [classifier] = self.estimators
                values = classifier.predict_proba(rows) @ np.eye(self.classes)[classifier.classes_]
            else:
                columns = (
                    np.asarray(each.predict(rows), float).reshape(len(rows)) for each in self.estimators
                )
                values = np.column_stack(list(columns))
        if not np.isfinite(values).all():
            raise InputError(f"{self.name} predicted NaN or infinity.")
        return values

    def gradient(self, X: Floats) -> Floats:
        raise InputError(f"{self.name} has no gradient.")


def fit_peer(rows: Split, labels: Labels, peer: Plugin, seed: int, standardize: bool) -> Fitted:
    """Fit another library's regressor to each target, or its classifier to the classes."""
    train, targets, classes = rows.train[labels.labelled], labels.train[labels.labelled], len(labels.classes)
    # It gets the scaling that our networks get, or a method that measures distances would lose unfairly.
    scaling, estimators = Scaling.of(train, standardize), []
    if peer.name in PEERS:
        peer = Plugin(PEERS[peer.name] + ("Classifier" if classes else "Regressor"))
    for target in [targets.argmax(axis=1)] if classes else targets.T:
        estimator, known = peer.call(), ~np.isnan(target)
        with _as_peer(peer.name, classes):
            seeded = [name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"]
            estimator.set_params(**dict.fromkeys(seeded, seed)).fit(
                scaling.apply(train[known]), target[known]
            )
        estimators.append(estimator)
    return Fitted(FittedPeers(peer.name, scaling, estimators, classes))


@contextmanager
def _as_peer(name: str, classes: int) -> Iterator[None]:
    try:
        with single_openmp_thread():
            yield
    except Exception as error:
        role = "a classifier with probabilities" if classes else "a regressor"
        raise InputError(f"{name} failed as {role}: {type(error).__name__}: {error}") from error
