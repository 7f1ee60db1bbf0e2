"""Reports. They are cached like any result, because drawing takes longer than a cached run."""

from typing import Any

import numpy as np
import pyarrow as pa

from somrbf.evaluation.sample import HeldOut, Labels, Sample, Split
from somrbf.evaluation.scores import Trial
from somrbf.model.table_model import TableModel
from somrbf.projection.quality import MapQuality
from somrbf.reports.accuracy import Tested
from somrbf.reports.comparison import comparison_report
from somrbf.reports.document import Report
from somrbf.reports.errors import contests_of, descent_sections
from somrbf.reports.fit import fit_report
from somrbf.reports.study import study_report
from somrbf.reports.sweep import sweep_report
from somrbf.reports.table_map import map_report
from somrbf.tables.description import Description
from somrbf.tasks.caching import stage
from somrbf.tasks.significance import Results
from somrbf.tasks.tables import Loaded
from somrbf.training.projections import Projected


@stage("report")
def report_study(
    settings: dict[str, Any],
    scores: pa.Table,
    comparisons: pa.Table,
    positions: Split | None,
    labels: Labels,
    descents: list[Trial],
    outcomes: list[HeldOut],
) -> Report:
    """Draw a study's tables and plots."""
    more = descent_sections(descents, outcomes, labels.names[0])
    return study_report(
        settings, contests_of(scores, comparisons), positions.train if positions else None, labels, more
    )


@stage("report")
def report_sweep(
    settings: dict[str, Any], varied: list[str], columns: int, scores: pa.Table, quality: pa.Table | None
) -> Report:
    """Draw a sweep's curves."""
    return sweep_report(settings, varied, columns, scores, quality)


@stage("report")
def report_comparison(
    description: Description,
    group: str | None,
    time: str | None,
    notes: list[str],
    results: Results,
    positions: Split | None,
    labels: Labels,
    descents: list[Trial],
    outcomes: list[HeldOut],
) -> Report:
    """Draw a comparison's tables and plots."""
    contests, more = (
        contests_of(results.scores, results.comparisons),
        descent_sections(descents, outcomes, labels.names[0]),
    )
    return comparison_report(
        description, group, time, notes, contests, positions.train if positions else None, labels, more
    )


@stage("report")
def report_fit(
    model: TableModel,
    table: Loaded,
    tested_on: str,
    results: Results,
    whole: Sample,
    positions: Split,
    labels: list[Labels],
    outcomes: list[HeldOut],
) -> Report:
    """Draw a model's accuracy, and how it depends on its inputs."""
    contests = contests_of(results.scores, results.comparisons)
    tested = Tested.of(tested_on, labels, outcomes, table.dataset.group_count)
    return fit_report(model, table.description, contests, tested, whole, positions.train)


@stage("report")
def report_map(
    table: Loaded, dimensions: dict[str, float], quality: MapQuality, whole: Sample, projected: Projected
) -> Report:
    """Draw a table's map."""
    encoding = table.dataset.encoding(np.arange(len(table.dataset.table)))
    return map_report(
        table.description,
        encoding,
        dimensions,
        quality,
        whole,
        projected.projector,
        projected.positions.train,
    )
