"""Fitting a model to keep, and measuring its held-out error."""

from somrbf.core.errors import InputError
from somrbf.core.plugins import is_plugin
from somrbf.evaluation.sample import seed_of
from somrbf.flows.runtime.run import Run
from somrbf.flows.runtime.submitter import Pending
from somrbf.flows.steps.folds import submit_folds, test_for
from somrbf.flows.steps.plans import Case
from somrbf.flows.steps.trials import submit_map, submit_model, submit_trials
from somrbf.settings import FitSettings, MapSettings
from somrbf.tasks.packaging import package_model
from somrbf.tasks.reporting import report_fit
from somrbf.tasks.tables import group_by_subject, take_rows
from somrbf.training.catalogue import (
    SAVED_MODELS,
    TABLE_MODELS,
    check_size,
    check_used,
    in_order,
)

# Above this, one fold holds enough rows to measure the error, and the others would only cost time.
MOST_ROWS_FOR_ALL_FOLDS = 10_000
# A small design's error falls so fast with its rows that a fifth fewer would overstate it.
FOLDS, FOLDS_FOR_FEW_ROWS, FEW_ROWS = 5, 10, 200

# The report's map. A SOM's loops take longer to compile than a small table takes to fit, and Isomap has none.
MOST_ROWS_FOR_ISOMAP, SMALL_PICTURE = 2000, MapSettings(projection="isomap", dimensions=2)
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
    is_ordered, is_grouped = run.value(table.is_ordered), run.value(table.is_grouped)
    few = rows <= FEW_ROWS and not (is_ordered or is_grouped)
    folds = settings.folds or (
        max(FOLDS, min(FOLDS_FOR_FEW_ROWS, run.value(table.n_units))) if few else FOLDS
    )
    one_fold = rows > MOST_ROWS_FOR_ALL_FOLDS and not is_grouped
    cases = submit_folds(run, table.dataset, settings, folds, first=folds - 1 if one_fold else 0)
    sample = run.submit(take_rows, "encode all rows", table.dataset)
    whole = Case("all rows", 0, 0, seed_of(settings.seed), sample, alone=True)
    positions = submit_map(run, whole, PICTURE if rows > MOST_ROWS_FOR_ISOMAP else SMALL_PICTURE).positions
    models = list(dict.fromkeys(["mean", settings.model]))
    trials = submit_trials(run, cases, models, ["tuned"], settings)
    fitted = submit_model(run, settings.model, whole, settings)
    results = trials.test(run, "blocks" if one_fold else test_for(is_ordered))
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
    subjects = (
        _submit_new_subjects(run, table, models, settings) if run.value(table.dataset.subject) else None
    )
    report = run.submit(
        report_fit, "report", model, table, fitted, results, subjects, whole.sample, positions, *held_out
    )
    return model, report, results


def _submit_new_subjects(run: Run, table: Pending, models: list[str], settings: FitSettings) -> Pending:
    """The results of folds that each hold out whole subjects."""
    grouped = run.submit(group_by_subject, "group by subject", table)
    cases = submit_folds(run, grouped.dataset, settings, min(FOLDS, run.value(grouped.n_units)))
    return submit_trials(run, cases, models, ["tuned"], settings).test(run, test_for(is_ordered=False))
