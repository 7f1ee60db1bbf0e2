"""A saved model, with its held-out error."""

from pathlib import PurePath

from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome, start_run
from somrbf.flows.steps.fit import check_fit, submit_fit
from somrbf.flows.steps.folds import submit_table
from somrbf.flows.steps.trials import TABLES, tables_of
from somrbf.settings import FitSettings


@settings_flow(
    "fit", lambda each: f"fit {each.model} to {', '.join(each.target)} in {PurePath(each.table).name}"
)
def fit(settings: FitSettings) -> Outcome:
    check_fit(settings)
    with start_run("fit", settings, TABLES) as run:
        model, report, results = submit_fit(run, submit_table(run, settings), settings)
        return run.finish(report, tables_of(results), run.value(model))
