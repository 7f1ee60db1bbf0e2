"""The search for the smallest sufficient number of centres."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from somrbf.core.arrays import Floats
from somrbf.core.training_set import TrainingSet
from somrbf.network.blueprint import Blueprint, Centres
from somrbf.network.centres import Placement, place_centres
from somrbf.network.fitting import centred, own_targets
from somrbf.network.polynomial import term_count
from somrbf.network.tuning import tune

MOST_CENTRES = 500
_GROWTH = 1.5
# Without a tolerance, an error this near the best is sufficient, and so many tries without a gain end it.
_NEAR_BEST, _PATIENCE = 1.05, 4


@dataclass(frozen=True)
class CountSearch:
    placement: Placement
    blueprint: Blueprint
    tolerance: float | None


def search_centres(training: TrainingSet, search: CountSearch) -> list[Centres]:
    """Try rising counts until the held-out error of every target is small enough, then bisect."""
    blueprint = search.blueprint

    @cache
    def centres_at(count: int) -> list[Centres]:
        return place_centres(training, replace(search.placement, count=count))

    @cache
    def errors_at(count: int) -> Floats:
        data, offsets = centred(training, blueprint)
        sets = own_targets(centres_at(count), len(offsets))
        return np.array(
            [each.error for centres, own in sets for each in tune(data.only(own), centres, blueprint)]
        )

    fewest = term_count(training.rows.shape[1], blueprint.basis.needed_degree) + 1
    most = max(fewest, min(len(training), MOST_CENTRES))
    counts, best = [fewest], errors_at(fewest)
    idle = 0  # Tries in a row without a gain.
    while counts[-1] < most:
        finished = idle >= _PATIENCE if search.tolerance is None else best.max() <= search.tolerance
        if finished:
            break
        count = min(most, math.ceil(_GROWTH * counts[-1]))
        counts.append(count)
        # Until the error first falls, a few more centres prove nothing.
        stalled = (errors_at(count) * _NEAR_BEST >= best).all() and count > _PATIENCE**2
        idle = idle + 1 if stalled else 0
        best = np.minimum(best, errors_at(count))

    enough = best * _NEAR_BEST if search.tolerance is None else search.tolerance
    sufficient = [count for count in counts if (errors_at(count) <= enough).all()]
    if not sufficient:
        count = min(counts, key=lambda count: (errors_at(count) / np.maximum(enough, 1e-300)).max())
        if search.tolerance is not None:
            message = f"No number of centres up to {most} reaches tolerance={enough:g}; {count} came nearest."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return centres_at(count)
    high = sufficient[0]
    low = max((count for count in counts if count < high), default=high - 1)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if (errors_at(middle) <= enough).all() else (middle, high)
    return centres_at(high)
