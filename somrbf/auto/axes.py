"""Two sets of axes to learn a distance along: the columns themselves, and their principal components."""

import numpy as np

from somrbf.core.arrays import Floats

_MOST_COLUMNS, _MOST_SCREENED, _MOST_COMPONENTS = 128, 32, 40
_ROWS_PER_COMPONENT = 3
_LEAST_SPREAD = 1e-7


def column_axes(rows: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The columns that vary, and their spreads. Of very many, those that bear on the target beyond chance."""
    chosen = np.flatnonzero(np.ptp(rows, axis=0))
    if len(chosen) > _MOST_COLUMNS:
        ranks = _standard_ranks(rows[:, chosen])
        trends = np.stack([ranks, _standard_ranks(np.abs(ranks))])
        each = _standard_ranks(targets.reshape(len(rows), -1)).T @ trends
        evidence = (each**2).max(axis=(0, 1)) / len(rows)
        best = np.argsort(-evidence, kind="stable")[:_MOST_SCREENED]
        chosen = chosen[best[evidence[best] > 2 * np.log(2 * len(chosen))]]
    axes = np.zeros((rows.shape[1], len(chosen)))
    axes[chosen, np.arange(len(chosen))] = 1
    return axes, np.ones(len(chosen))


def principal_axes(rows: Floats) -> tuple[Floats, Floats]:
    """Whitened components, and their spreads before whitening."""
    _, singular, directions = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    most = min(_MOST_COMPONENTS, max(1, len(rows) // _ROWS_PER_COMPONENT))
    kept = np.flatnonzero(singular[:most] > _LEAST_SPREAD * singular[0])
    spreads = singular[kept] / np.sqrt(len(rows))
    return directions[kept].T / spreads, spreads


def _standard_ranks(values: Floats) -> Floats:
    from scipy.stats import rankdata

    centred = rankdata(values, axis=0) - (len(values) + 1) / 2
    return centred / np.maximum(centred.std(axis=0), 1e-12)
