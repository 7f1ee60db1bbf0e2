"""How far a prediction may be off for causes that no held-out row has tested, as standard deviations."""

from collections.abc import Callable

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.model.encoding import Encoded, Encoding
from somrbf.model.known_region import KnownRegion

_STAND_INS = 10

Predict = Callable[[Floats], Floats]


def std_for_untried(predict: Predict, encoding: Encoding, encoded: Encoded, predictions: Floats) -> Floats:
    """How far the prediction moves when inputs beyond their range, or between levels, take known values."""
    shifts, untried = np.zeros_like(predictions), encoded.outside | encoded.between
    if len(rows := np.flatnonzero(untried.any(axis=1))):
        moved = encoded.values[rows]
        for each, span, own in zip(encoding.inputs, encoding.spans.values(), untried[rows].T, strict=True):
            moved[own, span.start] = each.nearest_known(moved[own, span.start])
        shifts[rows] = predict(moved) - predictions[rows]
    return np.abs(shifts)


def std_for_unknown(
    predict: Predict, encoding: Encoding, encoded: Encoded, known: KnownRegion, predictions: Floats
) -> Floats:
    """How the prediction varies when missing inputs, and unseen categories, take training rows' values."""
    stds, unknown = np.zeros_like(predictions), encoded.filled | encoded.unseen
    if len(rows := np.flatnonzero(unknown.any(axis=1))):
        cells = unknown[rows].repeat([len(each.fill) for each in encoding.inputs], axis=1)
        # Whole training rows lend values, so linked inputs stay linked. They span the first gap's range.
        lenders, first_gap = known.scaling.undo(known.landmarks), cells.argmax(axis=1)
        ranks = (2 * np.arange(_STAND_INS) + 1) * len(lenders) // (2 * _STAND_INS)
        for chosen in np.argsort(lenders, axis=0, kind="stable")[ranks]:
            moved = np.where(cells, lenders[chosen[first_gap]], encoded.values[rows])
            stds[rows] = np.hypot(stds[rows], (predict(moved) - predictions[rows]) / _STAND_INS**0.5)
    return stds
