"""What a new run is worth. A pending run is believed to give what is predicted of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from somrbf.core.arrays import Flags, Floats
from somrbf.design.constraints import Constraint
from somrbf.design.domain import Domain
from somrbf.design.goal import Goal, log_chance
from somrbf.design.improvement import log_box_improvement
from somrbf.design.pareto import open_boxes, pareto_front, spread_out
from somrbf.design.runs import Runs
from somrbf.design.search import Score
from somrbf.design.surrogate import Surrogate

# Distances in the unit cube: nearer than these, a run repeats a finished one, or one that is under way.
SAME, _TOO_CLOSE = 1e-6, 0.02
# A front is worth extending by this share of its own extent.
_BEYOND_FRONT = 0.1
_MOST_ON_FRONT = {1: 1, 2: 200, 3: 30}
_FAILURE_SHARPNESS = 4.0
# The search is drawn towards failures, where nothing contradicts the model. So it keeps this many times
# as far from them as from a success.
_CAUTION = 2.0
# Logarithms of tails fall as a square, and would swamp a search's steps. Beyond this they are drawn in.
_TAIL = 20.0


@dataclass(frozen=True)
class Acquisition:
    domain: Domain
    goal: Goal
    runs: Runs
    surrogates: dict[str, Surrogate]  # Empty while there are too few runs.

    def means(self, values: Floats) -> dict[str, Floats]:
        """The inputs and the predicted, warped outputs, by name."""
        space = self.domain.space
        rows, inputs = space.features(values), dict(zip(space.names, values.T, strict=True))
        return inputs | {name: each.mean(rows) for name, each in self.surrogates.items()}

    def predict(self, values: Floats) -> dict[str, Floats]:
        means = self.means(values)
        return means | {name: each.unwarped(means[name]) for name, each in self.surrogates.items()}

    @cached_property
    def _limits(self) -> list[Constraint]:
        """On the warped outputs. An output with a warp stands alone in its constraints."""
        limits = []
        for each in self.goal.on_outputs:
            name = next(iter(each.weights))
            if name in self.surrogates and (warp := self.surrogates[name].warp):
                low, high = warp.apply(each.range_of(name))
                each = replace(each, weights={name: 1.0}, low=low, high=high)
            limits.append(each)
        return limits

    def log_chance(self, means: dict[str, Floats], stds: dict[str, Floats]) -> Floats:
        """Of keeping every constraint on the outputs."""
        return log_chance(self._limits, means, stds)

    def log_odds_of_success(self, values: Floats) -> Floats:
        """By whether the nearest run that failed is well farther than the nearest that did not."""
        failure, success = (self.gaps(values, rows) for rows in (self.runs.failed, self.runs.finished))
        return _FAILURE_SHARPNESS * np.log((failure + SAME) / (_CAUTION * success + SAME))

    def gaps(self, values: Floats, among: Flags | slice) -> Floats:
        """From each design to the nearest of some runs."""
        return cdist(self.domain.space.places(values), self._places[among]).min(axis=1, initial=np.inf)

    @cached_property
    def _places(self) -> Floats:
        return self.domain.space.places(self.runs.values)

    @cached_property
    def believed(self) -> tuple[Floats, Floats, Flags]:
        """The runs that have not failed, their losses without the noise, and whether each is a solution."""
        runs, kept = self.runs, ~self.runs.failed
        columns = self.predict(values := runs.values[kept])
        for name in self.surrogates:
            columns[name] = np.where(np.isnan(own := runs.outputs[name][kept]), columns[name], own)
        return (
            values,
            self.goal.losses(self.means(values)),
            self.domain.contains(values) & self.goal.is_met(columns),
        )

    @cached_property
    def _boxes(self) -> Floats:
        """Where a new run's losses would be an improvement."""
        _, losses, solves = self.believed
        spans = np.ptp(losses, axis=0) + 1e-9 * np.abs(losses).max(axis=0) + 1e-100
        front, reference = losses[solves][pareto_front(losses[solves])], losses.max(axis=0) + spans
        if len(front):
            front = front[spread_out(front, _MOST_ON_FRONT[len(spans)])]
            extents = np.maximum(np.ptp(front, axis=0), _BEYOND_FRONT * spans)
            reference = front.max(axis=0) + _BEYOND_FRONT * extents
        worst = self.goal.worst_losses()
        return open_boxes(front, np.where(np.isfinite(worst), worst, reference))

    def _log_improvement(self, means: dict[str, Floats], stds: dict[str, Floats]) -> Floats:
        objectives = self.goal.objectives
        centres = np.column_stack([each.sign * means[each.name] - (each.target or 0) for each in objectives])
        of_an_input = np.full(len(centres), 1e-6 * np.abs(self.believed[1]).max() + 1e-100)
        widths = np.column_stack([stds.get(each.name, of_an_input) for each in objectives])
        return log_box_improvement(
            self._boxes, centres, widths, [each.target is not None for each in objectives]
        )

    def score(self, probes: Floats) -> Score:
        """Expected improvement, or else the error removed at the probes, times the chance of feasibility."""
        runs, features = self.runs, self.domain.space.features
        unfinished, models = features(runs.values[~runs.finished]), self.surrogates
        removals = (
            []
            if self.goal.objectives
            else [each.error_removed(features(probes), unfinished) for each in models.values()]
        )

        def score(values: Floats) -> Floats:
            rows, means, margins = features(values), self.means(values), []
            stds = {name: each.std_after(rows, unfinished) for name, each in models.items()}
            gain = (
                np.log(sum(each(rows) for each in removals) + 1e-300)
                if removals
                else self._log_improvement(means, stds)
            )
            gain += self.log_chance(means, stds)
            if runs.failed.any():
                margins.append(self.log_odds_of_success(values))
                gain -= np.logaddexp(0, -margins[0])
            if runs.pending.any():
                margins.append(self.gaps(values, runs.pending) / _TOO_CLOSE - 1)
            return np.column_stack([_TAIL * np.arcsinh(-gain / _TAIL), *margins])

        return score
