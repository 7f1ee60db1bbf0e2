"""The best designs of a saved model."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
from scipy.spatial.distance import cdist

from somrbf.core.arrays import Flags, Floats
from somrbf.core.errors import InputError
from somrbf.design.domain import Domain
from somrbf.design.goal import Goal, log_chance, slack, slack_std
from somrbf.design.pareto import pareto_front, spread_out
from somrbf.design.saved_model import SavedModel
from somrbf.design.search import Effort, Found, Score, search
from somrbf.design.space import Space
from somrbf.design.surface import Surface, tied_columns
from somrbf.tables.names import listed

_THOROUGH = Effort(generations=25, children=256, polished=6, steps=60)
_QUICK = Effort(generations=6, children=128, polished=2, steps=40)
_STARTS = 2048
# In the unit cube: how far apart two designs must be to count as distinct.
_DISTINCT = 0.15
# Added to a Chebyshev distance, it rules out designs that only tie in some objective.
_AUGMENT = 1e-3
_HAIR = 1e-4


@dataclass(frozen=True)
class Optimiser:
    saved: SavedModel
    goal: Goal
    anywhere: bool = False
    confidence: float = 0.5

    @cached_property
    def surface(self) -> Surface | None:
        codes = self.saved.training_codes
        return None if self.anywhere or not len(tied := tied_columns(codes)) else Surface.of(codes, tied)

    @cached_property
    def domain(self) -> Domain:
        """A date stays at its latest, unless the user says otherwise."""
        saved = self.saved
        variables = [
            variable.fixed(variable.high)
            if each.kind == "date" and each.name not in saved.declared
            else variable
            for each, variable in zip(
                saved.model.encoding.inputs, saved.space.nominal().variables, strict=True
            )
        ]
        space = Space(tuple(variables))
        Domain(space, self.goal.on_inputs).check()
        numeric = [at for at, each in enumerate(variables) if not each.choices]
        laws = self.surface.laws(space.names, numeric) if self.surface else []
        return Domain(space, (*self.goal.on_inputs, *laws))

    @cached_property
    def _spreads(self) -> dict[str, float]:
        """Of each input and output over the training rows, to put them on one scale."""
        values = self.saved.values(self.saved.training_codes)
        columns = self.saved.named(values, self.saved.predict(self.saved.rows(values)))
        return {name: float(own.std()) or 1.0 for name, own in columns.items()}

    def _stds(self, rows: Floats) -> dict[str, Floats]:
        return dict(zip(self.saved.model.targets, self.saved.stds(rows).T, strict=True))

    def measure(self, values: Floats) -> tuple[Floats, Floats]:
        """The losses, and the margins of the constraints on outputs and then of the known region."""
        saved, goal, rows = self.saved, self.goal, self.saved.rows(values)
        columns, caution = saved.named(values, saved.predict(rows)), NormalDist().inv_cdf(self.confidence)
        stds, margins = self._stds(rows) if caution else {}, list[Floats]()
        for each in goal.on_outputs:
            size = sum(abs(weight) * self._spreads[name] for name, weight in each.weights.items())
            margins.append(
                (slack(each, columns) - (caution * slack_std(each, stds) if caution else 0)) / size
            )
        if not self.anywhere:
            margins.append(1 - saved.model.known.distance(rows))
        if self.surface:
            margins.append(self.surface.margin(saved.codes(values)))
        losses = goal.losses(columns) / np.array([self._spreads[each.name] for each in goal.objectives])
        return losses, np.reshape(margins, (len(margins), len(values))).T

    def allows(self, values: Floats) -> Flags:
        return (self.measure(values)[1] >= 0).all(axis=1) & self.domain.obeys(values)

    def chance_feasible(self, values: Floats) -> Floats:
        rows = self.saved.rows(values)
        columns, stds = self.saved.named(values, self.saved.predict(rows)), self._stds(rows)
        return np.exp(log_chance(self.goal.on_outputs, columns, stds))

    def best(self, count: int, seed: int) -> Floats:
        """Up to so many distinct designs, the best first; for several objectives, along the Pareto front."""
        random, space, axes = (
            np.random.default_rng(seed),
            self.domain.space,
            np.eye(len(self.goal.objectives)),
        )
        known = space.to_unit(self.saved.values(self.saved.training_codes))
        starts = self.domain.repaired(np.vstack([known, random.random((_STARTS, len(space)))]))
        if not len(starts):
            raise self._nothing(None)
        ends = [search(self._score(axis), self.domain, starts, _THOROUGH, random) for axis in axes]
        if not (feasible := [found.feasible for found in ends if len(found.feasible)]):
            raise self._nothing(ends[0])
        pool, tips = (
            np.vstack([starts, *(each[:_STARTS] for each in feasible)]),
            np.array([each[0] for each in feasible]),
        )
        choose = self._distinct if len(axes) == 1 else self._front
        return np.array([self._tidied(each) for each in choose(tips, pool, count, random)])

    def _tidied(self, design: Floats) -> Floats:
        """With what lies a hair from a bound put on it, if that is allowed."""
        shares = self.domain.space.to_unit(design[None])
        tidy = self.domain.repaired(np.where(np.abs(shares - shares.round()) < _HAIR, shares.round(), shares))
        return tidy[0] if len(tidy) and self.allows(tidy)[0] else design

    def _score(self, weights: Floats, origin: Floats | float = 0.0, taken: Floats | None = None) -> Score:
        """The largest weighted loss beyond the origin, at a distance from the designs that are taken."""
        places, used = self.domain.space.places, weights > 0

        def score(values: Floats) -> Floats:
            losses, margins = self.measure(values)
            beyond = (losses - origin) * weights
            loss = beyond[:, used].max(axis=1) + _AUGMENT * losses.sum(axis=1) * (len(weights) > 1)
            apart = (
                [] if taken is None else [cdist(places(values), places(taken)).min(axis=1) / _DISTINCT - 1]
            )
            return np.column_stack([loss, margins, *apart])

        return score

    def _distinct(self, chosen: Floats, pool: Floats, count: int, random: np.random.Generator) -> Floats:
        while len(chosen) < count:
            found = search(self._score(np.ones(1), taken=chosen), self.domain, pool, _QUICK, random).feasible
            if not len(found):
                break
            chosen = np.vstack([chosen, found[0]])
        return chosen[np.argsort(self.measure(chosen)[0][:, 0], kind="stable")]

    def _front(self, chosen: Floats, pool: Floats, count: int, random: np.random.Generator) -> Floats:
        """From evenly spread points between the ends of the front, each search moves square to it."""
        ends = self.measure(chosen)[0]
        extents = np.maximum(np.ptp(ends, axis=0), 1e-3)
        blends = np.vstack([np.eye(len(ends)), random.dirichlet(np.ones(len(ends)), 100 * count)])
        pool = pool[self.allows(pool)]
        pool = pool[pareto_front(self.measure(pool)[0])]
        for origin in blends[spread_out(blends, count)][len(ends) :] @ ends:
            found = search(
                self._score(1 / extents, origin), self.domain, np.vstack([pool, chosen]), _QUICK, random
            )
            chosen = np.vstack([chosen, found.feasible[:1]])
        front = chosen[pareto_front(self.measure(chosen)[0].round(6))]
        return front[spread_out(self.measure(front)[0], count)]

    def _nothing(self, nearest: Found | None) -> InputError:
        margins = np.zeros(0) if nearest is None else nearest.scores[0, 1:]
        broken = [
            each.text for each, margin in zip(self.goal.on_outputs, margins, strict=False) if margin < 0
        ]
        where = "within the bounds" if self.anywhere else "near the training rows"
        what = f"is predicted to keep {listed(broken)}" if broken else "has the inputs that were asked for"
        more = "" if self.anywhere else ", or let the model extrapolate with --anywhere"
        return InputError(f"No design {where} {what}. Loosen the constraints{more}.")
