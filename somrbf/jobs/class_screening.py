"""Telling spoiled labels from a change in the process, as `screening` does for numbers."""

import numpy as np
from scipy import stats

from somrbf.core.arrays import Floats
from somrbf.core.scaling import Scaling
from somrbf.projection.nearest import NearestPoints

# Mistakes count as far too many beyond this multiple of the stated share, plus this share.
_TIMES_STATED, _SLACK, _CHANCE = 1.5, 0.02, 1e-3
_SHUFFLES, _MOST_ROWS, _NEIGHBOURS, _LEVEL = 999, 1000, 3, 0.005


def errs_far_too_often(wrong: int, rows: int, stated_share: float) -> bool:
    return bool(stats.binom.sf(wrong - 1, rows, min(1, _TIMES_STATED * stated_share + _SLACK)) < _CHANCE)


def fault_of_labels(X: Floats, indicators: Floats, chances: Floats) -> str | None:
    """Why these rows cannot be trusted. A class that the model does not know has no chance."""
    X, indicators, chances = X[-_MOST_ROWS:], indicators[-_MOST_ROWS:], chances[-_MOST_ROWS:]
    labels, guesses = indicators.argmax(axis=1), chances.argmax(axis=1)
    known = chances.sum(axis=0)[labels] > 0
    wrong = int((labels != guesses)[known].sum())
    if not known.any() or not errs_far_too_often(
        wrong, int(known.sum()), 1 - chances[known].max(axis=1).mean()
    ):
        return None
    if not np.ptp(labels):
        return "their target is frozen" if np.ptp(guesses) else None
    # After a change, the labels still go with the model's classes in some way, or with their neighbours'.
    rows = Scaling.of(X, standardize=True).apply(X)
    neighbours = NearestPoints(rows)(rows, min(_NEIGHBOURS + 1, len(rows)))[1]
    others, centred = neighbours != np.arange(len(rows))[:, None], chances - chances.mean(axis=0)

    def patterns(order: np.ndarray) -> tuple[float, float]:
        own = labels[order]
        return float(((indicators[order].T @ centred) ** 2).sum()), float(
            (own[neighbours] == own[:, None])[others].sum()
        )

    random = np.random.default_rng(0)
    by_chance = np.array([patterns(random.permutation(len(rows))) for _ in range(_SHUFFLES)])
    is_chance = (by_chance >= patterns(np.arange(len(rows)))).mean(axis=0) >= _LEVEL
    return "their targets do not follow the inputs" if is_chance.all() else None
