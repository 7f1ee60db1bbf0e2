"""Runs that are proposed, with what is predicted of them and what has been reached so far."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.spatial import KDTree
from scipy.special import expit

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.design.acquisition import Acquisition
from somrbf.design.runs import CHANCE
from somrbf.design.slices import Slice, slices_through
from somrbf.evaluation.calibration import NORMAL_QUANTILE, floors_of
from somrbf.model.table_model import PREDICTION
from somrbf.tables.writing import new_column_names


def suggestion_table(modelled: Acquisition, values: Floats) -> pa.Table:
    """The inputs, empty outputs to fill in, and the predictions with their 90% intervals."""
    space, runs = modelled.domain.space, modelled.runs
    columns = space.columns(values) | {
        name: pa.nulls(len(values), pa.float64()) for name in modelled.goal.outputs
    }
    means, added, chance = modelled.means(values), dict[str, Floats](), np.full(len(values), np.nan)
    stds = {name: each.std(space.features(values), noisy=True) for name, each in modelled.surrogates.items()}
    for name in modelled.goal.outputs:
        predicted = np.full((3, len(values)), np.nan)
        if name in stds:
            images = means[name] + np.outer([0, -1, 1], NORMAL_QUANTILE * stds[name])
            predicted = np.maximum(modelled.surrogates[name].unwarped(images), floors_of(runs.outputs[name]))
        stem = f"{PREDICTION}_{name}" if len(modelled.goal.outputs) > 1 else PREDICTION
        added |= dict(zip([stem, f"{stem}_lower", f"{stem}_upper"], predicted, strict=True))
    if stds:
        chance = np.exp(modelled.log_chance(means, stds))
        chance *= _chance_of_finishing(modelled, values) if runs.failed.any() else 1
    added[CHANCE] = chance
    arrays = [pa.array(each, from_pandas=True) for each in added.values()]
    return pa.table(columns | dict(zip(new_column_names(list(added), columns), arrays, strict=True)))


def _chance_of_finishing(modelled: Acquisition, values: Floats) -> Floats:
    """Failures may strike anywhere, so it is no higher than it has been for the runs beside a success."""
    runs = modelled.runs
    places, finished = modelled.domain.space.places(runs.values[~runs.pending]), runs.finished[~runs.pending]
    beside_a_success = finished[finished[KDTree(places).query(places, [2])[1][:, 0]]]
    by_succession = (beside_a_success.sum() + 1) / (len(beside_a_success) + 2)
    return np.minimum(expit(modelled.log_odds_of_success(values)), by_succession)


@dataclass(frozen=True)
class Standing:
    solves: Flags  # For each run, whether it finished within the space, and kept every constraint.
    best: Integers  # The best of those, or their Pareto front.
    slices: list[Slice]


def standing_of(modelled: Acquisition) -> Standing:
    space, runs, goal = modelled.domain.space, modelled.runs, modelled.goal
    solves, best = runs.solutions(modelled.domain, goal), runs.best(modelled.domain, goal)
    if not modelled.surrogates:
        return Standing(solves, best, [])
    name = next((each.name for each in goal.objectives if each.name in goal.outputs), goal.outputs[0])
    centre = (
        runs.values[best[len(best) // 2]] if len(best) else space.from_unit(np.full((1, len(space)), 0.5))[0]
    )

    def allows(values: Floats) -> Flags:
        return goal.is_met(modelled.predict(values)) & modelled.domain.obeys(values, 1e-3)

    slices = slices_through(
        centre, space, name, lambda values: modelled.predict(values)[name], allows, runs.values[runs.finished]
    )
    return Standing(solves, best, slices)
