"""The best designs on a saved model."""

from pathlib import PurePath

from somrbf.core.errors import InputError
from somrbf.design.goal import Goal
from somrbf.design.optimum import Optimiser
from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome, start_run
from somrbf.flows.steps.spaces import naming, read_model
from somrbf.settings import OptimizeSettings
from somrbf.tables.writing import table_bytes
from somrbf.tasks.analysis import find_designs

FILE = "designs.csv"
_DESIGNS, _DESIGNS_ON_A_FRONT = 5, 20


@settings_flow("optimize", lambda each: f"optimize {PurePath(each.model).name}")
def optimize(settings: OptimizeSettings) -> Outcome:
    with start_run("optimize", settings, (FILE,)) as run:
        saved = read_model(run, settings)
        goal = Goal.parse(settings.wishes(), saved.space.names, saved.model.targets)
        goal.check(saved.space)
        if not goal.objectives:
            raise InputError("Give an objective with --minimize, --maximize or --hit.")
        count = settings.designs or (_DESIGNS if len(goal.objectives) == 1 else _DESIGNS_ON_A_FRONT)
        optimiser = Optimiser(saved, goal, settings.anywhere, settings.confidence)
        answer = run.submit(find_designs, "search", optimiser, count, settings.seed)
        outcome = run.finish(answer.report, files={FILE: table_bytes(run.value(answer.tables[0]), FILE)})
        return naming(outcome, "Designs", run.folder / FILE)
