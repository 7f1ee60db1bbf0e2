"""Choosing the next runs from those so far.

With one objective, two kinds of step take turns. One searches everywhere, on a model of the objective as it
is. The other stays near the best run, on a model that spreads the best values apart.
"""

from functools import cache

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.design.acquisition import SAME, Acquisition
from somrbf.design.domain import Domain
from somrbf.design.first_runs import fill_space
from somrbf.design.goal import Goal
from somrbf.design.pareto import pareto_front
from somrbf.design.runs import Runs
from somrbf.design.search import Effort, mutated, search
from somrbf.design.space import Space
from somrbf.design.surrogate import LOGARITHM, Surrogate, Warp

LEAST_RUNS = 5
_EFFORT = Effort(generations=3, children=128, polished=2, steps=20)
_STARTS, _PROBES, _BEST_RUNS = 512, 256, 5
_LEAST_RADIUS = 1e-3
# An output whose largest value is this many times its least is modelled in logarithms.
_WIDE_RATIO = 4.0


def propose(domain: Domain, goal: Goal, runs: Runs, count: int, seed: int) -> Floats:
    """Each run given those before it, so a larger count only adds runs. Fewer if the space runs out."""
    fitted = cache(lambda near: fit_surrogates(domain.space, goal, runs, seed, near))
    planned = runs
    for _ in range(count):
        random, near = (
            np.random.default_rng([seed, len(planned)]),
            len(goal.objectives) == 1 and len(planned) % 2 == 1,
        )
        chosen = (
            _best_run(Acquisition(domain, goal, planned, fitted(near)), near, random)
            if fitted(near)
            else domain.space.no_designs
        )
        if not len(chosen) and not len(chosen := fill_space(domain, 1, random, planned.values)):
            break
        planned = planned.with_pending(chosen)
    return planned.values[len(runs) :]


def model_runs(domain: Domain, goal: Goal, runs: Runs, seed: int) -> Acquisition:
    return Acquisition(domain, goal, runs, fit_surrogates(domain.space, goal, runs, seed, near=False))


def fit_surrogates(space: Space, goal: Goal, runs: Runs, seed: int, near: bool) -> dict[str, Surrogate]:
    """A model of each output; none while any has too few runs, or none has varied."""
    known = {name: np.isfinite(runs.outputs[name]) & ~runs.failed for name in goal.outputs}
    results = {name: runs.outputs[name][rows] for name, rows in known.items()}
    if not known or min(map(len, results.values())) < LEAST_RUNS or not any(map(np.ptp, results.values())):
        return {}
    return {
        name: Surrogate.fit(space.features(runs.values[known[name]]), y, seed, _warp(goal, name, y, near))
        for name, y in results.items()
    }


def _warp(goal: Goal, name: str, y: Floats, near: bool) -> Warp | None:
    limits = [each for each in goal.on_outputs if name in each.weights]
    for objective in (each for each in goal.objectives if each.name == name):
        return Warp.of(y, objective.sign) if near and objective.target is None and not limits else None
    alone = all(len(each.weights) == 1 and each.range_of(name)[1] > 0 for each in limits)
    return LOGARITHM if limits and alone and 0 < _WIDE_RATIO * y.min() < y.max() else None


def _best_run(acquisition: Acquisition, near: bool, random: np.random.Generator) -> Floats:
    """As one row, or none if every design that was tried is ruled out."""
    domain, space = acquisition.domain, acquisition.domain.space
    parents = space.no_designs
    if acquisition.goal.objectives:
        values, losses, solves = acquisition.believed
        parents = values[
            pareto_front(losses) if losses.shape[1] > 1 else np.lexsort([losses[:, 0], ~solves])[:_BEST_RUNS]
        ]
        if near and solves.any():
            domain = _around(parents[0], values, domain)
    if not len(spread := domain.repaired(random.random((_STARTS, len(space))))):
        return spread
    close = (
        domain.repaired(mutated(domain.space.to_unit(parents), _STARTS, random)) if len(parents) else parents
    )
    found = search(
        acquisition.score(spread[:_PROBES]), domain, np.vstack([spread, close]), _EFFORT, random
    ).feasible
    return found[acquisition.gaps(found, slice(None)) > SAME][:1]


def _around(best: Floats, values: Floats, domain: Domain) -> Domain:
    """A trust region. It shrinks as runs gather near the best one."""
    space, count = domain.space, max(1, len(domain.space.free))
    gaps = np.sort(np.linalg.norm(space.places(values) - space.places(best[None]), axis=1))
    radius = max(gaps[min(count + 1, len(gaps) - 1)] / np.sqrt(count), _LEAST_RADIUS)
    return Domain(space.around(best, radius), domain.constraints)
