"""The part of the plan that makes the RBF members: learn distances, lay out cells, fit them."""

from dataclasses import dataclass, replace
from itertools import pairwise, starmap

import numpy as np

from somrbf.auto.atlas import Atlas, CellSize, build_atlas, single_cell
from somrbf.auto.blend import Candidate, blend_weights
from somrbf.auto.cells import FittedCells, fit_cells, join_cells
from somrbf.auto.distance import Distance, Learned
from somrbf.auto.effort import FEW_ROWS, STRAIGHT, Effort, Recipe
from somrbf.auto.limits import limit_if_better
from somrbf.auto.powers import PowerTransform, Transformed
from somrbf.auto.preparation import Prepared
from somrbf.auto.pruning import pruned
from somrbf.auto.recipes import adapt_close_up, learn_recipe, learn_scales
from somrbf.core.arrays import Flags, Floats
from somrbf.core.plans import Plan, compute
from somrbf.core.training_set import TrainingSet

# The numbers of rows that are thresholds in `_with_cells`.
_SMALL, _ONE_NETWORK, _LARGE, _HUGE = 1500, 3500, 50_000, 200_000
_FINE_CELLS = CellSize(won=60, reach=400, adapting=150, active_cells=4)
_SMALL_CELLS = CellSize(won=200, reach=700, adapting=400, active_cells=5)
_BROAD_CELLS = CellSize(won=1200, reach=2500, adapting=400, active_cells=2)
_QUICK_CELLS = CellSize(won=400, reach=900, adapting=400, active_cells=2)
_CELLS_PER_CALL, _OPERATIONS_PER_CALL = 40, 2e11
_TYPICAL_CELLS = 12
# Principal axes are worth a search where the columns' spread differs this much between directions.
_LEAST_ELONGATION = 2.5


@dataclass(frozen=True)
class Specification:
    """A member that is yet to be fitted. Without cells, one network takes every row."""

    name: str
    learned: Learned
    cells: CellSize | None = None
    steps: int = 0


def specify_networks(prepared: Prepared, effort: Effort) -> Plan[list[Specification]]:
    """A specification for each distance, the most promising first."""
    training, poles = prepared.training, prepared.poles
    sample = training.head(effort.learning_rows)
    recipes = effort.few_rows if len(training) <= FEW_ROWS else effort.many_rows
    recipes = effort.for_factorials if prepared.is_factorial else recipes
    frames = ["columns", "principal"] if _is_elongated(sample.head(_SMALL).rows) else ["columns"]
    starts = [(sample.head(_SMALL), frame, max(effort.steps * 2 // 3, 6)) for frame in frames]
    scaled = yield from compute("auto-scales", "auto: scales", learn_scales, starts)
    plain = {frame: learned for frame, learned in zip(frames, scaled, strict=True) if learned}
    if len(plain) > 1 and (len(training) > _SMALL or not effort.both_frames):
        # With enough rows a full metric can be learned from either start, so only the better one goes on.
        worse = min(plain, key=lambda frame: plain[frame].evidence)
        recipes = tuple(recipe for recipe in recipes if recipe != Recipe(worse, STRAIGHT.extras))
    if not (usable := [recipe for recipe in recipes if recipe.frame in plain]):
        return []
    calls = [(sample, plain[recipe.frame].distance, recipe, poles, effort.steps) for recipe in usable]
    refined = yield from compute("auto-distance", "auto: distance", learn_recipe, calls)
    errors = np.column_stack(
        [_undone(one.distance, sample.targets, one.errors)[0].ravel() for one in refined]
    )
    counts = sample.weights.repeat(len(errors) // len(sample))
    weights = blend_weights(errors, np.array([each.parameters_per_row for each in refined]), counts)
    order = np.lexsort([(errors**2).sum(axis=0), -weights])
    specs = [Specification(usable[at].name, refined[at]) for at in order]
    return specs if len(training) > _SMALL else specs + list(starmap(Specification, plain.items()))


def _is_elongated(rows: Floats) -> bool:
    spreads = np.linalg.svd(rows[:, np.ptp(rows, axis=0) > 0], compute_uv=False)
    return bool(spreads[0] > _LEAST_ELONGATION * spreads[-1])


def fit_specified_networks(
    training: TrainingSet,
    is_validation: Flags,
    specs: list[Specification],
    effort: Effort,
    seed: int,
) -> Plan[list[Candidate]]:
    specs = _with_cells(specs, len(training), effort)
    layouts = [
        (training.rows, is_validation, spec.learned.distance, spec.cells, seed)
        for spec in specs
        if spec.cells
    ]
    built = iter((yield from compute("auto-atlas", "auto: atlas", build_atlas, layouts)))
    atlases = [
        next(built) if spec.cells else single_cell(training.rows, spec.learned.distance) for spec in specs
    ]
    batches = []
    for spec, atlas in zip(specs, atlases, strict=True):
        target, covariance = spec.learned.distance.target, spec.learned.distance.covariance
        targets = target.apply(training.targets) if target else training.targets
        placed = replace(training, rows=atlas.coordinates, targets=targets)
        adapting = spec.cells.adapting if spec.cells else 1
        if spec.cells and len(training) > max(2 * effort.learning_rows, 10_000):
            starts = atlas.starts[: -1 : -(-len(atlas.starts) // _TYPICAL_CELLS)]
            blocks = [placed.subset(atlas.members[start : start + adapting]) for start in starts]
            call = covariance, blocks, effort.steps
            [covariance] = yield from compute("auto-distance", "auto: close-up", adapt_close_up, [call])
        elif len(training) > _SMALL:
            sample = placed.head(effort.learning_rows)
            [covariance] = yield from compute(
                "auto-distance", "auto: pruning", pruned, [(covariance, sample)]
            )
        batches.append(
            [(*each, covariance, adapting, spec.steps) for each in _batches(placed, is_validation, atlas)]
        )
    all_calls = [call for calls in batches for call in calls]
    fitted = iter((yield from compute("auto-cells", "auto: cells", fit_cells, all_calls)))
    return [
        _candidate(training, is_validation, spec, atlas, [next(fitted) for _ in calls])
        for spec, atlas, calls in zip(specs, atlases, batches, strict=True)
    ]


def _with_cells(specs: list[Specification], rows: int, effort: Effort) -> list[Specification]:
    """Large networks see far, and small cells adapt. A table gets what it can afford of both."""

    def in_cells(some: list[Specification], cells: CellSize, steps: int) -> list[Specification]:
        return [
            replace(each, name=f"{each.name}, cells of {cells.won}", cells=cells, steps=steps)
            for each in some
        ]

    leaders, steps = specs[: max(1, effort.finalists // 2)], effort.cell_steps
    if rows <= _SMALL:
        straight = [each for each in specs if each.name == STRAIGHT.name and rows > FEW_ROWS and steps]
        return specs + in_cells(straight, _FINE_CELLS, steps)
    if rows > (_HUGE if steps else _LARGE):
        return in_cells(leaders, _QUICK_CELLS, steps)
    broad = leaders if rows <= _ONE_NETWORK else in_cells(leaders if rows <= _LARGE else [], _BROAD_CELLS, 0)
    return broad + in_cells(specs[: effort.finalists] if steps else [], _SMALL_CELLS, steps)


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
    training: TrainingSet, is_validation: Flags, spec: Specification, atlas: Atlas, batches: list[FittedCells]
) -> Candidate:
    distance = spec.learned.distance
    networks, errors, complexity = join_cells(distance.coordinates, atlas, is_validation, batches)
    errors, target = _undone(distance, training.targets[is_validation], errors)
    member = Transformed(networks, distance.inputs, target) if distance.inputs or target else networks
    candidate = Candidate(
        spec.name, member, errors, complexity + spec.learned.parameters_per_row, spec.learned
    )
    # A trend is there to go beyond the range, and the softmax bounds the scores of classes.
    if (len(distance.covariance.trend) and len(training) <= FEW_ROWS) or errors.ndim > 1:
        return candidate
    return limit_if_better(candidate, training.targets, is_validation)


def _undone(distance: Distance, targets: Floats, errors: Floats) -> tuple[Floats, PowerTransform | None]:
    """The targets' errors from those of their powers, and the way back to the targets.

    With noise, the way back gives a median. Many rows show the factor that makes it a mean (Duan's smearing).
    """
    if not (target := distance.target):
        return errors, None
    images = target.apply(targets) - errors
    if len(targets) > FEW_ROWS:
        factor = (targets - target.poles).sum() / (target.undo(images) - target.poles).sum()
        target = replace(target, units=target.units * np.clip(factor, 0.5, 2))
    return targets - target.undo(images), target
