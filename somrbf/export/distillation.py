"""Fitting a small network to a model's own predictions, with its centres and their scales free to move."""

import numpy as np

from somrbf.auto.coordinates import Coordinates
from somrbf.core.arrays import Floats
from somrbf.core.cancellation import checkpoint
from somrbf.core.scaling import Scaling
from somrbf.core.threads import row_chunks, single_thread
from somrbf.model.compact_network import CompactNetwork, activations

_STEPS, _BATCH_ROWS, _RATE, _MOMENTA = 12_000, 256, 0.01, (0.9, 0.999)
_MOST_AXES, _MOST_OUTPUTS = 32, 16
# The share of the way to evenly spread values that each column is warped.
_EVENING = 0.7
_SMOOTHING = 1e-10


def distil(X: Floats, y: Floats, count: int, random: np.random.Generator) -> CompactNetwork:
    """`X` must be in a random order, and some column must vary."""
    varies = np.ptp(X, axis=0) > 0
    frame = Coordinates.of(np.eye(X.shape[1])[:, varies], X, warped=int(varies.sum()))
    frame = Coordinates(frame.axes, frame.origin, frame.ends, frame.knots, _EVENING * frame.evening.ravel())
    rows, units = frame.apply(X), Scaling.of(y, standardize=True)
    with single_thread():
        mixing = np.diag(1 / rows.std(axis=0))
        if len(mixing) > _MOST_AXES:
            mixing = mixing @ _leading((rows - rows.mean(axis=0)) @ mixing, _MOST_AXES)
            mixing /= (rows @ mixing).std(axis=0).mean()
        targets = units.apply(y)
        targets = targets @ _leading(targets, _MOST_OUTPUTS) / np.sqrt(y.shape[1])
        turning, centres, scales = _descend(rows @ mixing, targets, count, random)
        places = rows @ mixing @ turning
        solution = _least_squares(places, centres, scales, y - units.offset)
    weights, slopes, offsets = np.split(solution, [count, -1])
    return CompactNetwork(
        frame, mixing @ turning, centres, scales, weights, slopes, offsets[0] + units.offset
    )


def _leading(rows: Floats, count: int) -> Floats:
    return np.linalg.svd(rows[:2000], full_matrices=False)[2][:count].T


def _descend(rows: Floats, targets: Floats, count: int, random: np.random.Generator) -> list[Floats]:
    """The mixing, the centres and the scales, by Adam (Kingma and Ba, 2015) on the squared error."""
    (total, axes), outputs = rows.shape, targets.shape[1]
    rows, targets = rows.astype(np.float32), targets.astype(np.float32)
    # Each centre starts at the mean of two rows, and so at neither.
    centres = rows[random.integers(total, size=(2, count))].mean(axis=0) * 1.2 - 0.2 * rows.mean(axis=0)
    start = (
        np.eye(axes),
        centres,
        np.full((count, axes), axes**-0.5),
        *map(np.zeros, [(count, outputs), (axes, outputs), outputs]),
    )
    values = [each.astype(np.float32) for each in start]
    means, squares = ([np.zeros_like(each) for each in values] for _ in range(2))
    for step in range(1, _STEPS + 1):
        checkpoint()
        batch = random.integers(total, size=_BATCH_ROWS)
        rate = _RATE * min(1, 2 * (1 - step / _STEPS)) * (1 - _MOMENTA[1] ** step) ** 0.5
        for value, slope, mean, square in zip(
            values, gradients(values, rows[batch], targets[batch]), means, squares, strict=True
        ):
            mean += (1 - _MOMENTA[0]) * (slope - mean)
            square += (1 - _MOMENTA[1]) * (slope * slope - square)
            value -= rate * mean / (np.sqrt(square) + 1e-8)
    return [each.astype(float) for each in values[:3]]


def gradients(values: list[Floats], rows: Floats, targets: Floats) -> list[Floats]:
    """Of half the squared error, by the mixing, centres, scales, weights, slopes and offsets."""
    mixing, centres, scales, weights, slopes, offsets = values
    places, squares = rows @ mixing, scales * scales
    outputs = activations(places, centres, scales)
    errors = outputs @ weights + places @ slopes + offsets - targets
    pulls = np.dot(errors, -2 * weights.T)
    pulls *= outputs
    pulls *= outputs
    total, first, second = pulls.sum(axis=0)[:, None], pulls.T @ places, pulls.T @ (places * places)
    by_place = places * (pulls @ squares) - pulls @ (squares * centres) + errors @ slopes.T
    by_scale = scales * (second - 2 * centres * first + centres * centres * total)
    by_centre = squares * (centres * total - first)
    return [rows.T @ by_place, by_centre, by_scale, outputs.T @ errors, places.T @ errors, errors.sum(axis=0)]


def _least_squares(places: Floats, centres: Floats, scales: Floats, y: Floats) -> Floats:
    size = len(centres) + places.shape[1] + 1
    products, sides = np.zeros((size, size)), np.zeros((size, y.shape[1]))
    for chunk in row_chunks(len(places), size):
        own = places[chunk]
        terms = np.column_stack([activations(own, centres, scales), own, np.ones(len(own))])
        products += terms.T @ terms
        sides += terms.T @ y[chunk]
    return np.linalg.solve(products + _SMOOTHING * len(places) * np.eye(size), sides)
