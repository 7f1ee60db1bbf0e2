"""A table as `somrbf map` takes it, the map that suits it, and the model that is saved."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Flags
from somrbf.core.errors import InputError
from somrbf.evaluation.sample import Split
from somrbf.model.anomalies import Anomalies
from somrbf.model.encoding import Encoding, fit_encoding
from somrbf.model.map_model import MapModel, gaps_in
from somrbf.projection.base import Projection
from somrbf.projection.clusters import find_clusters
from somrbf.projection.projector import Projector
from somrbf.projection.som import SOM
from somrbf.settings import TableMapSettings, TableSettings
from somrbf.tables.columns import MAX_CATEGORIES
from somrbf.tables.description import Description, describe
from somrbf.tables.diagnostics import is_named_as_identifier
from somrbf.training.dataset import examine
from somrbf.training.projections import projection_of

_NODES_PER_ROOT_OF_ROWS, _NODES = 30, (36, 1600)
_ROWS_PRESENTED, _EPOCHS = 400_000, (10, 60)
_RADIUS_PER_SIDE, _LAST_RADIUS = 0.8, 3.0
_MOST_ONLINE_ROWS, _CLUSTERED_ROWS = 20_000, 5000


@dataclass(frozen=True)
class MapTable:
    encoding: Encoding
    rows: Split
    gaps: Flags  # The cells of `rows` that were filled.
    n_rows: int
    n_gaps: int
    shown: pa.Table  # The columns that colour the map, and do not shape it: targets, then labels.
    kept: pa.Table  # The columns that identify rows.
    description: Description


def load_map_table(settings: TableSettings, path: str) -> MapTable:
    reading, selection = examine(settings, path, strict=True, text_targets=True)
    inputs = [each for each in selection.columns if each.role == "input"]
    labels = [each.name for each in inputs if each.kind == "category"]
    # A label's columns are 0 or 1, so any label at all would draw clean clusters.
    labels = [] if settings.features or len(labels) == len(inputs) else labels
    records = tuple(
        replace(each, role="colours the map") if each.name in labels else each for each in selection.columns
    )
    table, shaping = reading.table, [each.name for each in inputs if each.name not in labels]
    encoding = fit_encoding(table, shaping, selection.targets, selection.constants)
    encoded = encoding.encode(table)
    rows, gaps = encoded.values, gaps_in(encoded, encoding)
    kept = [
        each.name
        for each in selection.columns
        if each.role == "reserved"
        or (each.is_set_aside_unasked and (each.distinct > MAX_CATEGORIES or each.distinct > len(table) / 2))
        or (is_named_as_identifier(each.name) and each.role == "input")
    ]
    shown = table.select([*selection.targets, *labels])
    written = reading.as_written or table
    kept_columns = pa.table({name: written[name] for name in kept if name not in shown.column_names})
    description = describe(reading, replace(selection, columns=records))
    counts = len(rows), int(encoded.filled.sum())
    return MapTable(encoding, Split(rows, rows[:0]), gaps, *counts, shown, kept_columns, description)


def projection_to_explore(settings: TableMapSettings, rows: int, seed: int) -> Projection:
    """A map to look at is flat and small, and stays smooth: an over-complete one follows each row's noise."""
    shape = tuple(settings.shape) or None
    dimensions = settings.dimensions or (len(shape) if shape else 2)
    projection = projection_of(settings.model_copy(update={"dimensions": dimensions}), seed)
    if not isinstance(projection, SOM):
        if shape or settings.toroidal or settings.topology != "rectangular":
            raise InputError(
                f"--shape, --topology and --toroidal are for a SOM, not for {settings.projection}."
            )
        return projection
    usual = int(np.clip(min(_NODES_PER_ROOT_OF_ROWS * math.sqrt(rows), rows), *_NODES))
    nodes = math.prod(shape) if shape else settings.nodes or usual
    # The online rule's noise unfolds a small table's map best. A large one has the rows to do without it.
    is_large = rows > _MOST_ONLINE_ROWS and "learning_rate" not in settings.model_dump(exclude_defaults=True)
    algorithm = settings.algorithm or ("sampled" if is_large else "online")
    presented = math.inf if algorithm == "sampled" else _ROWS_PRESENTED
    epochs = settings.epochs or int(np.clip(presented / rows, *_EPOCHS))
    side = max(shape) if shape else nodes ** (1 / (2 if dimensions == "auto" else dimensions))
    radius = settings.radius or max(_RADIUS_PER_SIDE * side, _LAST_RADIUS)
    return projection.set_params(
        shape=shape,
        algorithm=algorithm,
        n_nodes=settings.nodes or nodes,
        epochs=epochs,
        radius=radius,
        radius_decay=settings.radius_decay or min(1, _LAST_RADIUS / radius) ** (1 / max(1, epochs - 1)),
        init=settings.init or "pca",
        topology=settings.topology,
        toroidal=settings.toroidal,
        interpolate=not settings.toroidal if settings.interpolate is None else settings.interpolate,
    )


def map_model(table: MapTable, projector: Projector, clusters: int | None, missing: list[str]) -> MapModel:
    rows, projection = projector.scaling.apply(table.rows.train), projector.projection
    if isinstance(projection, SOM):
        points, hits = projection.prototypes_.astype(float), projection.hit_counts(rows).ravel()
    else:
        points = rows[:: len(rows) // _CLUSTERED_ROWS + 1]
        hits = np.ones(len(points), int)
    centres = find_clusters(points, hits, rows, clusters)
    return MapModel(table.encoding, projector, centres, Anomalies.of(rows), missing)
