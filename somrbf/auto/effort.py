"""What each level of `effort` spends."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """A distance to learn: its axes, and what it adds to a scale for each."""

    frame: str
    extras: tuple[str, ...]
    logarithmic: bool = False  # Whether it takes the logarithm of a skewed target.

    @property
    def name(self) -> str:
        return " + ".join([self.frame, *self.extras])


@dataclass(frozen=True)
class Effort:
    recipes: tuple[Recipe, ...]
    steps: int  # Of the search for a distance.
    learning_rows: int  # Distances are learned from a sample of this size.
    finalists: int  # How many of the distances get networks, unless the table is small.
    cell_steps: int  # Of each small cell's search for its own distance.


# They err differently: the richest has the best likelihood, but often not the least error.
STRAIGHT = Recipe("columns", ("mixing",))
_WARPED = Recipe("columns", ("warps", "mixing"), logarithmic=True)
_STEPPED = Recipe("columns", ("warps", "product", "scatter"), logarithmic=True)
_RICHEST = Recipe("columns", ("warps", "product", "mixing", "scatter"))
_PRINCIPAL = Recipe("principal", ("mixing",))

EFFORTS = {
    1: Effort((_RICHEST, _PRINCIPAL), steps=6, learning_rows=1000, finalists=1, cell_steps=0),
    2: Effort(
        (_RICHEST, _WARPED, _PRINCIPAL, STRAIGHT), steps=14, learning_rows=4000, finalists=2, cell_steps=4
    ),
    3: Effort(
        (_RICHEST, _WARPED, _STEPPED, _PRINCIPAL, STRAIGHT),
        steps=30,
        learning_rows=10_000,
        finalists=4,
        cell_steps=8,
    ),
}
