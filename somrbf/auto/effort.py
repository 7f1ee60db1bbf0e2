"""What each level of `effort` spends."""

from dataclasses import dataclass, replace

from somrbf.core.errors import check_number


@dataclass(frozen=True)
class Recipe:
    """A distance to learn: its axes, and what it adds to a scale for each. See docs/auto.md."""

    frame: str
    extras: tuple[str, ...]

    @property
    def name(self) -> str:
        return " + ".join([self.frame, *self.extras])


FEW_ROWS = 400

# They err differently: the richest has the best likelihood, but often not the least error.
STRAIGHT = Recipe("columns", ("mixing",))
_WARPED = Recipe("columns", ("warps", "mixing", "log"))
_STEPPED = Recipe("columns", ("warps", "product", "scatter", "log"))
_RICHEST = Recipe("columns", ("warps", "product", "mixing", "scatter"))
_PRINCIPAL = Recipe("principal", ("mixing",))
_EXACT = Recipe("columns", ("trend", "additive", "exact"))
POWERS = Recipe("columns", ("trend", "radial", "additive", "powers", "exact"))
_LOGARITHMS = Recipe("columns", ("trend", "radial", "additive", "logarithms"))
_NOISY_POWERS = Recipe("columns", ("trend", "radial", "additive", "powers"))
# A product or a warp can fit a full factorial exactly, and be anything between its levels.
_FOR_FACTORIALS = (
    STRAIGHT,
    Recipe("columns", ("trend", "radial")),
    Recipe("columns", ("trend", "radial", "powers")),
    Recipe("columns", ("trend", "radial", "logarithms")),
)

_FOR_FEW = (POWERS, _LOGARITHMS, _EXACT, _RICHEST, STRAIGHT, _PRINCIPAL)
_FOR_MANY = (_RICHEST, _WARPED, _PRINCIPAL, STRAIGHT, _NOISY_POWERS)


@dataclass(frozen=True)
class Effort:
    few_rows: tuple[Recipe, ...]  # The recipes for a table of up to `FEW_ROWS`, and for a larger one.
    many_rows: tuple[Recipe, ...]
    steps: int  # Of the search for a distance.
    learning_rows: int  # Distances are learned from a sample of this size.
    finalists: int  # How many of the distances get networks, unless the table is small.
    cell_steps: int  # Of each small cell's search for its own distance.
    for_factorials: tuple[Recipe, ...] = _FOR_FACTORIALS
    both_frames: bool = True  # Whether a small table goes on from the worse of the two frames too.


EFFORTS = {
    1: Effort(
        (POWERS, _RICHEST, _PRINCIPAL),
        (_RICHEST, _PRINCIPAL),
        steps=6,
        learning_rows=1000,
        finalists=1,
        cell_steps=0,
    ),
    2: Effort(_FOR_FEW, _FOR_MANY, steps=14, learning_rows=4000, finalists=2, cell_steps=4),
    3: Effort(
        (*_FOR_FEW, _NOISY_POWERS, _WARPED, _STEPPED),
        (*_FOR_MANY, _STEPPED, _LOGARITHMS),
        steps=30,
        learning_rows=10_000,
        finalists=4,
        cell_steps=8,
    ),
}

# Indicators have no trend and no powers, and a model of their noise would only learn where the borders are.
_FOR_CLASSES = (Recipe("columns", ("warps", "product", "mixing")), _PRINCIPAL, STRAIGHT)
# A label says less than a number, so a longer search fits its noise.
_STEPS_FOR_CLASSES = {1: 5, 2: 9, 3: 14}
# Among more columns, as in pixels or spectra, no single one matters enough to warp or to adapt in a cell.
_WIDE = 32


def effort_for_classes(effort: int, columns: int) -> Effort:
    usual, is_wide = EFFORTS[effort], columns > _WIDE and effort < max(EFFORTS)
    recipes = (_PRINCIPAL, STRAIGHT) if is_wide else _FOR_CLASSES
    return replace(
        usual,
        few_rows=recipes,
        many_rows=recipes,
        for_factorials=recipes,
        steps=_STEPS_FOR_CLASSES[effort],
        cell_steps=0 if is_wide else usual.cell_steps,
        both_frames=not is_wide,
    )


def check_effort(effort: int) -> None:
    check_number("effort", effort, at_least=min(EFFORTS), at_most=max(EFFORTS), whole=True)
