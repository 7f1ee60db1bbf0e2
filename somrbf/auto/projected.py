"""The member that learns from rows without a target: a network on a SOM of all the rows."""

import numpy as np

from somrbf.auto.blend import Candidate
from somrbf.core.arrays import Flags, Floats
from somrbf.core.errors import InputError
from somrbf.core.training_set import TrainingSet

_FOLDS = 20


def fit_projected(
    training: TrainingSet, is_validation: Flags, unlabelled: Floats, seed: int
) -> list[Candidate]:
    """No candidate if the rows cannot be projected. The map sees no target, so it serves every fold."""
    from somrbf.network.two_step import SOMRBFRegressor, default_network

    rows = np.vstack([training.rows, unlabelled])
    targets = np.append(training.targets, np.full(len(unlabelled), np.nan))
    errors = training.targets.copy()
    try:
        model = SOMRBFRegressor(random_state=seed).fit(rows, targets)
        positions = model.steps_.projector.place(training.rows)
        for kept, left in training.folds(_FOLDS):
            network = default_network(positions[kept]).fit(positions[kept], training.targets[kept])
            errors[left] -= network.predict(positions[left])
    except InputError:
        return []
    return [Candidate("projected", model, errors[is_validation], 0.0)]
