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


def stand_ins(known: KnownRegion) -> Floats:
    """For each column, rows that span its range. Whole rows lend values, so linked inputs stay linked."""
    rows = known.scaling.undo(known.landmarks)
    ranks = (2 * np.arange(_STAND_INS) + 1) * len(rows) // (2 * _STAND_INS)
    return rows[np.argsort(rows, axis=0, kind="stable")[ranks].T]


def std_for_unknown(
    predict: Predict, encoding: Encoding, encoded: Encoded, known: KnownRegion, predictions: Floats
) -> Floats:
    """How the prediction varies when missing inputs, and unseen categories, take training rows' values."""
    stds, unknown = np.zeros_like(predictions), encoded.filled | encoded.unseen
    if len(rows := np.flatnonzero(unknown.any(axis=1))):
        cells = unknown[rows].repeat([len(each.fill) for each in encoding.inputs], axis=1)
        lenders, first_gap = stand_ins(known), cells.argmax(axis=1)
        for turn in range(_STAND_INS):
            moved = np.where(cells, lenders[first_gap, turn], encoded.values[rows])
            stds[rows] = np.hypot(stds[rows], (predict(moved) - predictions[rows]) / _STAND_INS**0.5)
    return stds
