"""The two members that the blend can always fall back on: the mean, and ridge regression."""

from dataclasses import dataclass

import numpy as np

from somrbf.auto.blend import Candidate
from somrbf.core.arrays import Flags, Floats
from somrbf.core.training_set import TrainingSet

_SMOOTHINGS = np.logspace(1, -12, 27)
_FOLDS = 10


@dataclass(frozen=True)
class LinearModel:
    slopes: Floats  # (columns,), or (columns, targets)
    intercept: float | Floats

    def predict(self, rows: Floats) -> Floats:
        return rows @ self.slopes + self.intercept

    def gradient(self, rows: Floats) -> Floats:
        return np.broadcast_to(self.slopes, (len(rows), *self.slopes.shape))


def fit_linear_models(training: TrainingSet, is_validation: Flags) -> list[Candidate]:
    """The mean, and the ridge with the least held-out error."""
    mean, centre, slopes, errors = _ridge_path(training)
    if training.groups is not None:
        for kept, left in training.folds(_FOLDS):
            level, middle, tilts, _ = _ridge_path(training.subset(kept))
            errors[left] = training.targets[left, None] - level - (training.rows[left] - middle) @ tilts
    best = int(np.argmin(training.weights @ errors**2))
    flat, ridge = (
        LinearModel(slopes[:, at].copy(), float(mean - centre @ slopes[:, at])) for at in (0, best)
    )
    return [
        Candidate("mean", flat, errors[is_validation, 0], 0.0),
        Candidate("ridge", ridge, errors[is_validation, best], 1 / len(training)),
    ]


def _ridge_path(training: TrainingSet) -> tuple[float, Floats, Floats, Floats]:
    """The means, then the slopes and leave-one-out errors for each smoothing. The first leaves no slope."""
    shares = training.weights / training.weights.sum()
    mean, centre, roots = shares @ training.targets, shares @ training.rows, np.sqrt(shares)[:, None]
    modes, singular, directions = np.linalg.svd((training.rows - centre) * roots, full_matrices=False)
    smoothings = np.append(np.inf, _SMOOTHINGS * (singular[0] or 1) ** 2)
    gains = singular[:, None] / (singular[:, None] ** 2 + smoothings)
    parts = gains * (modes.T @ (roots * (training.targets[:, None] - mean)))
    residuals = training.targets[:, None] - mean - modes @ (singular[:, None] * parts) / roots
    freedom = 1 - shares[:, None] - modes**2 @ (singular[:, None] * gains)
    return mean, centre, directions.T @ parts, residuals / np.maximum(freedom, 1e-14)
