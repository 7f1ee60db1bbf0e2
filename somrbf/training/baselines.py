"""What our models are measured against: constants, a plane, and other libraries' regressors."""

from collections.abc import Callable, Iterator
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


PEERS: dict[str, Callable[[], Any]] = {
    "extra-trees": Plugin("sklearn.ensemble:ExtraTreesRegressor").call,
    "boosting": Plugin("sklearn.ensemble:HistGradientBoostingRegressor").call,
}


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
class PeerRegressors:
    """A regressor for each target."""

    name: str
    scaling: Scaling
    regressors: list[Any]

    def predict(self, X: Floats) -> Floats:
        rows = self.scaling.apply(X)
        with _as_regressor(self.name):
            columns = [np.asarray(each.predict(rows), float).reshape(len(rows)) for each in self.regressors]
        if not np.isfinite(columns).all():
            raise InputError(f"{self.name} predicted NaN or infinity.")
        return np.column_stack(columns)

    def gradient(self, X: Floats) -> Floats:
        raise InputError(f"{self.name} has no gradient.")


def fit_peer(rows: Split, labels: Labels, peer: Plugin, seed: int, standardize: bool) -> Fitted:
    """Fit another library's regressor to each target."""
    train, targets = rows.train[labels.labelled], labels.train[labels.labelled]
    # It gets the scaling that our networks get, or a method that measures distances would lose unfairly.
    scaling, regressors = Scaling.of(train, standardize), []
    for target in targets.T:
        regressor, known = PEERS.get(peer.name, peer.call)(), ~np.isnan(target)
        with _as_regressor(peer.name):
            seeded = [name for name in regressor.get_params() if name.rpartition("__")[2] == "random_state"]
            regressor.set_params(**dict.fromkeys(seeded, seed)).fit(
                scaling.apply(train[known]), target[known]
            )
        regressors.append(regressor)
    return Fitted(PeerRegressors(peer.name, scaling, regressors))


@contextmanager
def _as_regressor(name: str) -> Iterator[None]:
    try:
        with single_openmp_thread():
            yield
    except Exception as error:
        raise InputError(f"{name} failed as a regressor: {type(error).__name__}: {error}") from error
