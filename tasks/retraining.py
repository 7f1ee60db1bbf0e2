"""The stages of a retrain job, around the fit itself."""

from dataclasses import replace

from somrbf.core.arrays import Flags, Floats
from somrbf.jobs.tracking import track
from somrbf.model.corrected import Tracking
from somrbf.model.table_model import TableModel
from somrbf.tasks.caching import stage
from somrbf.tasks.tables import Loaded, loaded
from somrbf.training.dataset import Dataset


@stage("sampling")
def set_rows_aside(table: Loaded, excluded: Flags) -> Loaded:
    """The table, without the targets of spoiled rows."""
    note = f"Rows that the job has set aside as spoiled: {excluded.sum():,}."
    description = replace(table.description, notes=(*table.description.notes, note))
    return loaded(table.dataset.without_labels(excluded), description)


@stage("tracking")
def track_misses(
    model: TableModel, dataset: Dataset, excluded: Flags, scores: list[Floats], batch: int
) -> Tracking:
    """Correct a model, and size its intervals, by its latest misses."""
    return track(model, dataset, excluded, scores, batch)
