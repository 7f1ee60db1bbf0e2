"""How far a prediction may be off for causes that no held-out row has tested, as standard deviations."""

from collections.abc import Callable, Iterator

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.model.encoding import Encoded, Encoding
from somrbf.model.known_region import KnownRegion

STAND_INS = 10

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
    ranks = (2 * np.arange(STAND_INS) + 1) * len(rows) // (2 * STAND_INS)
    return rows[np.argsort(rows, axis=0, kind="stable")[ranks].T]


def with_stand_ins(
    encoding: Encoding, encoded: Encoded, known: KnownRegion
) -> tuple[Integers, Iterator[Floats]]:
    """The rows with a missing input or an unseen label, and versions of them with training rows' values."""
    unknown = encoded.filled | encoded.unseen
    if not len(rows := np.flatnonzero(unknown.any(axis=1))):
        return rows, iter(())
    cells = unknown[rows].repeat([len(each.fill) for each in encoding.inputs], axis=1)
    lenders, first_gap = stand_ins(known), cells.argmax(axis=1)
    return rows, (np.where(cells, lenders[first_gap, at], encoded.values[rows]) for at in range(STAND_INS))


def std_for_unknown(
    predict: Predict, encoding: Encoding, encoded: Encoded, known: KnownRegion, predictions: Floats
) -> Floats:
    """How the prediction varies among those versions."""
    stds, (rows, versions) = np.zeros_like(predictions), with_stand_ins(encoding, encoded, known)
    for moved in versions:
        stds[rows] = np.hypot(stds[rows], (predict(moved) - predictions[rows]) / STAND_INS**0.5)
    return stds
