"""The fitting stage: from centres to networks."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.core.memory import require_memory
from somrbf.core.scaling import Scaling
from somrbf.core.training_set import TrainingSet
from somrbf.network.blueprint import Blueprint, Centres
from somrbf.network.interpolation import interpolate, require_kernel_memory
from somrbf.network.least_squares import descend, solve_directly
from somrbf.network.network import Networks
from somrbf.network.polynomial import term_count
from somrbf.network.tuning import Choice, tune

# Matrices of centres by centres that a least squares fit holds at its peak, tuning included.
_LEAST_SQUARES_MATRICES = 40


@dataclass(frozen=True)
class Fit:
    networks: Networks
    choices: list[Choice]  # By target. The error is NaN where nothing was tuned.
    curves: Floats | None  # From gradient descent: (training or held out, steps, targets).


def own_targets(centre_sets: list[Centres], targets: int) -> list[tuple[Centres, list[int]]]:
    """Each set of centres with the targets that it serves: one set serves all, or each has its own."""
    if len(centre_sets) == 1:
        return [(centre_sets[0], list(range(targets)))]
    return [(centres, [target]) for target, centres in enumerate(centre_sets)]


def centred(training: TrainingSet, blueprint: Blueprint) -> tuple[TrainingSet, Floats]:
    """Targets less the offsets that a constant term would absorb, so that they cost no digits."""
    offsets = training.target_offsets() if blueprint.degree >= 0 else np.zeros(training.targets.shape[1])
    return replace(training, targets=training.targets - offsets), offsets


def fit_networks(
    training: TrainingSet,
    scaling: Scaling,
    centre_sets: list[Centres],
    blueprint: Blueprint,
    validation: tuple[Floats, Floats] | None = None,
) -> Fit:
    """Tune and solve for every target. `validation` holds new rows, for the generalisation error alone."""
    training, offsets = centred(training, blueprint)
    new_X, new_y = validation or (training.rows[:0], training.targets[:0])
    new_rows = scaling.apply(new_X)
    new_y = new_y.reshape(len(new_y), len(offsets)) - offsets
    curves = np.empty((2, blueprint.descent.steps, len(offsets))) if blueprint.descent else None
    choices: list[Choice] = []
    members, served = [], []
    for centres, targets in own_targets(centre_sets, len(offsets)):
        check_solvable(training, centres, blueprint)
        choices += _choose(training.only(targets), centres, blueprint)
        alike = defaultdict(list)
        for target in targets:
            alike[choices[target].stretch, choices[target].smoothing].append(target)
        for (stretch, smoothing), group in alike.items():
            layer, own = blueprint.layer(centres, training, stretch), training.only(group)
            if blueprint.descent and curves is not None:
                held_out = new_rows, new_y[:, group]
                network, curves[:, :, group] = descend(layer, own, smoothing, blueprint.descent, held_out)
            else:
                solve = interpolate if blueprint.interpolates(centres) else solve_directly
                network = solve(layer, own, smoothing)
            network.coefficients[:1] += offsets[group]
            members.append(network)
            served.append(group)
    return Fit(Networks(scaling, members, served), choices, curves)


def _choose(training: TrainingSet, centres: Centres, blueprint: Blueprint) -> list[Choice]:
    if blueprint.tunes_width or blueprint.smoothing == "auto":
        return tune(training, centres, blueprint)
    return [Choice(1.0, float(blueprint.smoothing), np.nan)] * training.targets.shape[1]


def check_solvable(training: TrainingSet, centres: Centres, blueprint: Blueprint) -> None:
    rows, columns = training.rows.shape
    count = rows if centres.points is None else len(centres.points)
    basis, terms = blueprint.basis, term_count(columns, blueprint.degree)
    if terms > rows:
        raise InputError(
            f"A polynomial of degree {blueprint.degree} in {columns} columns has {terms:,} terms, but there "
            f"are only {rows:,} distinct rows. Use a kernel that needs no such polynomial, such as gaussian."
        )
    if centres.points is not None and count <= (needed := term_count(columns, basis.needed_degree)):
        raise InputError(
            f"The {basis.kernel} kernel needs more than {needed} centres in {columns} columns, but "
            f"has {count}."
        )
    if blueprint.interpolates(centres) and not blueprint.descent:
        require_kernel_memory(rows, 'Use AutoRBFRegressor, or centres="kmeans" with n_centres=2000.')
    else:
        size = 8.0 * _LEAST_SQUARES_MATRICES * count**2
        require_memory(size, f"A least squares fit of {count:,} centres", "Use fewer centres.")
