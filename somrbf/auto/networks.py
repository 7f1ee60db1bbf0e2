"""The part of the plan that makes the RBF members: learn distances, lay out cells, fit them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from somrbf.arrays import Flags
from somrbf.auto.atlas import Atlas, CellSize, build_atlas, single_cell
from somrbf.auto.blend import Candidate, blend_weights
from somrbf.auto.cells import ADAPTING_ROWS, FittedCells, fit_cells, join_cells
from somrbf.auto.distance import Distance, adapt_similarity, learn_distance, refine_distance
from somrbf.auto.effort import Effort
from somrbf.auto.link import Link, Linked
from somrbf.auto.similarity import Observations

Run: TypeAlias = Callable[[Callable[..., Any], list[tuple], str], list[Any]]

# Up to this many rows every distance gets a network, and there is no atlas.
_SMALL_TABLE = 1500
_BROAD_TABLE, _HUGE_TABLE = 50_000, 200_000
_BROAD_CELLS = CellSize(won=1200, reach=3000, voices=2)
_SMALL_CELLS = CellSize(won=200, reach=700, voices=5)
_HUGE_TABLE_CELLS = CellSize(won=400, reach=900, voices=2)
_CELLS_PER_CALL, _OPERATIONS_PER_CALL = 40, 2e11
_TYPICAL_CELLS = 12


@dataclass(frozen=True)
class Design:
    """A member that is yet to be fitted."""

    name: str
    distance: Distance
    link: Link | None = None
    cells: CellSize | None = None
    steps: int = 0


def learn_designs(seen: Observations, effort: Effort, run: Run) -> list[Design]:
    """A design for each distance that is worth a network, the most promising first."""
    sample, link = seen.head(effort.learning_rows), Link.of(seen.targets)
    frames = list(dict.fromkeys(recipe.frame for recipe in effort.recipes))
    calls = [(sample.head(_SMALL_TABLE), frame, max(effort.steps * 2 // 3, 6)) for frame in frames]
    plain = dict(zip(frames, run(learn_distance, calls, "scales"), strict=True))
    recipes = [
        (recipe, link if recipe.logarithmic else None) for recipe in effort.recipes if plain[recipe.frame]
    ]
    calls_on = [
        (_linked(sample, link), plain[each.frame], each.extras, effort.steps) for each, link in recipes
    ]
    designs = [
        Design(" ".join([recipe.frame, *recipe.extras, *["log"] * bool(link)]), distance, link)
        for (recipe, link), distance in zip(recipes, run(refine_distance, calls_on, "distance"), strict=True)
    ]
    if not designs:
        return []
    errors = [
        each.link.undo_errors(sample.targets, each.distance.errors)[0] if each.link else each.distance.errors
        for each in designs
    ]
    freedoms = np.array([design.distance.freedom_per_row for design in designs])
    weights, _ = blend_weights(np.column_stack(errors), freedoms, sample.counts)
    designs = [designs[index] for index in np.argsort(-weights, kind="stable")]
    if len(seen) > _SMALL_TABLE:
        return designs[: effort.finalists]
    return designs + [Design(frame, distance) for frame, distance in plain.items() if distance]


def fit_designs(
    seen: Observations, checked: Flags, designs: list[Design], effort: Effort, seed: int, run: Run
) -> list[Candidate]:
    designs = _with_cells(designs, len(seen), effort)
    calls = [(seen.rows, checked, each.distance, each.cells, seed) for each in designs if each.cells]
    built = iter(run(build_atlas, calls, "atlas") if calls else [])
    atlases = [next(built) if each.cells else single_cell(seen.rows, each.distance) for each in designs]
    batches = []
    for design, atlas in zip(designs, atlases, strict=True):
        placed, similarity = (
            replace(_linked(seen, design.link), rows=atlas.coordinates),
            design.distance.similarity,
        )
        if design.cells and len(seen) > 2 * effort.learning_rows:
            # The distance has seen only a thin sample, in which fine structure looks like noise.
            cells = atlas.starts[: -1 : -(-len(atlas.starts) // _TYPICAL_CELLS)]
            blocks = [placed.subset(atlas.members[start : start + ADAPTING_ROWS]) for start in cells]
            [(similarity, _)] = run(
                adapt_similarity, [(similarity, blocks, effort.steps)], "close-up distance"
            )
        batches.append([(*batch, similarity, design.steps) for batch in _batches(placed, checked, atlas)])
    fitted = iter(run(fit_cells, [call for calls in batches for call in calls], "cells"))
    return [
        _candidate(seen, checked, design, atlas, [next(fitted) for _ in calls])
        for design, atlas, calls in zip(designs, atlases, batches, strict=True)
    ]


def _with_cells(designs: list[Design], rows: int, effort: Effort) -> list[Design]:
    """Large networks see far, and small cells adapt to their own neighbourhood. A table gets what it can afford."""
    if rows <= _SMALL_TABLE or (rows <= effort.whole_rows and not effort.cell_steps):
        return designs
    cells = _SMALL_CELLS if rows <= _HUGE_TABLE else _HUGE_TABLE_CELLS
    small = [
        replace(each, name=f"{each.name}, small cells", cells=cells, steps=effort.cell_steps)
        for each in designs
    ]
    if rows <= effort.whole_rows:
        return designs + small[: len(small) // 2 or 1]
    if rows <= _BROAD_TABLE and effort.cell_steps:
        return [
            replace(each, name=f"{each.name}, broad cells", cells=_BROAD_CELLS) for each in designs
        ] + small
    return small if rows <= _HUGE_TABLE else small[: len(small) // 2 or 1]


def _linked(seen: Observations, link: Link | None) -> Observations:
    return replace(seen, targets=link.apply(seen.targets)) if link else seen


def _batches(placed: Observations, checked: Flags, atlas: Atlas) -> list[tuple]:
    """Runs of cells that take a few seconds at most, each with only the rows that it needs."""
    sizes, batches = np.diff(atlas.starts), []
    most = np.clip(_OPERATIONS_PER_CALL / np.mean(sizes**3.0), 1, _CELLS_PER_CALL)
    count = min(len(sizes), max(4, int(np.ceil(len(sizes) / most))))
    for first, last in pairwise(np.arange(count + 1) * len(sizes) // count):
        starts = atlas.starts[first : last + 1]
        needed, members = np.unique(atlas.members[starts[0] : starts[-1]], return_inverse=True)
        batches.append((placed.subset(needed), checked[needed], members, starts - starts[0]))
    return batches


def _candidate(
    seen: Observations, checked: Flags, design: Design, atlas: Atlas, batches: list[FittedCells]
) -> Candidate:
    member, errors, freedom = join_cells(design.distance.coordinates, atlas, checked, batches)
    freedom += design.distance.freedom_per_row
    if design.link is None:
        return Candidate(design.name, member, errors, freedom)
    errors, size = design.link.undo_errors(seen.targets[checked], errors)
    return Candidate(design.name, Linked(member, design.link, size), errors, freedom)
