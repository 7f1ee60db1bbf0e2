"""Putting a fitted model together with its encoding, intervals and known region."""

import numpy as np

from somrbf.evaluation.calibration import floors_of
from somrbf.evaluation.sample import HeldOut, Labels, Split
from somrbf.model.calibration import HeldOutRows
from somrbf.model.class_model import ClassModel
from somrbf.model.known_region import KnownRegion
from somrbf.model.table_model import TableModel
from somrbf.tasks.caching import stage
from somrbf.training.dataset import Dataset
from somrbf.training.model_kind import Fitted


@stage("packaging")
def package_model(
    name: str,
    missing: list[str],
    dataset: Dataset,
    rows: Split,
    fitted: Fitted,
    labels: list[Labels],
    outcomes: list[HeldOut],
) -> TableModel:
    """Calibrate intervals, and note what the model has seen."""
    labelled = dataset.structure.labelled
    encoding, hashes = dataset.encoding(np.arange(len(labelled))), np.unique(dataset.row_hashes()[labelled])
    known, floors = KnownRegion.of(rows.train[labelled]), floors_of(dataset.target_values())
    if dataset.classes:
        return ClassModel(name, encoding, fitted.predictor, (), floors, known, hashes, missing)
    calibrations = fitted.calibrations
    if not calibrations or not dataset.structure.is_exchangeable:
        held_out = HeldOutRows.by_target(labels, outcomes)
        usual = np.ones(len(held_out)) if fitted.usual_stds is None else fitted.usual_stds
        calibrations = tuple(
            each.calibration(std, dataset.group_count) for each, std in zip(held_out, usual, strict=True)
        )
    covers_untried = bool(fitted.calibrations)
    return TableModel(
        name, encoding, fitted.predictor, calibrations, floors, known, hashes, missing, covers_untried
    )
