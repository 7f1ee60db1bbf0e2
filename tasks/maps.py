"""A table's map: its reading, its model and its rows' places."""

from typing import Any

import numpy as np
import pyarrow as pa

from somrbf.model.map_model import MapModel
from somrbf.projection.projector import Projector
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
