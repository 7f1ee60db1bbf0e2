"""Fitting a model to keep, and measuring its held-out error."""

from somrbf.core.errors import InputError
from somrbf.core.plugins import is_plugin
from somrbf.evaluation.sample import seed_of
from somrbf.flows.runtime.run import Run
from somrbf.flows.runtime.submitter import Pending
from somrbf.flows.steps.folds import submit_folds, test_for
from somrbf.flows.steps.plans import Case
from somrbf.flows.steps.trials import submit_map, submit_model, submit_trials
from somrbf.reports.reading import held_out_as
from somrbf.settings import FitSettings, MapSettings
from somrbf.tasks.packaging import package_model
from somrbf.tasks.reporting import report_fit
from somrbf.tasks.tables import take_rows
from somrbf.training.catalogue import (
    SAVED_MODELS,
    TABLE_MODELS,
    check_size,
    check_used,
    in_order,
)

# Above this, one fold holds enough rows to measure the error, and the others would only cost time.
MOST_ROWS_FOR_ALL_FOLDS = 10_000


PICTURE = MapSettings(dimensions=2, nodes=1600, init="pca", interpolate=False, max_rows=4000)


def check_fit(settings: FitSettings) -> None:
    check_model(settings.model)
    check_used([settings.model], settings)


def check_model(name: str) -> None:
    if name not in SAVED_MODELS and (name in TABLE_MODELS or is_plugin(name)):
        raise InputError(f"{name} can be compared, but not saved. Choose from: {', '.join(SAVED_MODELS)}.")
    in_order([name], SAVED_MODELS, "model")


def submit_fit(run: Run, table: Pending, settings: FitSettings) -> tuple[Pending, Pending, Pending]:
    """The model on all rows, its report, and the results of its cross-validation."""
    rows = run.value(table.n_labelled)
    check_size([settings.model], rows)
    one_fold = rows > MOST_ROWS_FOR_ALL_FOLDS and not settings.group
    cases = submit_folds(
        run, table.dataset, settings, 1, range(settings.folds - 1 if one_fold else 0, settings.folds)
    )
    sample = run.submit(take_rows, "encode all rows", table.dataset)
    whole = Case("all rows", 0, 0, seed_of(settings.seed), sample, alone=True)
    positions = submit_map(run, whole, PICTURE).positions
    models = list(dict.fromkeys(["mean", settings.model]))
    trials = submit_trials(run, cases, models, ["tuned"], settings)
    fitted = submit_model(run, settings.model, whole, settings)
    results = trials.test(run, "blocks" if one_fold else test_for(settings))
    held_out = trials.labels[-len(cases) :], trials.outcomes[-len(cases) :]
    model = run.submit(
        package_model,
        "package the model",
        settings.model,
        settings.missing,
        table.dataset,
        whole.sample.inputs,
        fitted,
        *held_out,
    )
    tested_on = held_out_as(settings.group, settings.time)
    report = run.submit(
        report_fit, "report", model, table, tested_on, results, whole.sample, positions, *held_out
    )
    return model, report, results
