"""The two members that the blend can always fall back on: the mean, and ridge regression."""

from dataclasses import dataclass

import numpy as np

from somrbf.auto.blend import Candidate
from somrbf.auto.covariance import Observations
from somrbf.core.arrays import Flags, Floats

_SMOOTHINGS = np.logspace(1, -12, 27)
_FOLDS = 10


@dataclass(frozen=True)
class Plane:
    slopes: Floats
    intercept: float

    def predict(self, rows: Floats) -> Floats:
        return rows @ self.slopes + self.intercept

    def gradient(self, rows: Floats) -> Floats:
        return np.broadcast_to(self.slopes, rows.shape)


def fit_planes(seen: Observations, checked: Flags) -> list[Candidate]:
    """The mean, and the ridge with the least held-out error."""
    mean, centre, slopes, errors = _ridge_path(seen)
    if seen.groups is not None:
        for kept, left in seen.folds(_FOLDS):
            level, middle, tilts, _ = _ridge_path(seen.subset(kept))
            errors[left] = seen.targets[left, None] - level - (seen.rows[left] - middle) @ tilts
    best = int(np.argmin(seen.counts @ errors**2))
    flat, ridge = (Plane(slopes[:, at].copy(), float(mean - centre @ slopes[:, at])) for at in (0, best))
    return [
        Candidate("mean", flat, errors[checked, 0], 0.0),
        Candidate("ridge", ridge, errors[checked, best], 1 / len(seen)),
    ]


def _ridge_path(seen: Observations) -> tuple[float, Floats, Floats, Floats]:
    """The means, then the slopes and leave-one-out errors for each smoothing. The first leaves no slope."""
    shares = seen.counts / seen.counts.sum()
    mean, centre, roots = shares @ seen.targets, shares @ seen.rows, np.sqrt(shares)[:, None]
    modes, singular, directions = np.linalg.svd((seen.rows - centre) * roots, full_matrices=False)
    smoothings = np.append(np.inf, _SMOOTHINGS * (singular[0] or 1) ** 2)
    gains = singular[:, None] / (singular[:, None] ** 2 + smoothings)
    parts = gains * (modes.T @ (roots * (seen.targets[:, None] - mean)))
    residuals = seen.targets[:, None] - mean - modes @ (singular[:, None] * parts) / roots
    freedom = 1 - shares[:, None] - modes**2 @ (singular[:, None] * gains)
    return mean, centre, directions.T @ parts, residuals / np.maximum(freedom, 1e-14)
