"""Slow, obvious references for the SOM's kernels."""

import numpy as np


def lattice(shape):
    return np.array(list(np.ndindex(*shape)), dtype=float)


def winner(x, prototypes):
    """Squares are added column by column, as the kernels add them, so that even ties agree."""
    squares = np.zeros(len(prototypes), prototypes.dtype)
    for column, value in enumerate(x):
        if not np.isnan(value):
            squares += (prototypes[:, column] - value) ** 2
    return squares.argmin()


def winners(rows, prototypes):
    return np.array([winner(x, prototypes) for x in rows])


def influence(positions, node, radius, neighbourhood):
    distances = np.linalg.norm(positions - positions[node], axis=1)
    if neighbourhood == "bubble":
        return (distances < radius).astype(float)
    sigma = radius / 2
    return np.exp(-(distances**2) / (2 * sigma**2)) * (distances < 3 * sigma)


def online_som(rows, start, shape, epochs, radius, decay, rate=0.1, neighbourhood="bubble"):
    prototypes, positions = start.copy(), lattice(shape)
    for _ in range(epochs):
        for x in rows:
            weights = influence(positions, winner(x, prototypes), radius, neighbourhood).astype(rows.dtype)
            prototypes += (weights * rate)[:, None] * np.nan_to_num(x - prototypes)
        radius *= decay
    return prototypes


def batch_som(rows, start, shape, epochs, radius, decay, neighbourhood="bubble"):
    prototypes, positions = start.copy(), lattice(shape)
    for _ in range(epochs):
        weights = np.array(
            [influence(positions, node, radius, neighbourhood) for node in winners(rows, prototypes)]
        )
        totals, counts = weights.T @ np.nan_to_num(rows), weights.T @ ~np.isnan(rows)
        prototypes[counts > 0] = totals[counts > 0] / counts[counts > 0]
        radius *= decay
    return prototypes
