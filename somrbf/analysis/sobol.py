"""Sobol indices, by Saltelli's estimator for the first order and Jansen's for the total."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import qmc

from somrbf.analysis.response import Response, ratio_with_interval
from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.core.validation import draw_seed
from somrbf.design.space import Space

LOG2_SAMPLES = 14
_MOST_INTERACTING = 5


@dataclass(frozen=True)
class SobolIndices:
    """Each input's share of the output's variance. With several targets, each array has a last axis for them.

    Attributes
    ----------
    first : ndarray of shape (columns,)
        The share that an input causes alone.
    total : ndarray of shape (columns,)
        The share that it has any part in.
    first_interval, total_interval : ndarray of shape (2, columns)
        The ends of their 90% intervals.
    """

    first: Floats
    total: Floats
    first_interval: Floats
    total_interval: Floats


@dataclass(frozen=True)
class Decomposition:
    """Shares are (3, inputs or pairs, targets): the estimate, and the ends of its interval."""

    first: Floats
    total: Floats
    pairs: list[tuple[int, int]]
    interactions: Floats


def decompose(
    respond: Callable[[Floats], Floats], columns: int, free: Sequence[int], seed: int, pairs: bool = True
) -> Decomposition:
    """`respond` is a `Response` to points of the unit cube."""
    a, b = np.hsplit(qmc.Sobol(2 * columns, rng=seed).random_base2(LOG2_SAMPLES), 2)
    at_a, at_b = respond(a), respond(b)
    centred = at_b - at_b.mean(axis=2, keepdims=True)
    variances = (at_a.var(axis=2) + at_b.var(axis=2)) / 2

    def change(*swapped: int) -> Floats:
        mixed = a.copy()
        mixed[:, swapped] = b[:, swapped]
        return respond(mixed) - at_a

    alone, in_all = np.zeros((2, columns, *variances.shape))
    for at in free:
        moved = change(at)
        alone[at], in_all[at] = (centred * moved).mean(axis=2), (moved**2).mean(axis=2) / 2
    first, total = ratio_with_interval(alone, variances), ratio_with_interval(in_all, variances)
    interacting = sorted(
        sorted(free, key=lambda at: (first - total)[0, at].min())[: _MOST_INTERACTING * pairs]
    )
    both = list(combinations(interacting, 2))
    joint = [(centred * change(*pair)).mean(axis=2) - alone[list(pair)].sum(axis=0) for pair in both]
    interactions = ratio_with_interval(np.reshape(joint, (-1, *variances.shape)), variances)
    return Decomposition(np.minimum(first, total[[0, 0, 2]]), total, both, interactions)


def sobol_indices(model: Any, bounds: ArrayLike, random_state: Any = 0) -> SobolIndices:
    """First-order and total Sobol indices, for inputs that are independent and uniform within bounds.

    Parameters
    ----------
    model : fitted regressor or callable
        Its `predict`, or the function itself, takes rows of shape (rows, columns). If `predict` has
        `return_std`, the intervals include the model's error, and otherwise only that of sampling.
    bounds : array-like of shape (columns, 2)
        The lowest and the highest value of each column.
    random_state : int, RandomState or None, default=0
        Seeds the samples.

    Returns
    -------
    indices : SobolIndices
        With `first` and `total`, each of shape (columns,), and their intervals.

    Examples
    --------
    >>> indices = sobol_indices(lambda X: X[:, 0] + X[:, 0] * X[:, 1], [(-1, 1), (-1, 1)])
    >>> indices.first.round(2), indices.total.round(2)
    (array([0.75, 0.  ]), array([1.  , 0.25]))
    """
    space, predict = Space.of_bounds(bounds), getattr(model, "predict", model)
    if not callable(predict):
        raise InputError(f"model is a {type(model).__name__}, but must be a fitted regressor or a function.")
    seed = draw_seed(random_state)
    probes = space.from_unit(qmc.Sobol(len(space), rng=seed).random_base2(9))
    if np.shape(outputs := predict(probes))[:1] != (len(probes),) or not np.isfinite(outputs).all():
        raise InputError("The model must give a finite number for each row within the bounds.")
    knows_its_error = predict is not model and "return_std" in inspect.signature(predict).parameters
    stds = predict(probes, return_std=True)[1] if knows_its_error else np.zeros(np.shape(outputs))
    sizes = np.sqrt(np.mean(np.reshape(stds, (len(probes), -1)) ** 2, axis=0))
    spacing = np.full(len(space), np.sqrt(len(space)) / 10)
    respond = Response(
        lambda shares: np.asarray(predict(space.from_unit(shares)), float), sizes, spacing, seed
    )
    found = decompose(respond, len(space), space.free, seed, pairs=False)
    first, total = (each[..., 0] if np.ndim(outputs) == 1 else each for each in (found.first, found.total))
    return SobolIndices(first[0], total[0], first[1:], total[1:])
