"""Measuring maps and the rows behind them."""

from dataclasses import asdict

import numpy as np
import pyarrow as pa

from somrbf.core.scaling import Scaling
from somrbf.evaluation.sample import Split
from somrbf.projection.dimension import METHODS, intrinsic_dimension
from somrbf.projection.projector import Projector
from somrbf.projection.quality import MapQuality, map_quality
from somrbf.tasks.caching import stage


@stage("quality")
def measure_map(projector: Projector, rows: Split) -> MapQuality:
    """Judge a map on its training rows."""
    return map_quality(projector.scaling.apply(rows.train), projector.projection)


@stage("quality")
def tabulate_quality(measured: list[MapQuality]) -> pa.Table:
    """A row for each repetition's map. A measure that does not apply is NaN."""
    records = [
        {name: np.nan if value is None else value for name, value in asdict(each).items()}
        for each in measured
    ]
    return pa.Table.from_pylist([{"repetition": at, **record} for at, record in enumerate(records)])


@stage("quality")
def estimate_dimensions(rows: Split, standardize: bool) -> dict[str, float]:
    """The intrinsic dimension, by every method."""
    scaled = Scaling.of(rows.train, standardize).apply(rows.train)
    return {method: intrinsic_dimension(scaled, method) for method in METHODS}
