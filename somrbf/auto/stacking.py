"""Weighing a classifier's members, and calibrating them, by one logistic model of their held-out scores."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from somrbf.core.arrays import Floats

# Precisions, for contrasts of variance 1. A member's score for one class may also speak of the others, as
# where classes have an order, but that takes many rows to show.
_ACROSS_CLASSES, _AMONG_MEMBERS, _SHARPNESS, _OFFSETS = 10.0, 3.0, 0.05, 0.1


class Stack(NamedTuple):
    weights: Floats  # Of each member's scores for their own classes.
    mixing: Floats  # As in `Softmax`.
    offsets: Floats
    chances: Floats  # Of the rows that it was fitted to.


def stack(scores: Floats, codes: Floats, shares: Floats, counts: Floats) -> Stack:
    """`scores` are (members, rows, contrasts), and `codes` each class's own contrasts.

    `shares` are each row's classes, as (rows, classes), and `counts` its weight.
    """
    members, rows = len(scores), counts.sum()
    classes, directions = len(codes), codes - codes.mean(axis=0)
    directions /= np.sqrt(np.mean(directions**2) * codes.shape[1])
    flat, own = np.hstack(list(scores)), scores @ directions.T
    base = np.log((counts @ shares + 1e-300) / counts.sum()).clip(-np.log(1e3 * rows))
    # One more row, of any class, keeps it finite where no row was misclassified.
    targets = (rows * shares + np.exp(base)) / (rows + 1)

    def sideways(matrix: Floats) -> Floats:
        """Leaving a row out turns its scores against its own class a little. No term may profit by that."""
        each = matrix.reshape(members, -1, classes)
        along = np.tensordot(each, directions.T) / np.sum(directions**2)
        return (each - along[:, None, None] * directions.T).reshape(-1, classes)

    def parts(values: Floats) -> tuple[Floats, Floats, Floats]:
        weights, offsets, across = np.split(values, [members, members + classes])
        return weights, offsets, sideways(across)

    def log_chances(weights: Floats, offsets: Floats, across: Floats) -> Floats:
        return log_softmax(np.tensordot(weights, own, 1) + base + offsets + flat @ across, axis=1)

    def loss(values: Floats) -> tuple[float, Floats]:
        weights, offsets, across = parts(values)
        logs = log_chances(weights, offsets, across)
        excess = counts[:, None] * (np.exp(logs) - targets)
        pulls = np.concatenate(
            [
                _AMONG_MEMBERS * (weights - weights.mean()) + _SHARPNESS * weights.sum(),
                _OFFSETS * offsets,
                _ACROSS_CLASSES * across.ravel(),
            ]
        )
        slopes = np.concatenate(
            [np.tensordot(own, excess), excess.sum(axis=0), sideways(flat.T @ excess).ravel()]
        )
        return float(values @ pulls / 2 - counts @ (targets * logs).sum(axis=1)), slopes + pulls

    size = members + classes * (1 + flat.shape[1])
    bounds = [(0, None)] * members + [(None, None)] * (size - members)
    found = minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", bounds=bounds).x
    weights, offsets, across = parts(found)
    mixing = np.kron(weights[:, None], directions.T) + across
    return Stack(weights, mixing, base + offsets, np.exp(log_chances(weights, offsets, across)))
