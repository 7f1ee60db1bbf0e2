"""The paper's experiment."""

from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome, start_run
from somrbf.flows.steps.study import described, has_map, submit_study
from somrbf.flows.steps.trials import TABLES, submit_map, tables_of
from somrbf.settings import StudySettings
from somrbf.tasks.reporting import report_study


@settings_flow("study", lambda each: f"{each.preset} study, {each.repetitions} repetitions, seed {each.seed}")
def study(settings: StudySettings) -> Outcome:
    settings = settings.resolved()
    with start_run("study", settings, TABLES) as run:
        cases, trials = submit_study(run, settings)
        results = trials.test(run, "t", is_study=True)
        first = cases[0]
        positions = submit_map(run, first, settings).positions if has_map(settings) else None
        report = run.submit(
            report_study,
            "report",
            described(settings),
            results.scores,
            results.comparisons,
            positions,
            first.sample.labels,
            *trials.descents(settings),
        )
        return run.finish(report, tables_of(results))
