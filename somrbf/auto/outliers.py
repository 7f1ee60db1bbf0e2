"""Finding gross errors in the target: values far outside the rest, which nothing near them bears out."""

import numpy as np

from somrbf.auto.distance import learn_distance
from somrbf.core.arrays import Flags, Floats, tree_of
from somrbf.core.scaling import Scaling
from somrbf.core.training_set import TrainingSet

# In distances from the median to the outer decile on the same side: 5.1 deviations of a normal target.
_FENCE = 4.0
_NEIGHBOURS = 10
# A value is borne out if two of its neighbours go this share as far from the median.
_SUPPORT = 1 / 3
_LEARNING_ROWS, _STEPS = 1500, 8


def suspects(y: Floats) -> Flags:
    low, middle, high = np.quantile(y, [0.1, 0.5, 0.9], method="nearest")
    # A target that mostly takes one value has no scale to judge the others by.
    if high == low or len(y) <= _NEIGHBOURS:
        return np.zeros(len(y), bool)
    spans = np.where(y > middle, high - middle, middle - low).clip((high - low) / 2)
    return np.abs(y - middle) / _FENCE > spans


def find_outliers(X: Floats, y: Floats, seed: int) -> Flags:
    """Nearness is judged by a distance that was learned with the suspects' targets clipped."""
    suspected, rows = suspects(y), Scaling.of(X, standardize=True).apply(X)
    sample = np.random.default_rng(seed).permutation(len(y))[:_LEARNING_ROWS]
    clipped = y[sample, None].clip(y[~suspected].min(), y[~suspected].max())
    targets = Scaling.of(clipped, standardize=True).apply(clipped)[:, 0]
    training = TrainingSet(rows[sample], targets, np.ones(len(sample)), None)
    distance = learn_distance(training, "columns", _STEPS)
    places = rows if distance is None else distance.coordinates.apply(rows) @ distance.covariance.chart
    near = tree_of(places).query(places[suspected], _NEIGHBOURS + 1)[1]
    excess = y - np.median(y)
    # The row itself is among its nearest, so the third largest is its neighbours' second.
    suspected[suspected] = np.sort(excess[near] / excess[suspected, None], axis=1)[:, -3] < _SUPPORT
    return suspected
