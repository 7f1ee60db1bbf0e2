"""Putting a fitted model together with its encoding, intervals and known region."""

import numpy as np

from somrbf.core.predictor import Constant, KnowsItsErrors, Predictor
from somrbf.evaluation.sample import HeldOut, Labels, Split
from somrbf.model.calibration import margins_of, scaled_errors
from somrbf.model.known_region import KnownRegion
from somrbf.model.table_model import TableModel
from somrbf.network.network import Networks
from somrbf.network.projected_network import TwoSteps
from somrbf.projection.projector import Projector
from somrbf.tasks.caching import stage
from somrbf.training.dataset import Dataset


@stage("packaging")
def package_model(
    name: str,
    missing: list[str],
    dataset: Dataset,
    rows: Split,
    predictor: Predictor,
    labels: list[Labels],
    outcomes: list[HeldOut],
) -> TableModel:
    """Calibrate intervals on the held-out errors, and note what the model has seen."""
    margins = margins_of(scaled_errors(labels, outcomes), dataset.group_count)
    if isinstance(predictor, KnowsItsErrors):
        # Each fit's guesses have a level of their own, so only their shape carries over from the folds.
        margins = margins / predictor.usual_spreads
    labelled = dataset.structure.labelled
    encoding, hashes = dataset.encoding(np.arange(len(labelled))), np.unique(dataset.row_hashes()[labelled])
    return TableModel(
        name, encoding, predictor, margins, KnownRegion.of(rows.train[labelled]), hashes, missing
    )


@stage("baseline")
def fit_mean(labels: Labels) -> Constant:
    """The training rows' mean, as a model to keep."""
    return Constant(labels.means)


@stage("packaging")
def join_steps(projector: Projector, networks: Networks, rows: Split, noise: float | None) -> TwoSteps:
    """A projection and the network on its positions, as one model."""
    return TwoSteps.of(projector, networks, rows.train, noise)
