"""The auto model in the catalogue."""

import numpy as np

from somrbf.auto.class_model import ClassBlend
from somrbf.auto.class_plan import fit_auto_classes
from somrbf.auto.effort import FEW_ROWS
from somrbf.auto.model import AutoModel
from somrbf.auto.plan import fit_auto
from somrbf.core.plans import Call, Plan, Wait, run_in_threads
from somrbf.core.predictor import MANY_TARGETS
from somrbf.evaluation.sample import Labels, Split
from somrbf.training.model_kind import Fitted, ModelKind, Problem


class Auto(ModelKind):
    def plan(self, problem: Problem) -> Plan[Call]:
        sample, effort = problem.sample, problem.settings.effort or 1
        arguments = sample.inputs, sample.labels, effort, problem.seed
        at_once = Call("fitting", "learn {models}", fit_at_once, arguments)
        if not problem.alone:
            return at_once
        rows, labels = yield Wait([sample.inputs, sample.labels])
        # Hundreds of tiny tasks would take longer than the fit.
        if (labels.classes or len(labels.names) >= MANY_TARGETS) and len(rows.train) <= FEW_ROWS:
            return at_once
        # Each stage is then a task, so that a long fit runs in parallel and resumes.
        model = yield from _plan(rows, labels, effort, problem.seed)
        return Call("fitting", "assemble {models}", as_fitted, (sample.inputs, model))


def _plan(rows: Split, labels: Labels, effort: int, seed: int) -> Plan[AutoModel | ClassBlend]:
    fit = fit_auto_classes if labels.classes else fit_auto
    return fit(rows.train, labels.train, labels.groups, effort, seed)


def fit_at_once(rows: Split, labels: Labels, effort: int, seed: int) -> Fitted:
    """Run all the stages of the auto model in one task."""
    return as_fitted(rows, run_in_threads(_plan(rows, labels, effort, seed)))


def as_fitted(rows: Split, model: AutoModel | ClassBlend) -> Fitted:
    """Hand on a model that was fitted in stages."""
    if isinstance(model, ClassBlend):
        return Fitted(model)
    far_rows = () if model.components else tuple(blend.far_rows(rows.train) for blend in model.blends)
    usual_stds = np.where(model.usual_stds, model.usual_stds, 1.0)
    return Fitted(model, calibrations=model.calibrations, usual_stds=usual_stds, far_rows=far_rows)
