"""The whole fit, as a plan of calls to pure stages."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from somrbf.auto.blend import blend_weights
from somrbf.auto.distance import Distance
from somrbf.auto.effort import EFFORTS, Effort
from somrbf.auto.intervals import Intervals, Uncertainty
from somrbf.auto.linear import fit_linear_models
from somrbf.auto.model import AutoModel, Blend
from somrbf.auto.networks import distance_for_intervals, fit_specified_networks, specify_networks
from somrbf.auto.outliers import find_outliers, suspects
from somrbf.auto.projected import fit_projected
from somrbf.auto.replicates import correct_replicates
from somrbf.core.arrays import Floats, Integers
from somrbf.core.distinct_rows import varies
from somrbf.core.errors import InputError, check_number
from somrbf.core.plans import Plan, compute
from somrbf.core.scaling import Scaling
from somrbf.core.training_set import TrainingSet, merge_rows

# Rows whose held-out errors weigh the members and size the intervals.
_VALIDATION_ROWS = 2500
# An interval costs the square of the rows that shape it. Of a large table, a few show the outline as well.
_LARGE, _SHAPING_ROWS = 10_000, 500
_LEAST_ROWS_FOR_NETWORKS = 5
_LINEAR_CELLS = 2_000_000
# Projecting can pay only where labels are few, and the rows without one add to the picture.
_MOST_LABELS_TO_PROJECT, _LEAST_UNLABELLED_SHARE, _MOST_UNLABELLED = 2500, 0.25, 20_000
_IMPORTANCE_ROWS, _IMPORTANCE_CELLS = (30, 500), 20_000


def fit_auto(
    X: Floats, y: Floats, groups: Integers | None, effort: int, random_state: Any
) -> Plan[AutoModel]:
    """The plan of a fit to each target."""
    check_number("effort", effort, at_least=min(EFFORTS), at_most=max(EFFORTS), whole=True)
    targets = y.reshape(len(y), -1).T
    if len(empty := np.flatnonzero(np.isnan(targets).all(axis=1))):
        raise InputError(f"No row is labelled: target {empty[0]} is NaN throughout.")
    seed, blends = int(check_random_state(random_state).randint(2**31 - 1)), []
    for target in targets:
        blends.append((yield from _fit_target(X, target, groups, EFFORTS[effort], seed)))
    return AutoModel(tuple(blends), flat=y.ndim == 1)


def _fit_target(X: Floats, y: Floats, groups: Integers | None, effort: Effort, seed: int) -> Plan[Blend]:
    random, used = np.random.default_rng(seed), ~np.isnan(y)
    unlabelled = X[random.permutation(np.flatnonzero(~used))[:_MOST_UNLABELLED]]
    if suspects(y[used]).any():
        call = X[used], y[used], seed
        [outliers] = yield from compute("auto-outliers", "auto: outliers", find_outliers, [call])
        used[used] = ~outliers
    if not used.all():
        X, y, groups = X[used], y[used], None if groups is None else groups[used]
    units = Scaling.of(y[:, None], standardize=True)
    y = units.apply(y[:, None])[:, 0]
    scaling, training, places = _shuffled_distinct(X, y, groups, random)
    is_validation = np.arange(len(training)) < _VALIDATION_ROWS

    linear_rows = max(_VALIDATION_ROWS, _LINEAR_CELLS // max(X.shape[1], 20))
    head = training.head(linear_rows), is_validation[:linear_rows]
    [candidates] = yield from compute("auto-linear", "auto: mean and ridge", fit_linear_models, [head])
    uncertainty = None
    if len(training) >= _LEAST_ROWS_FOR_NETWORKS and np.ptp(training.targets):
        if specs := (yield from specify_networks(training, effort)):
            candidates = candidates + (
                yield from fit_specified_networks(training, is_validation, specs, effort, seed)
            )
            uncertainty = _uncertainty(training, distance_for_intervals(specs))
        if len(training) <= min(_MOST_LABELS_TO_PROJECT, len(unlabelled) / _LEAST_UNLABELLED_SHARE):
            both = training, is_validation, scaling.apply(unlabelled), seed
            [projected] = yield from compute("auto-projected", "auto: projection", fit_projected, [both])
            candidates = candidates + projected

    errors = np.column_stack([candidate.errors for candidate in candidates])
    complexities = np.array([candidate.parameters_per_row for candidate in candidates])
    weights, blended = blend_weights(errors, complexities, training.weights[is_validation])
    kept = [candidate for candidate, weight in zip(candidates, weights, strict=True) if weight]
    # Repeated rows were fitted by their mean, but a new row's error includes their scatter about it.
    rows = np.flatnonzero(places < _VALIDATION_ROWS)[: 20 * _VALIDATION_ROWS]
    misses = y[rows] - (training.targets[is_validation] - blended)[places[rows]]
    expected = (
        uncertainty.held_out_deviations(training.rows[is_validation])
        if uncertainty
        else np.ones(is_validation.sum())
    )
    blend = Blend(
        scaling,
        units,
        names=tuple(candidate.name for candidate in kept),
        members=tuple(candidate.member for candidate in kept),
        weights=weights[weights > 0],
        intervals=Intervals(misses, expected[places[rows]], uncertainty),
        typical_rows=training.head(np.clip(_IMPORTANCE_CELLS // X.shape[1], *_IMPORTANCE_ROWS)).rows,
    )
    correction = correct_replicates(training, y, places, groups, blend.in_scaled_units.predict)
    return replace(blend, correction=correction)


def _shuffled_distinct(
    X: Floats, y: Floats, groups: Integers | None, random: np.random.Generator
) -> tuple[Scaling, TrainingSet, Integers]:
    """The distinct rows, shuffled so that any head of them is a sample, and each row's place there."""
    merged, scaling, places = merge_rows(X, y, standardize=True, groups=groups)
    # Sorted along one direction first, so that neither the table's order nor its units change the samples.
    order = random.permutation(np.argsort(merged.rows @ random.normal(size=X.shape[1]), kind="stable"))
    if groups is not None and (merged.groups is None or not np.ptp(merged.groups[order[:_VALIDATION_ROWS]])):
        raise InputError("Nearly all the distinct, labelled rows are in one group, so none can be held out.")
    codes = merged.with_twins_grouped().groups
    # Rows that agree in the target too may be copies, which say no more than one of them does.
    counts = np.where(varies(y, places), merged.weights, 1.0)
    training = TrainingSet(merged.rows, merged.targets[:, 0], counts, codes).subset(order)
    return scaling, training, np.argsort(order)[places]


def _uncertainty(training: TrainingSet, distance: Distance) -> Uncertainty:
    sample = training.head(
        _SHAPING_ROWS if len(training) > _LARGE and training.groups is None else _VALIDATION_ROWS
    )
    placed = replace(sample, rows=distance.coordinates.apply(sample.rows))
    return Uncertainty(distance.coordinates, distance.covariance, placed, 1 - len(sample) / len(training))
