"""The data that the benchmarks share."""

import numpy as np

from somrbf.synthetic.manifolds import embed


def surface(rows: int, columns: int, dimensions: int = 3, seed: int = 0) -> np.ndarray:
    random = np.random.default_rng(seed)
    return random.normal(embed("curved", random.uniform(-10, 10, (rows, dimensions)), columns), 0.02)


def roll(rows: int, seed: int = 0) -> np.ndarray:
    return embed("double_swiss_roll", np.random.default_rng(seed).uniform(-10, 10, (rows, 2)), None)


def noise(rows: int, columns: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).normal(size=(rows, columns))


def clusters(rows: int, columns: int, seed: int = 0) -> np.ndarray:
    """Eight groups, which spread along five shared directions, with noise in every column."""
    random = np.random.default_rng(seed)
    table = random.standard_normal((rows, columns))
    sources = np.c_[np.eye(8)[random.integers(8, size=rows)], random.normal(size=(rows, 5)) / np.arange(2, 7)]
    table += sources @ random.normal(scale=4, size=(13, columns))
    return table
