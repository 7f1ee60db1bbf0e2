"""Single networks in the catalogue: project, select centres, fit."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from somrbf.core.errors import InputError
from somrbf.core.plans import Call, Plan
from somrbf.core.predictor import SideBySide
from somrbf.core.training_set import Merged, merge_rows
from somrbf.evaluation.sample import Labels, Split
from somrbf.network.basis import Basis
from somrbf.network.blueprint import Blueprint, Centres
from somrbf.network.classifier import sharpness_of
from somrbf.network.estimator import CentrePlan
from somrbf.network.fitting import fit_networks
from somrbf.network.interpolation import require_kernel_memory
from somrbf.network.projected_network import TwoSteps
from somrbf.network.regressor import RBFRegressor
from somrbf.network.softmax import Softmax
from somrbf.settings import MapSettings, ModelSettings
from somrbf.training.model_kind import Fitted, ModelKind, Problem
from somrbf.training.projections import Projected, projection_call

_COUNT_SETTINGS = {"n_centres", "tolerance"}
_SHARED_SETTINGS = {"kernel", "order", "degree", "width", "smoothing", "output", "solver", "steps"}


@dataclass(frozen=True)
class SingleNetwork(ModelKind):
    """A network on some view of the rows. Without `centres`, the setting of that name decides."""

    space: Literal["inputs", "positions", "latent"]
    centres: str | None = None
    kernel: str = "gaussian"

    @property
    def fits_tables(self) -> bool:
        return self.space != "latent"

    @property
    def projects(self) -> bool:
        return self.space == "positions"

    @property
    def heeded(self) -> set[str]:
        names = {*_SHARED_SETTINGS, "descent_rate", "standardize"}
        if self.projects:
            names |= {*MapSettings.model_fields, "fade"}
        if self.centres != "all":
            names |= _COUNT_SETTINGS
        return names if self.centres else names | {"centres"}

    def check_size(self, rows: int) -> None:
        if self.centres == "all":
            require_kernel_memory(rows, "Use the auto model, whose memory grows only with the rows.")

    def plan(self, problem: Problem) -> Plan[Call]:
        sample, settings = problem.sample, problem.settings
        network = self._estimator(problem.protocol, settings, problem.seed)
        # Without a projection it still lets this round pass, to share the next with those that have one.
        maps = yield [projection_call(sample.inputs, settings, problem.seed)] if self.projects else []
        rows = maps[0].positions if self.projects else getattr(sample, self.space)
        plan = network.centre_plan()
        selection = Call("centres", "select centres of {models}", select_centres, (rows, sample.labels, plan))
        [centres] = yield [selection]
        arguments = rows, sample.labels, centres, plan.standardize, network.blueprint()
        if not self.projects:
            return Call("fitting", "fit {models}", fit_network, arguments)
        return Call("fitting", "fit {models}", fit_on_map, (sample.inputs, maps[0], settings.fade, arguments))

    def _estimator(self, protocol: str, settings: ModelSettings, seed: int) -> RBFRegressor:
        """Under `paper` a network has fixed widths, no smoothing, and only the polynomial that it needs."""
        network = RBFRegressor(
            self.kernel,
            centres=self.centres or settings.centres,
            standardize=self.space == "inputs" and settings.standardizes,
            learning_rate=settings.descent_rate,
            random_state=seed,
        )
        if protocol == "paper":
            degree = Basis.of(settings.kernel or self.kernel, settings.order).needed_degree
            # The paper has no network on all rows, and at its width that one cannot interpolate exactly.
            smoothing = "auto" if self.centres == "all" else 0.0
            network.set_params(width="heuristic", smoothing=smoothing, degree=degree)
        chosen = {name: getattr(settings, name) for name in _SHARED_SETTINGS | _COUNT_SETTINGS}
        return network.set_params(**{name: value for name, value in chosen.items() if value is not None})


def _labelled_rows(rows: Split, labels: Labels, targets: list[int], standardize: bool) -> Merged:
    known = ~np.isnan(labels.train[:, targets[0]])
    groups = None if labels.groups is None else labels.groups[known]
    return merge_rows(rows.train[known], labels.train[known][:, targets], standardize, groups=groups)


def select_centres(rows: Split, labels: Labels, plan: CentrePlan) -> list[list[Centres]]:
    """Place the neurons, for each set of targets that share their rows."""
    merged = (_labelled_rows(rows, labels, targets, plan.standardize) for targets in labels.sharing_rows())
    return [plan.select(training, scaling) for training, scaling, _ in merged]


def fit_network(
    rows: Split, labels: Labels, centres: list[list[Centres]], standardize: bool, blueprint: Blueprint
) -> Fitted:
    """Tune and solve a network for each target."""
    fits, tuned, sets = [], [], labels.sharing_rows()
    blueprint = replace(blueprint, joint=bool(labels.classes))
    for targets, own in zip(sets, centres, strict=True):
        training, scaling, _ = _labelled_rows(rows, labels, targets, standardize)
        # Gradient descent records its error on the test rows, and learns nothing from them.
        tested = ~np.isnan(labels.test[:, targets]).any(axis=1)
        test = rows.test[tested], labels.test[tested][:, targets]
        fits.append(fit_networks(training, scaling, own, blueprint, test))
        for network, _ in fits[-1].networks.by_target():
            neurons = network.layer.neurons
            width = neurons.widths.mean() if neurons.basis.has_width else np.nan
            tuned.append([len(neurons), width, network.smoothing])
    if count := len(labels.classes):
        sharpness = sharpness_of(fits[0], training, centres[0], blueprint)
        return Fitted(
            Softmax((fits[0].networks,), sharpness * np.eye(count), np.zeros(count)), np.array(tuned)
        )
    if len(fits) == 1:
        return Fitted(fits[0].networks, np.array(tuned), fits[0].curves)
    order = np.argsort(np.concatenate(sets)).tolist()
    curves = [fit.curves for fit in fits if fit.curves is not None]
    joined = SideBySide([fit.networks for fit in fits], order)
    return Fitted(joined, np.array(tuned)[order], np.dstack(curves)[..., order] if curves else None)


def fit_on_map(rows: Split, projected: Projected, fade: float | None, arguments: tuple[Any, ...]) -> Fitted:
    """Fit a network to the rows' positions, and join it to their map. `arguments` are `fit_network`'s."""
    if fade is not None and arguments[1].classes:
        raise InputError("--fade takes predictions to zero, which probabilities cannot all be. Leave it out.")
    fitted = fit_network(*arguments)
    return replace(fitted, predictor=TwoSteps.of(projected.projector, fitted.predictor, rows.train, fade))
