"""Slow, obvious versions of what `somrbf.auto` computes."""

import numpy as np
from scipy.optimize import brentq


def similarities(similarity, rows, centres):
    count = int(np.sqrt(2 * len(similarity.mixing))) + 1
    mixing = np.zeros((len(similarity.scales),) * 2)
    mixing[np.triu_indices(count, 1)] = similarity.mixing
    metric = np.diag(np.exp(similarity.scales)) @ (np.eye(len(mixing)) + mixing + mixing.T)
    gaps = rows[:, None] - centres
    a, b, c = (np.linalg.norm(gaps @ metric, axis=2) * p for p in np.exp(similarity.sharpness))
    shares = 1 / (1 + np.exp(-similarity.shares))
    steps = np.abs(gaps[:, :, : len(shares)]) * np.exp(similarity.rates)
    product = np.prod(1 - shares + shares * np.exp(-steps), axis=2)
    parts = np.exp(-a), (1 + b + b**2 / 3) * np.exp(-b), np.exp(-(c**2) / 2), product, 1
    return sum(weight * part for weight, part in zip(np.exp(similarity.amplitudes), parts, strict=False))


def covariance(similarity, seen):
    siblings, noise = np.exp(similarity.amplitudes[-2:])
    noise = noise * np.exp(np.tanh(seen.rows[:, : len(similarity.scatter)] / 2) @ similarity.scatter)
    matrix = similarities(similarity, seen.rows, seen.rows) + np.diag(noise / seen.counts)
    return matrix if seen.groups is None else matrix + siblings * (seen.groups[:, None] == seen.groups)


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
