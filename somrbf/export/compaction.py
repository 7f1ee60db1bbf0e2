"""A model to share: a small network that imitates a fit's model, with no training row or hash in it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError, check_number
from somrbf.core.levels import nearest_level
from somrbf.core.predictor import predict_with_std
from somrbf.evaluation.calibration import Calibration
from somrbf.export.distillation import distil
from somrbf.model.known_region import KnownRegion
from somrbf.model.table_model import TableModel
from somrbf.projection.nearest import NearestPoints

MOST_CENTRES = 3000
_FEWEST_LANDMARKS, _HELD_OUT_SHARE = 16, 1 / 8
_SAMPLE_ROWS, _MOST_PREDICTIONS, _CHECKED_ROWS, _SCORES = 60_000, 20_000_000, 2000, 999
_NEIGHBOURS, _MOVED_SHARE = 12, 0.5
# A shared landmark is the mean of this many rows. There are too few such means to solve for the rows.
_ROWS_PER_MEAN, _ROWS_PER_SHARED_LANDMARK = 6, 4


class Compacted(NamedTuple):
    """The errors are RMSEs for each target, on rows that the compact network has not learned from."""

    model: TableModel
    added: Floats  # From the full model's predictions.
    before: Floats  # What the full model expects.


def compact(model: TableModel, centres: int) -> Compacted:
    check_number("compact", centres, at_least=1, at_most=MOST_CENTRES, whole=True)
    known, random = model.known, np.random.default_rng(0)
    if model.name == "compact":
        raise InputError("This model is compact already. Start from the one that `somrbf fit` saved.")
    if len(known.landmarks) < _FEWEST_LANDMARKS:
        raise InputError(f"A model of fewer than {_FEWEST_LANDMARKS} distinct rows cannot hide them.")
    order = random.permutation(len(known.landmarks))
    held_out, rest = np.split(known.landmarks[order], [int(_HELD_OUT_SHARE * len(order))])
    X = _draw(model, rest, min(_SAMPLE_ROWS, _MOST_PREDICTIONS // len(model.targets)), random)
    network = distil(X, model.predictor.predict(X), centres, random)

    new = _draw(model, held_out, _CHECKED_ROWS, random, neighbours=rest, reach=0.3)
    predictions, stds = predict_with_std(model.predictor, new)
    misses = network.predict(new) - predictions
    calibrations, before = [], []
    for old, own, added in zip(model.calibrations, stds.T, misses.T, strict=True):
        errors = random.choice(old.scores, len(own)) * random.choice([-1, 1], len(own)) * own
        scores = np.quantile(np.abs(errors + added), np.arange(1, _SCORES + 1) / (_SCORES + 1))
        calibrations.append(Calibration(scores, old.units))
        before.append(np.sqrt(np.mean(old.scores**2) * np.mean(own**2)))
    shared = replace(
        model,
        name="compact",
        predictor=network,
        calibrations=tuple(calibrations),
        known=_blurred(known, order),
        row_hashes=model.row_hashes[:0],
        covers_untried=False,
    )
    return Compacted(shared, np.sqrt(np.mean(misses**2, axis=0)), np.array(before))


def _nearest(rows: Floats, others: Floats, count: int) -> Floats:
    return others[NearestPoints(others)(rows, min(count, len(others)))[1]]


def _draw(
    model: TableModel,
    landmarks: Floats,
    count: int,
    random: np.random.Generator,
    neighbours: Floats | None = None,
    reach: float = 1.0,
) -> Floats:
    """Encoded rows near the landmarks: each moves along the steps to its neighbours, and borrows from one."""
    others = landmarks if neighbours is None else neighbours
    near, chosen = _nearest(landmarks, others, _NEIGHBOURS), random.integers(len(landmarks), size=count)
    rows = landmarks[chosen]
    sizes = reach * random.random((count, 1))
    for _ in range(3):
        steps = near[chosen, random.integers(near.shape[1], size=count)] - landmarks[chosen]
        rows = rows + steps * sizes * random.normal(size=(count, 1)) * 0.8
    X, lenders = model.known.scaling.undo(rows), model.known.scaling.undo(random.choice(others, count))
    start = model.known.scaling.undo(landmarks[chosen])
    borrows = random.random((len(model.encoding.inputs), count)) < reach * _MOVED_SHARE / len(
        model.encoding.inputs
    )
    for each, span, borrowed in zip(
        model.encoding.inputs, model.encoding.spans.values(), borrows, strict=True
    ):
        if each.kind == "category":
            X[:, span] = start[:, span]
        else:
            values = X[:, span.start].clip(each.low, each.high)
            if each.levels:
                snapped = np.array(each.levels)[nearest_level(values, np.array(each.levels))]
                values = np.where(random.random(count) < 0.8, snapped, values)
            X[:, span.start] = values
        X[borrowed, span] = lenders[borrowed, span]
    return X


def _blurred(known: KnownRegion, order: np.ndarray) -> KnownRegion:
    chosen = known.landmarks[order[::_ROWS_PER_SHARED_LANDMARK]]
    means = _nearest(chosen, known.landmarks, _ROWS_PER_MEAN).mean(axis=1)
    return KnownRegion.around(known.scaling, means, known.landmarks)
