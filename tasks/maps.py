"""A table's map: its reading, its model and its rows' places."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from somrbf.evaluation.sample import Split
from somrbf.model.map_model import MapModel, with_gaps
from somrbf.projection.base import Projection
from somrbf.projection.projector import Projector, fit_projection
from somrbf.projection.quality import MapQuality
from somrbf.reports.document import Report
from somrbf.reports.table_map import map_report
from somrbf.storage.inputs import Source
from somrbf.tasks.caching import stage
from somrbf.training.maps import MapTable, load_map_table, map_model


@stage("reading")
def read_map_table(source: Source) -> MapTable:
    """Read a table, and settle which columns shape its map."""
    with source.unchanged() as path:
        return load_map_table(source.settings(), path)


@stage("projection")
def train_map(table: MapTable, projection: Projection, standardize: bool, float32: bool) -> Projector:
    """Fit the projection to all rows."""
    rows = with_gaps(table.rows.train, table.gaps, projection)
    return fit_projection(rows, projection, standardize, float32)


@stage("projection")
def fill_gaps(table: MapTable, projector: Projector) -> MapTable:
    """Give each gap the value of its row's winner, so that it moves no row and makes none odd."""
    rows = projector.completed(with_gaps(table.rows.train, table.gaps, projector.projection))
    return replace(table, rows=Split(rows, rows[:0]))


@stage("packaging")
def package_map(table: MapTable, projector: Projector, clusters: int | None, missing: list[str]) -> MapModel:
    """Find the clusters, and learn what a normal row is."""
    return map_model(table, projector, clusters, missing)


@stage("quality")
def tabulate_positions(table: MapTable, model: MapModel) -> pa.Table:
    """Each row's position, cluster and anomaly score, beside its identifiers, targets and labels."""
    columns: dict[str, Any] = {"row": np.arange(table.n_rows), **model.place(table.rows.train)}
    for prefix, part in (("target_", table.shown), ("id_", table.kept)):
        for name in part.column_names:
            columns[prefix + name if name in columns else name] = part[name]
    return pa.table(columns)


@stage("report")
def report_map(
    table: MapTable,
    model: MapModel,
    dimensions: dict[str, float],
    quality: MapQuality,
    placed: pa.Table,
    chosen: bool,
) -> Report:
    """Draw a table's map."""
    return map_report(table, model, dimensions, quality, placed, chosen)
