"""Which inputs matter to a saved model, and what their scatter does."""

from pathlib import PurePath

from somrbf.design.goal import Goal
from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome, start_run
from somrbf.flows.steps.spaces import read_model
from somrbf.settings import SensitivitySettings
from somrbf.tasks.analysis import TABLES, measure_sensitivity


@settings_flow("sensitivity", lambda each: f"sensitivity of {PurePath(each.model).name}")
def sensitivity(settings: SensitivitySettings) -> Outcome:
    with start_run("sensitivity", settings, TABLES) as run:
        saved = read_model(run, settings)
        goal = Goal.parse({"constraint": settings.constraint}, saved.space.names, saved.model.targets)
        goal.check(saved.space)
        constraints = [*goal.on_outputs, *goal.on_inputs]
        answer = run.submit(measure_sensitivity, "sample", saved, constraints, settings.method, settings.seed)
        return run.finish(answer.report, {name: answer.tables[at] for at, name in enumerate(TABLES)})
