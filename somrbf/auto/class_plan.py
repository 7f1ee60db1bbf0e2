"""The fit of a classifier, as a plan. All classes share each distance, and each cell's factorisation."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import helmert

from somrbf.auto.class_model import ClassBlend
from somrbf.auto.class_networks import Member, fit_class_networks
from somrbf.auto.effort import check_effort
from somrbf.auto.preparation import VALIDATION_ROWS, Prepared, prepare
from somrbf.auto.replicates import replicated_classes
from somrbf.auto.stacking import stack
from somrbf.core.arrays import Floats, Integers
from somrbf.core.overloads import Overloads
from somrbf.core.plans import Plan
from somrbf.core.predictor import Constant
from somrbf.core.training_set import TrainingSet
from somrbf.core.validation import draw_seed
from somrbf.network.softmax import Softmax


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
    seed, overloads = draw_seed(random_state), Overloads.of(table.rows)
    prepared = prepare(replace(table, rows=overloads.filled(table.rows)), seed)
    prior = prepared.training.weights @ prepared.means / prepared.training.weights.sum()
    model = ClassBlend(prepared.scaling, overloads, Constant(prior), {"mean": 1.0}, float(1 - prior @ prior))
    if np.ptp(prepared.means, axis=0).any():
        # Contrasts, since the indicators add up to 1 and so are not independent.
        codes = (np.eye(len(prior)) - prior) @ helmert(len(prior)).T
        codes /= np.sqrt(np.mean((prepared.means[:VALIDATION_ROWS] @ codes) ** 2))
        prepared = replace(prepared, training=replace(prepared.training, targets=prepared.means @ codes))
        members, cases = yield from fit_class_networks(prepared, effort, seed)
        model = _assemble(model, prepared, members, codes, cases) if members else model
    if groups is not None:
        return model
    counts = prepared.means * np.bincount(prepared.places, table.weights)[:, None]
    return replace(
        model, replicates=replicated_classes(prepared.training.rows, counts, model.chances.predict)
    )


def _assemble(
    model: ClassBlend, prepared: Prepared, members: list[Member], codes: Floats, cases: Floats
) -> ClassBlend:
    # The head of the rows holds more than its share of the rare classes.
    shares, likeliest = prepared.means[:VALIDATION_ROWS], prepared.means.argmax(axis=1)
    own, weights = likeliest[:VALIDATION_ROWS], prepared.training.weights
    counts = cases * np.bincount(likeliest, weights)[own] / np.bincount(own, weights[:VALIDATION_ROWS])[own]
    counts *= cases.sum() / counts.sum()
    names = list(dict.fromkeys(each.name for each in members))
    scores = np.array([sum(each.scores for each in members if each.name == name) for name in names])
    found = stack(scores, codes, shares, counts)
    misses = 1 + (found.chances * (found.chances - 2 * shares)).sum(axis=1)
    mixings = dict(zip(names, np.split(found.mixing, len(names)), strict=True))
    mixing = np.vstack([mixings[each.name] * each.share for each in members])
    return replace(
        model,
        chances=Softmax(tuple(each.network for each in members), mixing, found.offsets),
        weights=dict(zip(names, (found.weights / (found.weights.sum() or 1)).tolist(), strict=True)),
        # With one more miss, since a few rows without any do not show that there will be none.
        held_out_error=float((counts @ misses + 1) / (counts.sum() + 1)),
    )
