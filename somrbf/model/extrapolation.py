"""How far a prediction may be off for causes that no held-out row has tested."""

from collections.abc import Callable

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.evaluation.coverage import NORMAL_QUANTILE
from somrbf.model.encoding import Encoded, Encoding
from somrbf.model.known_region import KnownRegion

_STAND_INS = 10


def extrapolation_margin(
    predict: Callable[[Floats], Floats],
    encoding: Encoding,
    encoded: Encoded,
    known: KnownRegion,
    predictions: Floats,
) -> Floats:
    """Half the width of an interval, from how the prediction moves when untried inputs take known values."""
    shifts = np.zeros_like(predictions)
    untried = encoded.outside | encoded.between
    if len(rows := np.flatnonzero(untried.any(axis=1))):
        moved = encoded.values[rows]
        for each, span, own in zip(encoding.inputs, encoding.spans.values(), untried[rows].T, strict=True):
            moved[own, span.start] = each.nearest_known(moved[own, span.start])
        shifts[rows] = predict(moved) - predictions[rows]

    unknown = encoded.filled | encoded.unseen
    if len(rows := np.flatnonzero(unknown.any(axis=1))):
        cells = unknown[rows].repeat([len(each.fill) for each in encoding.inputs], axis=1)
        # Whole training rows lend values, so linked inputs stay linked. They span the first gap's range.
        lenders, first_gap = known.scaling.undo(known.landmarks), cells.argmax(axis=1)
        ranks = (2 * np.arange(_STAND_INS) + 1) * len(lenders) // (2 * _STAND_INS)
        for chosen in np.argsort(lenders, axis=0, kind="stable")[ranks]:
            moved = np.where(cells, lenders[chosen[first_gap]], encoded.values[rows])
            shifts[rows] = np.hypot(shifts[rows], (predict(moved) - predictions[rows]) / _STAND_INS**0.5)
    return NORMAL_QUANTILE * np.abs(shifts)
