"""The few levels that a designed experiment sets an input to."""

import math
from collections.abc import Sequence

import numpy as np

from somrbf.core.arrays import Floats, Integers

_MOST_LEVELS, _LONE_SHARE = 20, 0.02
# Settings that were measured jitter, so they need more rows to tell a level from a chance cluster.
_ROWS_PER_EXACT_LEVEL, _ROWS_PER_MEASURED_LEVEL = 3, 4
# Measured levels lie this many times further apart than any two neighbours within one, and this many of
# their own deviations.
_CLEAR_GAP, _CLEAR_DEVIATIONS = 3.0, 8.0
_SAMPLE_ROWS = 20_000
_CROSSED_SHARE = 0.75


def levels_of(values: Floats, most: int = _MOST_LEVELS) -> Floats:
    """The levels in rising order, or none if the values vary freely."""
    if len(values) > _SAMPLE_ROWS:
        values = np.random.default_rng(0).choice(values, _SAMPLE_ROWS, replace=False)
    ordered = np.sort(values)
    gaps = np.diff(ordered)
    widest = np.append(np.sort(gaps)[::-1], 0)[:most]
    if not (clear := np.flatnonzero(widest[:-1] > _CLEAR_GAP * widest[1:])).size:
        return ordered[:0]
    # From the finest cut to the coarsest, since levels may themselves be unevenly spaced.
    for last in clear[::-1]:
        clusters = np.split(ordered, np.flatnonzero(gaps >= widest[last]) + 1)
        levels, sizes = np.array([np.median(each) for each in clusters]), np.array([*map(len, clusters)])
        spacing = np.minimum(np.diff(levels, prepend=-np.inf), np.diff(levels, append=np.inf))
        jitter = np.sqrt(np.mean(((ordered - levels.repeat(sizes)) / spacing.repeat(sizes)) ** 2))
        enough = len(values) >= len(levels) * (_ROWS_PER_MEASURED_LEVEL if jitter else _ROWS_PER_EXACT_LEVEL)
        shared = np.count_nonzero(sizes == 1) <= _LONE_SHARE * len(values)
        # A long tail, cut off from the rest by one gap, is no level.
        even = not jitter or sizes.max() <= 4 * sizes.min()
        if enough and shared and even and jitter * _CLEAR_DEVIATIONS < 1:
            return levels
    return ordered[:0]


def nearest_level(values: Floats, levels: Floats) -> Integers:
    return np.searchsorted(levels[:-1] + np.diff(levels) / 2, values)


def jitter_of(values: Floats, levels: Floats) -> Floats:
    """For each level, how far from it its values lie at most."""
    codes, jitter = nearest_level(values, levels), np.zeros(len(levels))
    if len(levels):
        np.maximum.at(jitter, codes, np.abs(values - levels[codes]))
    return jitter


def is_factorial(rows: Floats, levels: Sequence[Floats]) -> bool:
    """Whether every input that varies has levels, and the rows hold most combinations of two or more."""
    if any(not len(own) and np.ptp(values) for values, own in zip(rows.T, levels, strict=True)):
        return False
    crossed = [at for at, own in enumerate(levels) if len(own) > 2]
    combinations = math.prod(len(levels[at]) for at in crossed)
    if len(crossed) < 2 or combinations * _CROSSED_SHARE > len(rows):
        return False
    codes = np.column_stack([nearest_level(rows[:, at], levels[at]) for at in crossed])
    return len(np.unique(codes, axis=0)) >= _CROSSED_SHARE * combinations


def between_levels(rows: Floats, levels: Sequence[Floats], count: int = 500) -> Floats:
    """Rows like these, with each input of three levels or more anywhere within its range."""
    random = np.random.default_rng(0)
    moved = rows[random.integers(len(rows), size=count)]
    for column, own in enumerate(levels):
        if len(own) > 2:
            moved[:, column] = np.interp(random.uniform(0, len(own) - 1, count), np.arange(len(own)), own)
    return moved
