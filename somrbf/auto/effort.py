"""What each level of `effort` spends."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """A distance to learn: its axes, and what it adds to a scale for each."""

    frame: str
    extras: tuple[str, ...]
    logarithmic: bool = False  # Whether it takes the logarithm of a skewed target.


@dataclass(frozen=True)
class Effort:
    recipes: tuple[Recipe, ...]
    steps: int  # Of the search for a distance.
    learning_rows: int  # Distances are learned from a sample of this size.
    whole_rows: int  # Up to here, one network takes every row.
    finalists: int  # How many of the distances get networks in a table that is not small.
    cell_steps: int  # Of each small cell's search for its own distance.


_FULL = Recipe("columns", ("warps", "product", "mixing", "scatter"))
_SMOOTH = Recipe("columns", ("warps", "mixing"), logarithmic=True)
_STEPPED = Recipe("columns", ("warps", "product", "scatter"), logarithmic=True)
_PRINCIPAL = Recipe("principal", ("mixing", "scatter"))

EFFORTS = {
    1: Effort((_FULL, _PRINCIPAL), 6, 1000, 2000, 1, 0),
    2: Effort((_FULL, _SMOOTH, _PRINCIPAL), 14, 5000, 5000, 2, 4),
    3: Effort((_FULL, _SMOOTH, _STEPPED, _PRINCIPAL), 30, 10_000, 8000, 4, 8),
}
