"""What a user wants of the outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from scipy.special import log_ndtr

from somrbf.core.arrays import Flags, Floats
from somrbf.core.errors import InputError
from somrbf.design.constraints import Constraint, parse_constraints
from somrbf.design.space import Space
from somrbf.tables.names import match_names, quoted

MOST_OBJECTIVES = 3
Columns = Mapping[str, Floats]


@dataclass(frozen=True)
class Objective:
    name: str
    sign: float = 1.0  # −1 to maximise.
    target: float | None = None  # A value to hit.

    def loss(self, values: Floats) -> Floats:
        """What is to be made small."""
        return self.sign * values if self.target is None else np.abs(values - self.target)

    def __str__(self) -> str:
        if self.target is not None:
            return f"bring {self.name} to {self.target:g}"
        return f"{'minimise' if self.sign > 0 else 'maximise'} {self.name}"


@dataclass(frozen=True)
class Goal:
    objectives: tuple[Objective, ...] = ()
    on_inputs: tuple[Constraint, ...] = ()
    on_outputs: tuple[Constraint, ...] = ()  # They may name inputs too.
    outputs: tuple[str, ...] = ()  # All that are modelled.

    @classmethod
    def parse(
        cls,
        wishes: Mapping[str, list[str]],
        inputs: Sequence[str],
        outputs: Sequence[str] | None,
        source: str = "The model",
    ) -> Self:
        """From the settings of a goal, and `target`. Without `outputs`, any word may be one."""
        names, any_word = [*inputs, *(outputs or ())], outputs is None

        def spelled(key: str) -> list[str]:
            given = wishes.get(key, [])
            return given if any_word else match_names(given, names, source)

        objectives = [Objective(name) for name in spelled("minimize")]
        objectives += [Objective(name, -1.0) for name in spelled("maximize")]
        for each in parse_constraints(wishes.get("hit", []), names, any_word):
            if len(each.weights) > 1 or each.low != each.high:
                raise InputError(
                    f'--hit takes a column and a value, as "gap = 0.5", not {quoted(each.text)}.'
                )
            objectives += [Objective(name, target=each.low / weight) for name, weight in each.weights.items()]
        named = [each.name for each in objectives]
        if len(set(named)) < len(named) or len(named) > MOST_OBJECTIVES:
            raise InputError(f"Give up to {MOST_OBJECTIVES} objectives, each on another column.")
        constraints = parse_constraints(wishes.get("constraint", []), names, any_word)
        on_outputs = [each for each in constraints if set(each.weights) - set(inputs)]
        for each in on_outputs:
            if each.low == each.high:
                raise InputError(
                    f"No output can be held exactly, as in {quoted(each.text)}. Use --hit, or a range."
                )
        named += [*(name for each in on_outputs for name in each.weights), *spelled("target")]
        on_inputs = [each for each in constraints if each not in on_outputs]
        modelled = dict.fromkeys(name for name in named if name not in inputs)
        return cls(tuple(objectives), tuple(on_inputs), tuple(on_outputs), tuple(modelled))

    def check(self, space: Space) -> None:
        used = {name for each in (*self.on_inputs, *self.on_outputs) for name in each.weights}
        for each in space.variables:
            if each.choices and each.name in used | {objective.name for objective in self.objectives}:
                raise InputError(f"{quoted(each.name)} is a category, so it cannot be summed or minimised.")

    def losses(self, columns: Columns) -> Floats:
        """As (rows, objectives)."""
        rows = len(next(iter(columns.values())))
        return np.reshape(
            [each.loss(columns[each.name]) for each in self.objectives], (len(self.objectives), rows)
        ).T

    def worst_losses(self) -> Floats:
        """For each objective, the greatest loss that the constraints on it alone allow."""
        worst = np.full(len(self.objectives), np.inf)
        for (at, objective), each in product(enumerate(self.objectives), self.on_outputs):
            if list(each.weights) == [objective.name]:
                worst[at] = min(worst[at], objective.loss(each.range_of(objective.name)).max())
        return worst

    def is_met(self, columns: Columns) -> Flags:
        """Whether each row keeps the constraints on outputs."""
        met = np.ones(len(next(iter(columns.values()))), bool)
        for each in self.on_outputs:
            met &= slack(each, columns) >= 0
        return met

    def __str__(self) -> str:
        aim = " and ".join(map(str, self.objectives)) or "improve the model"
        limits = dict.fromkeys(each.text for each in (*self.on_outputs, *self.on_inputs))
        return f"{aim}, with {', '.join(limits)}" if limits else aim


def slack(constraint: Constraint, columns: Columns) -> Floats:
    """How far each row is inside the constraint."""
    total = np.sum([weight * columns[name] for name, weight in constraint.weights.items()], axis=0)
    return np.minimum(total - constraint.low, constraint.high - total)


def slack_std(constraint: Constraint, stds: Columns) -> Floats:
    """With the outputs' errors taken as independent."""
    terms = [weight * stds[name] for name, weight in constraint.weights.items() if name in stds]
    return np.maximum(np.linalg.norm(terms, axis=0), 1e-100)


def log_chance(constraints: Sequence[Constraint], means: Columns, stds: Columns) -> Floats:
    """Of keeping them all, with normal errors. Limits on the same sum make one range."""
    ranges: dict[frozenset[tuple[str, float]], Constraint] = {}
    for each in map(Constraint.normalised, constraints):
        other = ranges.get(key := frozenset(each.weights.items()), each)
        ranges[key] = replace(each, low=max(each.low, other.low), high=min(each.high, other.high))
    total = np.zeros(len(next(iter(means.values()))))
    for each in ranges.values():
        std, inside = slack_std(each, stds), slack(each, means)
        near = log_ndtr(inside / std)
        far = log_ndtr((inside - (each.high - each.low)) / std)
        total += near + np.log(-np.expm1((far - near).clip(max=-1e-16)))
    return total
