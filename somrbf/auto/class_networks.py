"""The part of a classifier's plan that makes its networks, and their held-out scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from somrbf.auto.effort import effort_for_classes
from somrbf.auto.networks import fit_specified_networks, specify_networks
from somrbf.auto.preparation import LEAST_ROWS_FOR_NETWORKS, VALIDATION_ROWS, Prepared
from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.plans import Plan
from somrbf.core.predictor import Predictor
from somrbf.core.training_set import TrainingSet

# As in the regressor's assembly: a row that is left out has still shaped the settings.
_OPTIMISM, _MOST_PARAMETERS_PER_ROW = 1.35, 0.3
_MOST_VARIANCE_WITHIN = 0.1
_LEAST_NOISE = 0.25  # In deviations of the contrasts.
# Folds times rows. A table that cannot afford two folds has so many rows that it needs none.
_FOLDED_ROWS = 3000


class Member(NamedTuple):
    name: str
    network: Predictor
    scores: Floats  # Held out, for the validation rows of its fold, and 0 for the others.
    share: float  # Of the mean over the folds' networks of that name.


def fit_class_networks(prepared: Prepared, effort: int, seed: int) -> Plan[tuple[list[Member], Floats]]:
    """The targets are contrasts. Also gives the independent cases that each validation row counts as."""
    training, budget = (
        prepared.training,
        effort_for_classes(effort, int(np.count_nonzero(prepared.scaling.factor))),
    )
    units = np.arange(len(training)) if training.groups is None else training.groups
    _, firsts, units, sizes = np.unique(units, return_index=True, return_inverse=True, return_counts=True)
    sample, taught, cases = training, np.arange(len(training)), training.weights / training.weights.mean()
    if training.groups is not None and _labels_the_groups(training.targets, units):
        # That a group's rows agree, as a patient's do, is no evidence. So each group counts as one row.
        taught, cases = np.sort(firsts), 1 / sizes[units]
        sample = replace(training.subset(taught), weights=np.ones(len(taught)), groups=None)
        training, budget = replace(training, weights=cases), replace(budget, cell_steps=0)

    # Most labels equal their neighbours', so the likelihood would grant them no noise, and overshoot wildly
    # at the borders. It cannot find less noise than it is given.
    noise = np.random.default_rng(seed).normal(0, _LEAST_NOISE, sample.targets.shape)
    sample = replace(sample, targets=sample.targets + noise)

    # A distance can bend around the few rows that lie among another class. Left out of its network alone,
    # they would then seem easy. So each is judged on a fold that it has not learned from.
    count = min(_FOLDED_ROWS // len(sample), 2 + effort, len(firsts))
    is_folded = count > 1 and len(sample) >= 2 * LEAST_ROWS_FOR_NETWORKS
    folds = _dealt(prepared.means[firsts].argmax(axis=1), count if is_folded else 1)[units]
    is_validation, members = np.arange(len(training)) < VALIDATION_ROWS, []
    for fold in np.unique(folds):
        kept = (folds[taught] != fold) | (not is_folded)
        if not _can_teach(training.subset(taught[kept])):
            continue
        specs = yield from specify_networks(replace(prepared, training=sample.subset(kept)), budget)
        for each in (yield from fit_specified_networks(training, is_validation, specs, budget, seed)):
            assert each.learned
            seen = each.parameters_per_row - each.learned.parameters_per_row * is_folded
            errors = each.errors * np.exp(_OPTIMISM * min(_MOST_PARAMETERS_PER_ROW, seen))
            is_judged: Flags = folds[is_validation, None] == fold
            scores = (training.targets[is_validation] - errors) * is_judged
            members.append(Member(each.name, each.member, scores, 1 / (folds.max() + 1)))
    return members, cases[is_validation]


def _can_teach(rows: TrainingSet) -> bool:
    return len(rows) >= LEAST_ROWS_FOR_NETWORKS and bool(np.ptp(rows.targets, axis=0).any())


def _dealt(classes: Integers, folds: int) -> Integers:
    """A fold for each, so that every fold gets its share of every class."""
    return np.argsort(np.argsort(classes, kind="stable")) % folds


def _labels_the_groups(targets: Floats, groups: Integers) -> bool:
    means = np.column_stack([np.bincount(groups, each) / np.bincount(groups) for each in targets.T])[groups]
    return bool(np.mean((targets - means) ** 2) < _MOST_VARIANCE_WITHIN * targets.var(axis=0).mean())
