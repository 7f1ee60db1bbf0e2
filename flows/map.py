"""A table's intrinsic dimension, its map, and the map's pictures."""

from pathlib import PurePath

from somrbf.evaluation.sample import seed_of
from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome, start_run
from somrbf.flows.steps.folds import submit_table
from somrbf.flows.steps.plans import Case
from somrbf.flows.steps.trials import submit_map
from somrbf.settings import TableMapSettings
from somrbf.tasks.quality import estimate_dimensions, measure_map, tabulate_positions
from somrbf.tasks.reporting import report_map
from somrbf.tasks.tables import take_rows


@settings_flow("map", lambda each: f"map {PurePath(each.table).name}")
def map(settings: TableMapSettings) -> Outcome:
    # This map is to be looked at, so it is flat unless the user says otherwise.
    settings = settings.model_copy(update={"dimensions": settings.dimensions or 2})
    with start_run("map", settings, ("positions",)) as run:
        table = submit_table(run, settings)
        sample = run.submit(take_rows, "encode all rows", table.dataset)
        projected = submit_map(run, Case("all rows", 0, 0, seed_of(settings.seed), sample), settings)
        dimensions = run.submit(
            estimate_dimensions, "estimate the dimension", sample.inputs, settings.standardizes
        )
        quality = run.submit(measure_map, "map quality", projected.projector, sample.inputs)
        positions = run.submit(
            tabulate_positions, "tabulate positions", projected.projector, sample, projected.positions
        )
        report = run.submit(report_map, "report", table, dimensions, quality, sample, projected)
        return run.finish(report, {"positions": positions})
