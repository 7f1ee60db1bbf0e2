"""The part of the plan that makes the RBF members: learn distances, lay out cells, fit them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from somrbf.auto.atlas import Atlas, CellSize, build_atlas, single_cell
from somrbf.auto.blend import Candidate, blend_weights
from somrbf.auto.cells import FittedCells, fit_cells, join_cells
from somrbf.auto.covariance import Observations
from somrbf.auto.distance import Distance, adapt_close_up, learn_distance, refine_distance
from somrbf.auto.effort import STRAIGHT, Effort
from somrbf.auto.limits import limit_if_better
from somrbf.auto.link import Link, Linked
from somrbf.core.arrays import Flags, Floats

Run: TypeAlias = Callable[[Callable[..., Any], list[tuple], str], list[Any]]

# The numbers of rows at which `_with_cells` changes its mind.
_TINY, _SMALL, _ONE_NETWORK, _LARGE, _HUGE = 400, 1500, 3500, 50_000, 200_000
_FINE_CELLS = CellSize(won=60, reach=400, adapting=150, voices=4)
_SMALL_CELLS = CellSize(won=200, reach=700, adapting=400, voices=5)
_BROAD_CELLS = CellSize(won=1200, reach=2500, adapting=400, voices=2)
_QUICK_CELLS = CellSize(won=400, reach=900, adapting=400, voices=2)
_CELLS_PER_CALL, _OPERATIONS_PER_CALL = 40, 2e11
_TYPICAL_CELLS = 12


@dataclass(frozen=True)
class Design:
    """A member that is yet to be fitted. Without cells, one network takes every row."""

    name: str
    distance: Distance
    link: Link | None = None
    cells: CellSize | None = None
    steps: int = 0


def learn_designs(seen: Observations, effort: Effort, run: Run) -> list[Design]:
    """A design for each distance, the most promising first."""
    sample, link = seen.head(effort.learning_rows), Link.of(seen.targets)
    frames = list(dict.fromkeys(recipe.frame for recipe in effort.recipes))
    starts = [(sample.head(_SMALL), frame, max(effort.steps * 2 // 3, 6)) for frame in frames]
    plain = {
        frame: Design(frame, distance)
        for frame, distance in zip(frames, run(learn_distance, starts, "scales"), strict=True)
        if distance
    }
    designs, calls = [], []
    for recipe in (recipe for recipe in effort.recipes if recipe.frame in plain):
        start, own_link = plain[recipe.frame].distance, link if recipe.logarithmic else None
        designs.append(Design(recipe.name + (" + log" if own_link else ""), start, own_link))
        calls.append((_linked(sample, own_link), start, recipe, effort.steps))
    if not designs:
        return []
    refined = run(refine_distance, calls, "distance")
    designs = [replace(design, distance=distance) for design, distance in zip(designs, refined, strict=True)]
    errors = np.column_stack([_block_errors(design, sample) for design in designs])
    weights, _ = blend_weights(errors, np.array([each.freedom_per_row for each in refined]), sample.counts)
    designs = [designs[index] for index in np.lexsort([(errors**2).sum(axis=0), -weights])]
    return designs if len(seen) > _SMALL else designs + list(plain.values())


def fit_designs(
    seen: Observations, checked: Flags, designs: list[Design], effort: Effort, seed: int, run: Run
) -> list[Candidate]:
    designs = _with_cells(designs, len(seen), effort)
    layouts = [(seen.rows, checked, each.distance, each.cells, seed) for each in designs if each.cells]
    built = iter(run(build_atlas, layouts, "atlas") if layouts else [])
    atlases = [next(built) if each.cells else single_cell(seen.rows, each.distance) for each in designs]
    batches = []
    for design, atlas in zip(designs, atlases, strict=True):
        placed = replace(_linked(seen, design.link), rows=atlas.coordinates)
        similarity, adapting = design.distance.similarity, design.cells.adapting if design.cells else 1
        if design.cells and len(seen) > max(2 * effort.learning_rows, 10_000):
            starts = atlas.starts[: -1 : -(-len(atlas.starts) // _TYPICAL_CELLS)]
            blocks = [placed.subset(atlas.members[start : start + adapting]) for start in starts]
            [similarity] = run(adapt_close_up, [(similarity, blocks, effort.steps)], "close-up distance")
        batches.append(
            [(*each, similarity, adapting, design.steps) for each in _batches(placed, checked, atlas)]
        )
    fitted = iter(run(fit_cells, [call for calls in batches for call in calls], "cells"))
    return [
        _candidate(seen, checked, design, atlas, [next(fitted) for _ in calls])
        for design, atlas, calls in zip(designs, atlases, batches, strict=True)
    ]


def distance_for_intervals(designs: list[Design]) -> Distance:
    """One that knows where the noise is larger, unless it fits far worse than the best."""
    distances = [design.distance for design in designs if not design.link]

    def misfit(distance: Distance) -> float:
        return distance.errors.var() * (1 if len(distance.similarity.scatter) else 2)

    return min(distances, key=misfit)


def _with_cells(designs: list[Design], rows: int, effort: Effort) -> list[Design]:
    """Large networks see far, and small cells adapt. A table gets what it can afford of both."""

    def in_cells(some: list[Design], cells: CellSize, steps: int) -> list[Design]:
        return [
            replace(each, name=f"{each.name}, cells of {cells.won}", cells=cells, steps=steps)
            for each in some
        ]

    leaders, steps = designs[: max(1, effort.finalists // 2)], effort.cell_steps
    if rows <= _SMALL:
        straight = [each for each in designs if each.name == STRAIGHT.name and rows > _TINY]
        return designs + in_cells(straight, _FINE_CELLS, steps)
    if rows > (_HUGE if steps else _LARGE):
        return in_cells(leaders, _QUICK_CELLS, steps)
    broad = leaders if rows <= _ONE_NETWORK else in_cells(leaders if rows <= _LARGE else [], _BROAD_CELLS, 0)
    return broad + in_cells(designs[: effort.finalists] if steps else [], _SMALL_CELLS, steps)


def _linked(seen: Observations, link: Link | None) -> Observations:
    return replace(seen, targets=link.apply(seen.targets)) if link else seen


def _block_errors(design: Design, sample: Observations) -> Floats:
    errors = design.distance.errors
    return design.link.undo_errors(sample.targets, errors)[0] if design.link else errors


def _batches(placed: Observations, checked: Flags, atlas: Atlas) -> list[tuple]:
    """Runs of cells that take a few seconds at most, each with only the rows that it needs."""
    sizes, batches = np.diff(atlas.starts), []
    most = np.clip(_OPERATIONS_PER_CALL / np.mean(sizes**3.0), 1, _CELLS_PER_CALL)
    count = min(len(sizes), max(2, int(np.ceil(len(sizes) / most))))
    for first, last in pairwise(np.arange(count + 1) * len(sizes) // count):
        starts = atlas.starts[first : last + 1]
        needed, members = np.unique(atlas.members[starts[0] : starts[-1]], return_inverse=True)
        batches.append((placed.subset(needed), checked[needed], members, starts - starts[0]))
    return batches


def _candidate(
    seen: Observations, checked: Flags, design: Design, atlas: Atlas, batches: list[FittedCells]
) -> Candidate:
    member, errors, freedom = join_cells(design.distance.coordinates, atlas, checked, batches)
    candidate = Candidate(design.name, member, errors, freedom + design.distance.freedom_per_row)
    if design.link:
        errors, size = design.link.undo_errors(seen.targets[checked], errors)
        candidate = replace(candidate, member=Linked(member, design.link, size), errors=errors)
    return limit_if_better(candidate, seen.targets, checked)
