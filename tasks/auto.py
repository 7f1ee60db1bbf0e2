"""The auto model: each of its stages as a task, and a whole fit as one."""

from sklearn.base import clone

from somrbf.auto.plan import STAGES, Run
from somrbf.auto.regressor import AutoRBFRegressor
from somrbf.evaluation.sample import HeldOut, Labels, Split
from somrbf.tasks.caching import stage
from somrbf.training.auto_predictor import AutoPredictor

AUTO_TASKS = {function: stage(f"auto-{function.__name__.replace('_', '-')}")(function) for function in STAGES}


def fitted_auto(rows: Split, labels: Labels, auto: AutoRBFRegressor, run: Run | None) -> AutoPredictor:
    return AutoPredictor(clone(auto).fit_with(run, rows.train, labels.train, labels.groups).model_)


def _held_out(predictor: AutoPredictor, rows: Split) -> HeldOut:
    return HeldOut(
        predictor.predict(rows.test), spreads=predictor.spreads(rows.test) / predictor.usual_spreads
    )


@stage("fitting")
def fit_auto_and_predict(rows: Split, labels: Labels, auto: AutoRBFRegressor) -> HeldOut:
    """Fit the auto model, and predict the test rows."""
    return _held_out(fitted_auto(rows, labels, auto, None), rows)


@stage("fitting")
def predict_held_out(predictor: AutoPredictor, rows: Split) -> HeldOut:
    """Predict the test rows."""
    return _held_out(predictor, rows)
