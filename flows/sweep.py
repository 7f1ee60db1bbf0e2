"""The study along one or more settings."""

from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome, start_run
from somrbf.flows.runtime.submitter import Pending, Submitter
from somrbf.flows.steps.plans import Case
from somrbf.flows.steps.study import described, has_map, submit_study
from somrbf.flows.steps.trials import TABLES, submit_map
from somrbf.settings import StudySettings, SweepSettings
from somrbf.tasks.quality import measure_map, tabulate_quality
from somrbf.tasks.reporting import report_sweep
from somrbf.tasks.significance import join_points


@settings_flow("sweep", lambda each: f"sweep of {' and '.join(each.vary)}")
def sweep(settings: SweepSettings) -> Outcome:
    grid = settings.points()
    points = [point for point, _ in grid]
    studies = [study for _, study in grid]
    settings = settings.resolved()
    with start_run("sweep", settings, (*TABLES, "quality")) as run:
        submitted = [submit_study(run, study) for study in studies]
        results = [trials.test(run, "t", is_study=True) for _, trials in submitted]
        by_point = {name: [each[name] for each in results] for name in TABLES}
        if has_map(settings):
            by_point["quality"] = [
                _submit_quality(run, cases, study)
                for study, (cases, _) in zip(studies, submitted, strict=True)
            ]
        tables = {
            name: run.submit(join_points, f"join {name}", points, parts) for name, parts in by_point.items()
        }
        first_cases, _ = submitted[0]
        columns = run.value(first_cases[0].sample.inputs.test).shape[1]
        report = run.submit(
            report_sweep,
            "report",
            described(settings),
            list(points[0]),
            columns,
            tables["scores"],
            tables.get("quality"),
        )
        return run.finish(report, tables)


def _submit_quality(run: Submitter, cases: list[Case], study: StudySettings) -> Pending:
    maps = [(submit_map(run, case, study).projector, case.sample.inputs) for case in cases]
    return run.submit(
        tabulate_quality,
        "tabulate map quality",
        run.submit_together(measure_map, "measure map quality", maps),
    )
