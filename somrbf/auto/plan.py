"""The whole fit, as a plan of calls to pure stages."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from somrbf.auto.assembly import assemble, with_far_rows
from somrbf.auto.blend import Candidate
from somrbf.auto.components import Components, Shapes, amplitudes_of, related_targets
from somrbf.auto.effort import EFFORTS, Effort, check_effort
from somrbf.auto.linear import fit_linear_models
from somrbf.auto.model import AutoModel, Blend
from somrbf.auto.networks import fit_specified_networks, specify_networks
from somrbf.auto.outliers import find_far_rows, suspects
from somrbf.auto.preparation import LEAST_ROWS_FOR_NETWORKS, VALIDATION_ROWS, Prepared, prepare
from somrbf.auto.projected import fit_projected
from somrbf.core.arrays import Floats, Integers
from somrbf.core.errors import InputError
from somrbf.core.overloads import Overloads
from somrbf.core.plans import Plan, compute
from somrbf.core.training_set import TrainingSet
from somrbf.core.validation import draw_seed
from somrbf.evaluation.calibration import floors_of

_TRIAL_SHAPES = 2
_LINEAR_CELLS = 2_000_000
# Projecting can pay only where labels are few, and the rows without one add to the picture.
_MOST_LABELS_TO_PROJECT, _LEAST_UNLABELLED_SHARE, _MOST_UNLABELLED = 2500, 0.25, 20_000
# Overloaded rows are kept out of the smooth fit, unless they are more than this share of the table.
_MOST_OVERLOADED = 0.1


def fit_auto(
    X: Floats,
    y: Floats,
    groups: Integers | None,
    effort: int,
    random_state: Any,
    weights: Floats | None = None,
) -> Plan[AutoModel]:
    """The plan of a fit to each target."""
    check_effort(effort)
    table = TrainingSet(X, y.reshape(len(y), -1), np.ones(len(y)) if weights is None else weights, groups)
    if not table.weights.all():
        table = table.subset(table.weights > 0)
    if len(empty := np.flatnonzero(np.isnan(table.targets).all(axis=0))):
        raise InputError(f"No row is labelled: target {empty[0]} is NaN throughout.")
    seed = draw_seed(random_state)

    def fit(target: Floats) -> Plan[Blend]:
        return _fit_target(replace(table, targets=target), EFFORTS[effort], seed)

    blends: list[Blend] = []
    components, related = None, related_targets(table.targets)
    if related.any():
        amplitude, shapes, blends = yield from _fit_shapes(table.targets[:, related], fit)
        components = Components.of(shapes, len(blends), bool(amplitude), related, floors_of(table.targets))
        blends = amplitude + blends
    for target in table.targets.T[~related]:
        blends.append((yield from fit(target)))
    return AutoModel(tuple(blends), y.ndim == 1, components)


def _fit_shapes(
    targets: Floats, fit: Callable[[Floats], Plan[Blend]]
) -> Plan[tuple[list[Blend], Shapes, list[Blend]]]:
    """The amplitude's blend if it pays, the shapes, and a blend for each that is worth keeping."""

    def extend(shapes: Shapes, blends: list[Blend], most: int | None = None) -> Plan[list[Blend]]:
        for scores in shapes.scores.T[len(blends) : most]:
            blends = [*blends, (yield from fit(scores))]
            if (count := shapes.worth_keeping([blend.held_out_error for blend in blends])) is not None:
                return blends[:count]
        return blends

    amplitude, shapes = [], Shapes.of(targets)
    blends = yield from extend(shapes, [], _TRIAL_SHAPES)
    # Loads and stiffnesses often just scale a curve, and then drop out of its shapes.
    if (amplitudes := amplitudes_of(shapes.scaling.factor * targets)) is not None:
        scaled = Shapes.of(targets / amplitudes[:, None], shapes.scaling.factor)
        own, others = (yield from fit(amplitudes)), (yield from extend(scaled, [], _TRIAL_SHAPES))
        error = own.held_out_error * scaled.size + sum(blend.held_out_error for blend in others)
        if others and error < sum(blend.held_out_error for blend in blends):
            amplitude, shapes, blends = [own], scaled, others
    if len(blends) == _TRIAL_SHAPES:
        blends = yield from extend(shapes, blends)
    return amplitude, shapes, blends


def _fit_target(table: TrainingSet, effort: Effort, seed: int) -> Plan[Blend]:
    overloads = Overloads.of(table.rows)
    rows, labelled = overloads.filled(table.rows), ~np.isnan(table.targets)
    unlabelled = rows[np.random.default_rng(seed).permutation(np.flatnonzero(~labelled))[:_MOST_UNLABELLED]]
    overloaded = (rows != table.rows).any(axis=1)[labelled]
    table = replace(table, rows=rows)
    table = table if labelled.all() else table.subset(labelled)

    prepared = prepare(table, seed)
    isolated = overloaded & (overloaded.mean() <= _MOST_OVERLOADED)
    far = np.zeros(len(table), bool)
    if suspects(prepared.means).any():
        call = replace(prepared.training, targets=prepared.means), prepared.poles.inputs
        [(is_far, is_isolated)] = yield from compute("auto-outliers", "auto: far rows", find_far_rows, [call])
        far, isolated = is_far[prepared.places] & ~overloaded, isolated | is_isolated[prepared.places]
    if isolated.any():
        prepared = prepare(table.subset(~isolated), seed)

    candidates = yield from _fit_candidates(prepared, unlabelled, effort, seed)
    floor = float(floors_of(table.targets))
    return with_far_rows(assemble(prepared, candidates, overloads, floor), table, far, isolated)


def _fit_candidates(
    prepared: Prepared, unlabelled: Floats, effort: Effort, seed: int
) -> Plan[list[Candidate]]:
    training = prepared.training
    is_validation = np.arange(len(training)) < VALIDATION_ROWS
    linear_rows = max(VALIDATION_ROWS, _LINEAR_CELLS // max(training.rows.shape[1], 20))
    head = training.head(linear_rows), is_validation[:linear_rows]
    [candidates] = yield from compute("auto-linear", "auto: mean and ridge", fit_linear_models, [head])
    if len(training) < LEAST_ROWS_FOR_NETWORKS or not np.ptp(training.targets):
        return candidates
    if specs := (yield from specify_networks(prepared, effort)):
        candidates += yield from fit_specified_networks(training, is_validation, specs, effort, seed)
    if len(training) <= min(_MOST_LABELS_TO_PROJECT, len(unlabelled) / _LEAST_UNLABELLED_SHARE):
        call = training, is_validation, prepared.scaling.apply(unlabelled), seed
        candidates += (yield from compute("auto-projected", "auto: projection", fit_projected, [call]))[0]
    return candidates
