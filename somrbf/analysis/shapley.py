"""Shapley effects, which share out the variance also where inputs depend on each other.

An input's effect is the variance that drawing it anew adds, on average over random orders of the inputs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from somrbf.analysis.response import BLOCKS, ratio_with_interval
from somrbf.core.arrays import Floats, Integers
from somrbf.design.surface import Surface

_ORDERS, _SAMPLES = 32 * BLOCKS, 32


@dataclass(frozen=True)
class Population:
    """Rows whose tied columns follow a surface's mixture, and whose others are independent."""

    draw_freely: Callable[[Floats], Floats]  # From points of the unit cube.
    columns: int
    surface: Surface | None

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        return self.redraw(np.zeros((count, self.columns)), np.arange(self.columns), random)

    def redraw(
        self, rows: Floats, columns: Integers, random: np.random.Generator, fresh: Floats | None = None
    ) -> Floats:
        """These columns anew, given the others."""
        fresh = self.draw_freely(random.random(rows.shape)) if fresh is None else fresh
        rows = np.where(np.isin(np.arange(self.columns), columns), fresh, rows)
        if (surface := self.surface) and (new := np.isin(surface.columns, columns)).any():
            order, kept = np.argsort(new, kind="stable"), int((~new).sum())
            (centre, spread), places = (each[order] for each in surface.units), surface.columns[order]
            # With the given columns first, a Cholesky factor holds the conditional distribution.
            roots, means = (
                np.linalg.cholesky(surface.covariances[:, order][:, :, order]),
                surface.means[:, order],
            )
            given = ((rows[:, places] - centre) / spread)[:, :kept] - means[:, None, :kept]
            whitened = given @ np.linalg.inv(roots[:, :kept, :kept]).transpose(0, 2, 1)
            sizes = np.log(roots.diagonal(axis1=1, axis2=2)[:, :kept]).sum(axis=1)
            odds = (np.log(surface.weights) - sizes)[:, None] - (whitened**2).sum(axis=2) / 2
            patch = (odds + random.gumbel(size=odds.shape)).argmax(axis=0)
            normal = np.hstack(
                [whitened[patch, np.arange(len(rows))], random.normal(size=(len(rows), new.sum()))]
            )
            drawn = centre + spread * (means[patch] + np.einsum("rij,rj->ri", roots[patch], normal))
            rows[:, places[kept:]] = drawn[:, kept:]
        return rows


def shapley_effects(
    respond: Callable[[Floats], Floats], population: Population, free: Sequence[int], seed: int
) -> Floats:
    """As (3, columns, targets): the effects, and the ends of their intervals. `respond` is a `Response`."""
    random = np.random.default_rng(seed)
    orders = random.permuted(np.tile(free, (_ORDERS, 1)), axis=1)
    orders[1::2] = orders[::2, ::-1]
    rows = population.draw(_ORDERS * _SAMPLES, random)
    fresh = population.draw_freely(random.random(rows.shape)).reshape(_ORDERS, _SAMPLES, -1)
    base = respond(rows)
    gains, before = np.zeros((population.columns, 2, _ORDERS, base.shape[-1])), np.zeros(())
    for step in range(len(free)):
        subsets, which = np.unique(np.sort(orders[:, : step + 1]), axis=0, return_inverse=True)
        moved = rows.reshape(fresh.shape).copy()
        for at, subset in enumerate(subsets):
            own, flat = which.ravel() == at, (-1, population.columns)
            redrawn = population.redraw(moved[own].reshape(flat), subset, random, fresh[own].reshape(flat))
            moved[own] = redrawn.reshape(-1, *fresh.shape[1:])
        halves = (respond(moved.reshape(rows.shape)) - base) ** 2 / 2
        variance = halves.reshape(2, _ORDERS, _SAMPLES, -1).mean(axis=2)
        gains[orders[:, step], :, np.arange(_ORDERS)] = (variance - before).transpose(1, 0, 2)
        before = variance
    by_block = gains.reshape(population.columns, 2, BLOCKS, -1, base.shape[-1]).mean(axis=3)
    return ratio_with_interval(by_block, by_block.sum(axis=0))
