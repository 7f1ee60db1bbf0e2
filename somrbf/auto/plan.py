"""The whole fit, as calls to pure stages. The caller decides how to run them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from somrbf.arrays import Flags, Floats, Integers
from somrbf.auto.atlas import Layout, build_atlas, single_cell
from somrbf.auto.axes import column_axes, principal_axes
from somrbf.auto.blend import Candidate, blend_weights
from somrbf.auto.cells import fit_cells, join_cells
from somrbf.auto.distance import Distance, learn_scales, refine_distance
from somrbf.auto.intervals import Intervals, Uncertainty
from somrbf.auto.linear import fit_planes
from somrbf.auto.model import AutoModel, Blend
from somrbf.auto.similarity import Observations
from somrbf.errors import InputError, check_number
from somrbf.network.scaling import Scaling
from somrbf.network.training_set import TrainingSet, distinct_rows

Run: TypeAlias = Callable[[Callable[..., Any], list[tuple], str], list[Any]]


def learn_distance(seen: Observations, frame: str, steps: int) -> Distance | None:
    axes, spreads = column_axes(seen.rows, seen.targets) if frame == "columns" else principal_axes(seen.rows)
    return learn_scales(seen, axes, spreads, steps) if len(spreads) else None


STAGES = (fit_planes, learn_distance, refine_distance, build_atlas, fit_cells, blend_weights)


@dataclass(frozen=True)
class Effort:
    recipes: tuple[tuple[str, ...], ...]
    steps: int
    learning_rows: int
    whole_rows: int
    cell_steps: int


_FULL = ("columns", "warps", "mixing")
_STEPS = ("columns", "warps", "product", "mixing", "scatter")
_PRINCIPAL = ("principal", "mixing")
EFFORTS = {
    1: Effort((_FULL, _PRINCIPAL), 8, 1500, 2000, 0),
    2: Effort((_FULL, _STEPS, _PRINCIPAL), 16, 5000, 5000, 4),
    3: Effort((_FULL, _STEPS, _PRINCIPAL), 30, 10000, 8000, 8),
}
_CHECKED_ROWS = 2500
_PLANE_ROWS = 50_000
_CELLS_PER_BATCH = 50


def fit_auto(X: Floats, y: Floats, groups: Integers | None, effort: int, seed: int, run: Run) -> AutoModel:
    """`run(stage, calls, label)` gives the stage's result for each tuple of arguments in `calls`."""
    check_number("effort", effort, at_least=min(EFFORTS), at_most=max(EFFORTS), whole=True)
    targets = y.reshape(len(y), -1).T
    return AutoModel(
        tuple(_fit_target(X, target, groups, EFFORTS[effort], seed, run) for target in targets), y.ndim == 1
    )


def _fit_target(X: Floats, y: Floats, groups: Integers | None, effort: Effort, seed: int, run: Run) -> Blend:
    labelled = ~np.isnan(y)
    if not labelled.any():
        raise InputError("No row has a target: y is NaN throughout.")
    X, y, groups = X[labelled], y[labelled], None if groups is None else groups[labelled]
    units = Scaling.of(y[:, None], standardize=True)
    scaled = units.apply(y[:, None])[:, 0]
    training = TrainingSet.of(X, scaled, True, groups=groups)
    order = np.random.default_rng(seed).permutation(len(training))
    seen = Observations(training.rows, training.targets[:, 0], training.weights, training.groups).subset(
        order
    )
    checked = np.arange(len(seen)) < _CHECKED_ROWS
    head = lambda count: seen.subset(np.arange(min(count, len(seen))))
    candidates = run(fit_planes, [(head(_PLANE_ROWS), checked[:_PLANE_ROWS])], "mean and ridge")[0]
    uncertainty = None
    if len(seen) > 3 and np.ptp(seen.targets):
        sample = head(effort.learning_rows)
        frames = list(dict.fromkeys(recipe[0] for recipe in effort.recipes))
        plain = dict(
            zip(
                frames,
                run(learn_distance, [(sample, frame, effort.steps * 3 // 4) for frame in frames], "scales"),
            )
        )
        recipes = [recipe for recipe in effort.recipes if plain[recipe[0]]]
        refined = run(
            refine_distance,
            [(sample, plain[recipe[0]], recipe[1:], effort.steps) for recipe in recipes],
            "distances",
        )
        distances = dict(zip(map(" ".join, recipes), refined))
        risk = {
            name: np.mean(d.errors**2) * np.exp(2 * d.freedom_used / len(sample))
            for name, d in distances.items()
        }
        lead = min(risk, key=risk.get)
        if len(seen) <= 1500:
            distances.update({frame: d for frame, d in plain.items() if d})
        jobs = []
        if len(seen) <= effort.whole_rows:
            jobs += [(name, d, single_cell(seen.rows, d), 0) for name, d in distances.items()]
        if len(seen) > 1500 and (effort.cell_steps or not jobs):
            layout = run(build_atlas, [(seen.rows, checked, distances[lead], 200, 700, seed)], "atlas")[0]
            jobs.append((f"{lead} atlas", distances[lead], layout, effort.cell_steps))
        batches = [_batches(seen, checked, *job[1:]) for job in jobs]
        fitted = iter(run(fit_cells, [call for calls in batches for call in calls], "cells"))
        for (name, d, layout, _), calls in zip(jobs, batches):
            member, errors, freedom = join_cells(
                d.coordinates, layout, checked, [next(fitted) for _ in calls]
            )
            candidates.append(Candidate(name, member, errors, freedom + d.freedom_used / len(sample)))
        d, some = distances[lead], head(_CHECKED_ROWS)
        some = replace(some, rows=d.coordinates.apply(some.rows))
        uncertainty = Uncertainty(d.coordinates, d.similarity, some, 1 - len(some) / len(seen))
    errors = np.column_stack([candidate.errors for candidate in candidates])
    freedoms = np.array([candidate.freedom_per_row for candidate in candidates])
    weights, risk = run(blend_weights, [(errors, freedoms, seen.counts[checked])], "blend")[0]
    kept = [candidate for candidate, weight in zip(candidates, weights, strict=True) if weight]
    places = np.argsort(order)[distinct_rows(X)[1]]
    among = places < _CHECKED_ROWS
    blended = errors @ weights
    blended *= np.sqrt(risk / (np.average(blended**2, weights=seen.counts[checked]) + 1e-300))
    misses = scaled[among] - (seen.targets[checked] - blended)[places[among]]
    unit = float(1 / units.factor[0]) if units.factor[0] else 0.0
    return Blend(
        training.scaling,
        float(units.offset[0]),
        unit,
        tuple(candidate.name for candidate in kept),
        tuple(candidate.member for candidate in kept),
        weights[weights > 0],
        Intervals(misses, places[among], uncertainty),
        float(np.mean(misses**2)) * unit * unit,
        seen.rows[:500].copy(),
    )


def _batches(
    seen: Observations, checked: Flags, distance: Distance, layout: Layout, steps: int
) -> list[tuple]:
    placed, calls, cells = replace(seen, rows=layout.coordinates), [], len(layout.starts) - 1
    for first in range(0, cells, size := min(_CELLS_PER_BATCH, -(-cells // 4))):
        starts = layout.starts[first : first + size + 1]
        needed, members = np.unique(layout.members[starts[0] : starts[-1]], return_inverse=True)
        calls.append(
            (placed.subset(needed), checked[needed], members, starts - starts[0], distance.similarity, steps)
        )
    return calls
