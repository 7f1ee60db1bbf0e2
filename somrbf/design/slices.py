"""An output over pairs of inputs, with the others held at one design."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from somrbf.core.arrays import Flags, Floats
from somrbf.design.space import Space, Variable

_POINTS, _MOST_INPUTS = 61, 3


@dataclass(frozen=True)
class Slice:
    output: str
    variables: tuple[Variable, ...]  # Two, or one if no more can vary.
    grid: Floats  # (points, points, 2), or (points, 1)
    heights: Floats
    allowed: Flags
    design: Floats
    runs: Floats


def slices_through(
    design: Floats,
    space: Space,
    output: str,
    predict: Callable[[Floats], Floats],
    allows: Callable[[Floats], Flags],
    runs: Floats,
) -> list[Slice]:
    """Over the inputs along which the output changes most."""
    numeric = [at for at in space.free if not space.variables[at].choices]
    axes = {at: np.unique(space.variables[at].from_unit(np.linspace(0, 1, _POINTS))) for at in numeric}

    def cut(columns: tuple[int, ...]) -> Slice:
        grid = np.stack(np.meshgrid(*(axes[at] for at in columns)), axis=-1)
        values, shape, kept = np.tile(design, (grid[..., 0].size, 1)), grid.shape[:-1], list(columns)
        values[:, kept] = grid.reshape(len(values), -1)
        variables = tuple(space.variables[at] for at in columns)
        heights, allowed = predict(values).reshape(shape), allows(values).reshape(shape)
        return Slice(output, variables, grid, heights, allowed, design[kept], runs[:, kept])

    leading = sorted(sorted(numeric, key=lambda at: -np.ptp(cut((at,)).heights))[:_MOST_INPUTS])
    return [cut(each) for each in combinations(leading, min(2, len(leading)))] if leading else []
