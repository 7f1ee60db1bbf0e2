"""The part of the plan that makes the RBF members: learn distances, lay out cells, fit them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from somrbf.auto.atlas import Atlas, CellSize, build_atlas, single_cell
from somrbf.auto.blend import Candidate, blend_weights
from somrbf.auto.cells import FittedCells, fit_cells, join_cells
from somrbf.auto.distance import Distance, adapt_close_up, learn_distance, refine_distance
from somrbf.auto.effort import STRAIGHT, Effort
from somrbf.auto.limits import limit_if_better
from somrbf.auto.link import Link, Linked
from somrbf.core.arrays import Flags, Floats
from somrbf.core.plans import Plan, compute
from somrbf.core.training_set import TrainingSet

# The numbers of rows that are thresholds in `_with_cells`.
_TINY, _SMALL, _ONE_NETWORK, _LARGE, _HUGE = 400, 1500, 3500, 50_000, 200_000
_FINE_CELLS = CellSize(won=60, reach=400, adapting=150, active_cells=4)
_SMALL_CELLS = CellSize(won=200, reach=700, adapting=400, active_cells=5)
_BROAD_CELLS = CellSize(won=1200, reach=2500, adapting=400, active_cells=2)
_QUICK_CELLS = CellSize(won=400, reach=900, adapting=400, active_cells=2)
_CELLS_PER_CALL, _OPERATIONS_PER_CALL = 40, 2e11
_TYPICAL_CELLS = 12


@dataclass(frozen=True)
class Specification:
    """A member that is yet to be fitted. Without cells, one network takes every row."""

    name: str
    distance: Distance
    link: Link | None = None
    cells: CellSize | None = None
    steps: int = 0


def specify_networks(training: TrainingSet, effort: Effort) -> Plan[list[Specification]]:
    """A specification for each distance, the most promising first."""
    sample, link = training.head(effort.learning_rows), Link.of(training.targets)
    frames = list(dict.fromkeys(recipe.frame for recipe in effort.recipes))
    starts = [(sample.head(_SMALL), frame, max(effort.steps * 2 // 3, 6)) for frame in frames]
    scaled = yield from compute("auto-scales", "auto: scales", learn_distance, starts)
    plain = {frame: Specification(frame, each) for frame, each in zip(frames, scaled, strict=True) if each}
    specs, calls = [], []
    for recipe in (recipe for recipe in effort.recipes if recipe.frame in plain):
        start, own_link = plain[recipe.frame].distance, link if recipe.logarithmic else None
        specs.append(Specification(recipe.name + (" + log" if own_link else ""), start, own_link))
        calls.append((_linked(sample, own_link), start, recipe, effort.steps))
    if not specs:
        return []
    refined = yield from compute("auto-distance", "auto: distance", refine_distance, calls)
    specs = [replace(spec, distance=distance) for spec, distance in zip(specs, refined, strict=True)]
    errors = np.column_stack([_block_errors(spec, sample) for spec in specs])
    weights, _ = blend_weights(
        errors, np.array([each.parameters_per_row for each in refined]), sample.weights
    )
    specs = [specs[index] for index in np.lexsort([(errors**2).sum(axis=0), -weights])]
    return specs if len(training) > _SMALL else specs + list(plain.values())


def fit_specified_networks(
    training: TrainingSet,
    is_validation: Flags,
    specs: list[Specification],
    effort: Effort,
    seed: int,
) -> Plan[list[Candidate]]:
    specs = _with_cells(specs, len(training), effort)
    layouts = [
        (training.rows, is_validation, each.distance, each.cells, seed) for each in specs if each.cells
    ]
    built = iter((yield from compute("auto-atlas", "auto: atlas", build_atlas, layouts)))
    atlases = [next(built) if each.cells else single_cell(training.rows, each.distance) for each in specs]
    batches = []
    for spec, atlas in zip(specs, atlases, strict=True):
        placed = replace(_linked(training, spec.link), rows=atlas.coordinates)
        covariance = spec.distance.covariance
        adapting = spec.cells.adapting if spec.cells else 1
        if spec.cells and len(training) > max(2 * effort.learning_rows, 10_000):
            starts = atlas.starts[: -1 : -(-len(atlas.starts) // _TYPICAL_CELLS)]
            blocks = [placed.subset(atlas.members[start : start + adapting]) for start in starts]
            call = covariance, blocks, effort.steps
            [covariance] = yield from compute("auto-distance", "auto: close-up", adapt_close_up, [call])
        batches.append(
            [(*each, covariance, adapting, spec.steps) for each in _batches(placed, is_validation, atlas)]
        )
    all_calls = [call for calls in batches for call in calls]
    fitted = iter((yield from compute("auto-cells", "auto: cells", fit_cells, all_calls)))
    return [
        _candidate(training, is_validation, spec, atlas, [next(fitted) for _ in calls])
        for spec, atlas, calls in zip(specs, atlases, batches, strict=True)
    ]


def distance_for_intervals(specs: list[Specification]) -> Distance:
    """One that knows where the noise is larger, unless it fits far worse than the best."""
    distances = [spec.distance for spec in specs if not spec.link]

    def misfit(distance: Distance) -> float:
        return distance.errors.var() * (1 if len(distance.covariance.scatter) else 2)

    return min(distances, key=misfit)


def _with_cells(specs: list[Specification], rows: int, effort: Effort) -> list[Specification]:
    """Large networks see far, and small cells adapt. A table gets what it can afford of both."""

    def in_cells(some: list[Specification], cells: CellSize, steps: int) -> list[Specification]:
        return [
            replace(each, name=f"{each.name}, cells of {cells.won}", cells=cells, steps=steps)
            for each in some
        ]

    leaders, steps = specs[: max(1, effort.finalists // 2)], effort.cell_steps
    if rows <= _SMALL:
        straight = [each for each in specs if each.name == STRAIGHT.name and rows > _TINY]
        return specs + in_cells(straight, _FINE_CELLS, steps)
    if rows > (_HUGE if steps else _LARGE):
        return in_cells(leaders, _QUICK_CELLS, steps)
    broad = leaders if rows <= _ONE_NETWORK else in_cells(leaders if rows <= _LARGE else [], _BROAD_CELLS, 0)
    return broad + in_cells(specs[: effort.finalists] if steps else [], _SMALL_CELLS, steps)


def _linked(training: TrainingSet, link: Link | None) -> TrainingSet:
    return replace(training, targets=link.apply(training.targets)) if link else training


def _block_errors(spec: Specification, sample: TrainingSet) -> Floats:
    errors = spec.distance.errors
    return spec.link.undo_errors(sample.targets, errors)[0] if spec.link else errors


def _batches(placed: TrainingSet, is_validation: Flags, atlas: Atlas) -> list[tuple]:
    """Runs of cells that take a few seconds at most, each with only the rows that it needs."""
    sizes, batches = np.diff(atlas.starts), []
    most = np.clip(_OPERATIONS_PER_CALL / np.mean(sizes**3.0), 1, _CELLS_PER_CALL)
    count = min(len(sizes), max(2, int(np.ceil(len(sizes) / most))))
    for first, last in pairwise(np.arange(count + 1) * len(sizes) // count):
        starts = atlas.starts[first : last + 1]
        needed, members = np.unique(atlas.members[starts[0] : starts[-1]], return_inverse=True)
        batches.append((placed.subset(needed), is_validation[needed], members, starts - starts[0]))
    return batches


def _candidate(
    training: TrainingSet,
    is_validation: Flags,
    spec: Specification,
    atlas: Atlas,
    batches: list[FittedCells],
) -> Candidate:
    member, errors, complexity = join_cells(spec.distance.coordinates, atlas, is_validation, batches)
    candidate = Candidate(spec.name, member, errors, complexity + spec.distance.parameters_per_row)
    if spec.link:
        errors, size = spec.link.undo_errors(training.targets[is_validation], errors)
        candidate = replace(candidate, member=Linked(member, spec.link, size), errors=errors)
    return limit_if_better(candidate, training.targets, is_validation)
