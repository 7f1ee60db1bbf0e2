"""Slow, obvious versions of what `somrbf.auto` computes."""

import numpy as np
from scipy.optimize import brentq


def covariances(covariance, rows, centres):
    count = int(np.sqrt(2 * len(covariance.mixing))) + 1
    mixing = np.zeros((len(covariance.scales),) * 2)
    mixing[np.triu_indices(count, 1)] = covariance.mixing
    metric = np.diag(np.exp(covariance.scales)) @ (np.eye(len(mixing)) + mixing + mixing.T)
    gaps = rows[:, None] - centres
    a, b, c = (np.linalg.norm(gaps @ metric, axis=2) * p for p in np.exp(covariance.sharpness))
    shares = 1 / (1 + np.exp(-covariance.shares))
    steps = np.abs(gaps[:, :, : len(shares)]) * np.exp(covariance.rates)
    product = np.prod(1 - shares + shares * np.exp(-(steps**2) / 2 if covariance.smooth else -steps), axis=2)
    parts = np.exp(-a), (1 + b + b**2 / 3) * np.exp(-b), np.exp(-(c**2) / 2), product, 1
    sloped = len(covariance.trend)
    trend = rows[:, :sloped] * np.exp(covariance.trend) @ centres[:, :sloped].T
    return trend + sum(w * part for w, part in zip(np.exp(covariance.amplitudes), parts, strict=False))


def covariance(covariance, training):
    siblings, noise = np.exp(covariance.amplitudes[-2:])
    noise = noise * np.exp(np.tanh(training.rows[:, : len(covariance.scatter)] / 2) @ covariance.scatter)
    noise = noise / training.weights ** next(iter(covariance.weighting), 1)
    matrix = covariances(covariance, training.rows, training.rows) + np.diag(noise)
    return (
        matrix
        if training.groups is None
        else matrix + siblings * (training.groups[:, None] == training.groups)
    )


def log_likelihood(matrices, targets):
    """Of independent blocks at their best common variance, without its constant."""
    count = sum(map(len, targets))
    variance = (
        sum(y @ np.linalg.solve(matrix, y) for matrix, y in zip(matrices, targets, strict=True)) / count
    )
    return -(count * np.log(variance) + sum(np.linalg.slogdet(matrix)[1] for matrix in matrices)) / 2


def held_out(matrix, targets, groups):
    """Errors and variances from refitting without each group."""
    errors, variances = np.empty((2, len(targets)))
    for group in np.unique(groups):
        left, kept = groups == group, groups != group
        gains = np.linalg.solve(matrix[kept][:, kept], matrix[kept][:, left]).T
        errors[left] = targets[left] - gains @ targets[kept]
        variances[left] = np.diag(matrix[left][:, left] - gains @ matrix[kept][:, left])
    return errors, variances


def gate_weights(gates, coordinates):
    squared = ((coordinates @ gates.chart)[:, None] - gates.prototypes) ** 2
    weights = []
    for each in squared.sum(axis=2):
        scores = np.log(each + 0.01) / gates.overlap + each / 30
        scores -= scores.min()
        level = brentq(lambda level, s=scores: (np.maximum(level - s, 0) ** 2).sum() - 1, 0, 2, xtol=1e-14)
        weights.append(np.maximum(level - scores, 0) ** 2)
    return np.array(weights)


def differences(function, point, step=1e-6):
    """Central differences along the last axis of `point`, stacked on a last axis."""
    moves = step * np.eye(point.shape[-1])
    return np.stack([(function(point + move) - function(point - move)) / (2 * step) for move in moves], -1)
