"""Reports. They are cached like any result, because drawing takes longer than a cached run."""

from dataclasses import replace
from typing import Any

import pyarrow as pa

from somrbf.core.predictor import MANY_TARGETS
from somrbf.evaluation.sample import HeldOut, Labels, Sample, Split
from somrbf.evaluation.scores import Trial
from somrbf.model.table_model import TableModel
from somrbf.reports.accuracy import Tested
from somrbf.reports.comparison import comparison_report
from somrbf.reports.curve_plots import span_of
from somrbf.reports.document import Report
from somrbf.reports.errors import contests_of, descent_sections, pooled_contest
from somrbf.reports.fit import fit_report
from somrbf.reports.study import study_report
from somrbf.reports.sweep import sweep_report
from somrbf.tasks.caching import stage
from somrbf.tasks.significance import Results
from somrbf.tasks.tables import Loaded
from somrbf.training.model_kind import Fitted
from somrbf.training.roles import subject_warning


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
    table: Loaded,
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
    pooled = None
    if len(labels.names) >= MANY_TARGETS:
        method = results.comparisons["test"][0].as_py()
        pooled = pooled_contest(results.scores, method, f"the {span_of(labels.names)}")
    return comparison_report(
        table.description,
        table.dataset.tested_on,
        table.is_ordered,
        notes,
        contests,
        pooled,
        positions.train if positions else None,
        labels,
        more,
    )


@stage("report")
def report_fit(
    model: TableModel,
    table: Loaded,
    fitted: Fitted,
    results: Results,
    on_new_subjects: Results | None,
    whole: Sample,
    positions: Split,
    labels: list[Labels],
    outcomes: list[HeldOut],
) -> Report:
    """Draw a model's accuracy, and how it depends on its inputs."""
    dataset, description, subjects = table.dataset, table.description, None
    tested = Tested(
        dataset.tested_on,
        contests_of(results.scores, results.comparisons),
        labels,
        outcomes,
        dataset.group_count,
        self_calibrated=bool(fitted.calibrations) and dataset.structure.is_exchangeable,
    )
    if on_new_subjects and dataset.subject:
        subjects = dataset.subject, contests_of(on_new_subjects.scores, on_new_subjects.comparisons)
        # The measured error takes the place of the warning.
        [warning] = (subject_warning(each) for each in description.columns if each.name == dataset.subject)
        description = replace(description, warnings=tuple(w for w in description.warnings if w != warning))
    return fit_report(model, description, tested, fitted.far_rows, subjects, whole, positions.train)
