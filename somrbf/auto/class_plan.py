"""The fit of a classifier, as a plan. All classes share each distance, and each cell's factorisation."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import helmert
from sklearn.utils import check_random_state

from somrbf.auto.blend import Candidate
from somrbf.auto.class_model import ClassBlend
from somrbf.auto.effort import check_effort, effort_for_classes
from somrbf.auto.networks import fit_specified_networks, specify_networks
from somrbf.auto.preparation import LEAST_ROWS_FOR_NETWORKS, VALIDATION_ROWS, Prepared, prepare
from somrbf.auto.replicates import replicated_classes
from somrbf.auto.stacking import stack
from somrbf.core.arrays import Floats, Integers
from somrbf.core.overloads import Overloads
from somrbf.core.plans import Plan
from somrbf.core.predictor import Constant
from somrbf.core.training_set import TrainingSet
from somrbf.network.softmax import Softmax

# As in the regressor's assembly: a row that is left out has still shaped the distance.
_OPTIMISM, _MOST_PARAMETERS_PER_ROW = 1.35, 0.3
_MOST_VARIANCE_WITHIN = 0.1


def fit_auto_classes(
    X: Floats,
    indicators: Floats,
    groups: Integers | None,
    effort: int,
    random_state: Any,
    weights: Floats | None = None,
) -> Plan[ClassBlend]:
    """`indicators` are (rows, classes), with NaN for a row without a label."""
    check_effort(effort)
    table = TrainingSet(X, indicators, np.ones(len(X)) if weights is None else weights, groups)
    table = table.subset((table.weights > 0) & ~np.isnan(indicators[:, 0]))
    seed, overloads = int(check_random_state(random_state).randint(2**31 - 1)), Overloads.of(table.rows)
    prepared = prepare(replace(table, rows=overloads.filled(table.rows)), seed)
    prior = prepared.training.weights @ prepared.means / prepared.training.weights.sum()
    model = ClassBlend(prepared.scaling, overloads, Constant(prior), {"mean": 1.0}, float(1 - prior @ prior))
    if len(prepared.training) >= LEAST_ROWS_FOR_NETWORKS and np.ptp(prepared.means, axis=0).any():
        model = yield from _with_networks(model, prepared, prior, effort, seed)
    if groups is not None:
        return model
    counts = prepared.means * np.bincount(prepared.places, table.weights)[:, None]
    return replace(
        model, replicates=replicated_classes(prepared.training.rows, counts, model.chances.predict)
    )


def _with_networks(
    model: ClassBlend, prepared: Prepared, prior: Floats, effort: int, seed: int
) -> Plan[ClassBlend]:
    # Contrasts, since the indicators add up to 1 and so are not independent.
    codes = (np.eye(len(prior)) - prior) @ helmert(len(prior)).T
    codes /= np.sqrt(np.mean((prepared.means[:VALIDATION_ROWS] @ codes) ** 2))
    training = sample = replace(prepared.training, targets=prepared.means @ codes)
    budget = effort_for_classes(effort, int(np.count_nonzero(prepared.scaling.factor)))
    cases = min(len(training), VALIDATION_ROWS)
    if training.groups is not None and _labels_the_groups(training.targets, training.groups):
        # That a group's rows agree, as a patient's do, is no evidence. So each group counts as one row.
        _, firsts, places, sizes = np.unique(training.groups, True, True, True)
        sample = replace(training.subset(np.sort(firsts)), weights=np.ones(len(firsts)), groups=None)
        training, budget = replace(training, weights=1 / sizes[places]), replace(budget, cell_steps=0)
        cases = int(np.count_nonzero(firsts < VALIDATION_ROWS))
    if len(sample) < LEAST_ROWS_FOR_NETWORKS or not (
        specs := (yield from specify_networks(replace(prepared, training=sample), budget))
    ):
        return model
    is_validation = np.arange(len(training)) < VALIDATION_ROWS
    candidates = yield from fit_specified_networks(training, is_validation, specs, budget, seed)
    return _assemble(model, replace(prepared, training=training), candidates, codes, cases)


def _labels_the_groups(targets: Floats, groups: Integers) -> bool:
    means = np.column_stack([np.bincount(groups, each) for each in targets.T])[groups]
    means /= np.bincount(groups)[groups, None]
    return bool(np.mean((targets - means) ** 2) < _MOST_VARIANCE_WITHIN * targets.var(axis=0).mean())


def _assemble(
    model: ClassBlend, prepared: Prepared, candidates: list[Candidate], codes: Floats, cases: int
) -> ClassBlend:
    """The validation rows count as so many independent cases."""
    validation, shares = prepared.training.head(VALIDATION_ROWS), prepared.means[:VALIDATION_ROWS]
    # The head of the rows holds more than its share of the rare classes.
    likeliest = prepared.means.argmax(axis=1)
    totals = np.bincount(likeliest, prepared.training.weights)
    own = likeliest[:VALIDATION_ROWS]
    counts = validation.weights * totals[own] / np.bincount(own, validation.weights)[own]
    counts *= cases / counts.sum()
    optimism = np.exp(
        _OPTIMISM * np.minimum(_MOST_PARAMETERS_PER_ROW, [c.parameters_per_row for c in candidates])
    )
    scores = validation.targets - optimism[:, None, None] * [each.errors for each in candidates]
    found = stack(scores, codes, shares, counts)
    # With one more miss, since a few rows without any do not show that there will be none.
    brier = (counts @ (1 + (found.chances * (found.chances - 2 * shares)).sum(axis=1)) + 1) / (cases + 1)
    chances = Softmax(tuple(each.member for each in candidates), found.mixing, found.offsets)
    weights = found.weights / (found.weights.sum() or 1)
    named = dict(zip((each.name for each in candidates), weights.tolist(), strict=True))
    return replace(model, chances=chances, weights=named, held_out_error=float(brier))
