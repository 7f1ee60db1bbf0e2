"""Prediction intervals, calibrated on held-out errors."""

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.evaluation.coverage import COVERAGE
from somrbf.evaluation.sample import HeldOut, Labels


def scaled_errors(labels: list[Labels], outcomes: list[HeldOut]) -> list[Floats]:
    """For each fold, the size of each error in units of the model's own guess at it."""
    return [
        np.abs(outcome.predictions - truth.test)
        / (1 if outcome.spreads is None else np.maximum(outcome.spreads, 1e-300))
        for truth, outcome in zip(labels, outcomes, strict=True)
    ]


def margins_of(errors: list[Floats], groups: int | None = None) -> Floats:
    """The conformal quantile for each target. Few independent rows, or few groups, push it outwards."""
    pooled = np.concatenate(errors)
    level = min(1.0, COVERAGE * (1 + 1 / (groups or len(pooled))))
    return np.quantile(pooled, level, axis=0, method="inverted_cdf")


def crossed_coverage(errors: list[Floats], groups: int | None) -> Floats:
    """The share of each fold's rows inside intervals that the other folds calibrated."""
    inside = [own <= margins_of(errors[:at] + errors[at + 1 :], groups) for at, own in enumerate(errors)]
    return np.concatenate(inside).mean(axis=0)
