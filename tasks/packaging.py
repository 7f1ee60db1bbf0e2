"""Putting a fitted model together with its encoding, intervals and known region."""

import numpy as np

from somrbf.evaluation.coverage import NORMAL_QUANTILE
from somrbf.evaluation.sample import HeldOut, Labels, Split
from somrbf.model.calibration import margins_of, scaled_errors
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
    """Calibrate intervals on the held-out errors, and note what the model has seen."""
    margins = margins_of(scaled_errors(labels, outcomes), dataset.group_count)
    if fitted.usual_std is not None:
        # Each fit's guesses have a level of their own, so only their shape carries over from the folds.
        margins = margins / (NORMAL_QUANTILE * fitted.usual_std)
    labelled = dataset.structure.labelled
    encoding, hashes = dataset.encoding(np.arange(len(labelled))), np.unique(dataset.row_hashes()[labelled])
    return TableModel(
        name, encoding, fitted.predictor, margins, KnownRegion.of(rows.train[labelled]), hashes, missing
    )
