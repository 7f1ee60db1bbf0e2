"""Permutation importance."""

from collections.abc import Iterable

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.predictor import Predictor


def permutation_importance(
    predictor: Predictor, rows: Floats, inputs: Iterable[int | slice], bounded: bool = False
) -> Floats:
    """For each input's columns, the mean squared change in the prediction when they are shuffled.

    The rows must be in a random order. Shuffling one of several linked inputs makes rows that cannot occur,
    where a model may run wild, so `bounded` holds its predictions to the range of those on the real rows.
    """
    usual, changes = predictor.predict(rows), []
    for columns in inputs:
        shuffled = rows.copy()
        shuffled[:, columns] = np.roll(rows[:, columns], 1, axis=0)
        moved = predictor.predict(shuffled) if (shuffled != rows).any() else usual
        if bounded:
            moved = moved.clip(usual.min(axis=0), usual.max(axis=0))
        changes.append(((moved - usual) ** 2).mean(axis=0))
    return np.array(changes)
