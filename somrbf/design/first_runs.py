"""Designs that fill a space."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from somrbf.core.arrays import Floats
from somrbf.core.cancellation import checkpoint
from somrbf.core.errors import InputError
from somrbf.design.domain import Domain

_CANDIDATES, _CANDIDATES_PER_RUN = 2048, 4
_MOST_OPTIMISED = 500


def fill_space(
    domain: Domain, count: int, random: np.random.Generator, earlier: Floats | None = None
) -> Floats:
    """A Latin hypercube of low discrepancy. Where that will not do, each run is farthest from the rest."""
    space = domain.space
    earlier = space.no_designs if earlier is None else earlier
    if not (len(earlier) or domain.constraints):
        method = "random-cd" if count <= _MOST_OPTIMISED else None
        values = space.from_unit(
            qmc.LatinHypercube(len(space), optimization=method, rng=random).random(count)
        )
        if len(np.unique(values, axis=0)) == count:
            return values
    candidates = _candidates(domain, max(_CANDIDATES, _CANDIDATES_PER_RUN * count), random)
    places, chosen = space.places(candidates), list[int]()
    gaps = np.full(len(candidates), np.inf)
    for place in space.places(earlier):
        gaps = np.minimum(gaps, cdist(places, [place])[:, 0])
    while len(chosen) < count and gaps.max() > 0:
        checkpoint()
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, cdist(places, places[chosen[-1:]])[:, 0])
    return candidates[chosen]


def _candidates(domain: Domain, count: int, random: np.random.Generator) -> Floats:
    """Those that obey as they are come first: repairs crowd the boundary."""
    shares = qmc.Sobol(len(domain.space), rng=random).random_base2(int(np.ceil(np.log2(count))))
    values = domain.space.from_unit(shares)
    obeying = values[domain.obeys(values)]
    if not len(values := obeying if 4 * len(obeying) >= count else domain.repaired(shares)):
        raise domain.emptiness()
    return values


def exhausted() -> InputError:
    return InputError("Every design in the space has been run, or is pending. Widen the space.")
