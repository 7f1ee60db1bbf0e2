"""Which model is really better on a table."""

from pathlib import PurePath

from somrbf.core.errors import InputError
from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome, start_run
from somrbf.flows.steps.folds import submit_folds, submit_table, test_for
from somrbf.flows.steps.trials import TABLES, submit_map, submit_trials, tables_of
from somrbf.settings import CompareSettings
from somrbf.tasks.reporting import report_comparison
from somrbf.training.catalogue import TABLE_MODELS, any_projects, check_size, check_used, in_order

DEFAULT_MODELS = ["rbf", "som-rbf", "svm-rbf", "bsom-rbf", "rbf-full", "auto"]
# Its time grows with the cube of the rows, so above this it runs only when it is named.
MOST_ROWS_FOR_FULL = 15_000
ROWS_PER_FEWER_REPETITION = (2_000, 20_000)


@settings_flow(
    "compare", lambda each: f"compare models of {', '.join(each.target)} in {PurePath(each.table).name}"
)
def compare(settings: CompareSettings) -> Outcome:
    models = models_to_compare(settings)
    with start_run("compare", settings, TABLES) as run:
        table = submit_table(run, settings)
        rows, is_ordered = run.value(table.n_labelled), run.value(table.is_ordered)
        notes = []
        if settings.models is None and rows > MOST_ROWS_FOR_FULL:
            models.remove("rbf-full")
            notes.append(
                f"rbf-full is left out above {MOST_ROWS_FOR_FULL:,} rows; name it in --models to run it."
            )
        if "auto" in models and not settings.effort:
            notes.append("auto ran at effort 1, to save time. To run it as fit would, pass --effort 2.")
        check_size(models, rows - rows // settings.folds)
        usual = 1 + sum(rows <= limit for limit in ROWS_PER_FEWER_REPETITION)
        repetitions = 1 if is_ordered else settings.repetitions or usual
        if repetitions < (settings.repetitions or 1):
            notes.append("Rows in time order have one set of folds only, so they were not repeated.")
        cases = submit_folds(run, table.dataset, settings, settings.folds, repetitions)
        trials = submit_trials(run, cases, models, ["tuned"], settings)
        results = trials.test(run, test_for(is_ordered))
        positions = submit_map(run, cases[0], settings).positions if any_projects(models) else None
        report = run.submit(
            report_comparison,
            "report",
            table,
            notes,
            results,
            positions,
            cases[0].sample.labels,
            *trials.descents(settings),
        )
        return run.finish(report, tables_of(results))


def models_to_compare(settings: CompareSettings) -> list[str]:
    """The models' names, if the other settings suit them."""
    named = ["mean", *(settings.models or DEFAULT_MODELS)]
    models = in_order(named, TABLE_MODELS, "model for tables", plugins=True)
    if len(models) < 2:
        raise InputError("Name a model to compare with the mean.")
    check_used(models, settings)
    if settings.time and (settings.repetitions or 1) > 1:
        raise InputError("Rows in time order have one set of folds only. Leave out --repetitions.")
    return models
