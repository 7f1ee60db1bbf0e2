"""A table's intrinsic dimension, its map, and the map's pictures."""

from pathlib import PurePath

from somrbf.evaluation.sample import seed_of
from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome, start_run
from somrbf.flows.steps.folds import submit_table
from somrbf.settings import TableMapSettings
from somrbf.tasks.maps import (
    fill_gaps,
    package_map,
    read_map_table,
    report_map,
    tabulate_positions,
    train_map,
)
from somrbf.tasks.quality import estimate_dimensions, measure_map
from somrbf.training.maps import projection_to_explore


@settings_flow("map", lambda each: f"map {PurePath(each.table).name}")
def map(settings: TableMapSettings) -> Outcome:
    with start_run("map", settings, ("positions",)) as run:
        table, seed = submit_table(run, settings, read=read_map_table), seed_of(settings.seed)
        projection = projection_to_explore(settings, run.value(table.n_rows), seed)
        projector = run.submit(
            train_map,
            f"project by {settings.projection}",
            table,
            projection,
            settings.standardizes,
            settings.float32,
        )
        if run.value(table.n_gaps):
            table = run.submit(fill_gaps, "fill the gaps from the map", table, projector)
        dimensions = run.submit(
            estimate_dimensions, "estimate the dimension", table.rows, settings.standardizes
        )
        quality = run.submit(measure_map, "map quality", projector, table.rows)
        model = run.submit(
            package_map, "find clusters", table, projector, settings.clusters, settings.missing
        )
        positions = run.submit(tabulate_positions, "tabulate positions", table, model)
        report = run.submit(
            report_map, "report", table, model, dimensions, quality, positions, not settings.clusters
        )
        return run.finish(report, {"positions": positions}, run.value(model))
