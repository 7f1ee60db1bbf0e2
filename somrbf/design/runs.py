"""The runs so far."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.design.domain import Domain
from somrbf.design.goal import Goal
from somrbf.design.pareto import pareto_front
from somrbf.design.space import Space

CHANCE = "chance_feasible"


@dataclass(frozen=True)
class Runs:
    """A run that has neither failed nor given an output is pending."""

    values: Floats
    outputs: dict[str, Floats]
    failed: Flags

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def finished(self) -> Flags:
        return np.isfinite([np.full(len(self), np.nan), *self.outputs.values()]).any(axis=0) & ~self.failed

    @property
    def pending(self) -> Flags:
        return ~(self.finished | self.failed)

    def with_pending(self, values: Floats) -> Self:
        outputs = {name: np.append(own, np.full(len(values), np.nan)) for name, own in self.outputs.items()}
        return type(self)(
            np.vstack([self.values, values]), outputs, np.append(self.failed, [False] * len(values))
        )

    def columns(self, space: Space) -> dict[str, Floats]:
        return dict(zip(space.names, self.values.T, strict=True)) | self.outputs

    def solutions(self, domain: Domain, goal: Goal) -> Flags:
        """The runs that finished within the domain, and kept every constraint."""
        columns = self.columns(domain.space)
        return (
            self.finished
            & domain.contains(self.values)
            & goal.is_met(columns)
            & np.isfinite(goal.losses(columns)).all(axis=1)
        )

    def best(self, domain: Domain, goal: Goal) -> Integers:
        """The best solution as measured, or the Pareto front of them."""
        rows = np.flatnonzero(self.solutions(domain, goal))
        return (
            rows[pareto_front(goal.losses(self.columns(domain.space))[rows])] if goal.objectives else rows[:0]
        )
