"""The part of a space that linear constraints on its inputs leave."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import linprog

from somrbf.core.arrays import Flags, Floats
from somrbf.core.errors import InputError
from somrbf.design.constraints import Constraint
from somrbf.design.space import Space
from somrbf.tables.names import listed

_ROUNDING = 1e-12
_SWEEPS = 60


@dataclass(frozen=True)
class Domain:
    space: Space
    constraints: tuple[Constraint, ...] = ()

    @cached_property
    def _ends(self) -> Floats:
        return self.space.from_unit(np.repeat([[0.0], [1.0]], len(self.space), axis=1))

    @cached_property
    def linear(self) -> tuple[Floats, Floats, Floats]:
        """A, low and high of low ≤ A x ≤ high, scaled so that each row varies by about 1 over the space."""
        rows = [[each.weights.get(name, 0.0) for name in self.space.names] for each in self.constraints]
        matrix = np.reshape(rows, (-1, len(self.space)))
        sizes = np.linalg.norm(matrix * np.ptp(self._ends, axis=0), axis=1)
        sizes[sizes == 0] = 1
        low, high = np.reshape([(each.low, each.high) for each in self.constraints], (-1, 2)).T
        return matrix / sizes[:, None], low / sizes, high / sizes

    def check(self) -> None:
        """Refuse constraints that no design can keep."""
        if not self.constraints:
            return
        matrix, low, high = self.linear
        rows, limits = np.vstack([matrix, -matrix]), np.append(high, -low)
        finite = np.isfinite(limits)
        if linprog(np.zeros(len(self.space)), rows[finite], limits[finite], bounds=self._ends.T).status == 2:
            raise self.emptiness()

    def emptiness(self) -> InputError:
        texts = list(dict.fromkeys(each.text for each in self.constraints))
        return InputError(f"No design within the inputs' bounds and steps keeps {listed(texts)}.")

    def obeys(self, values: Floats, tolerance: float = _ROUNDING) -> Flags:
        matrix, low, high = self.linear
        sums, room = values @ matrix.T, tolerance * (np.abs(values) @ np.abs(matrix.T))
        return ((low - room <= sums) & (sums <= high + room)).all(axis=1)

    def contains(self, values: Floats) -> Flags:
        """Loosely, since a user's table is rounded."""
        room = 1e-3 * np.ptp(self._ends, axis=0) + 1e-9 * np.abs(self._ends).max(axis=0)
        return (np.abs(values - values.clip(*self._ends)) <= room).all(axis=1) & self.obeys(values, 1e-3)

    def repaired(self, shares: Floats) -> Floats:
        """Designs near these points of the unit cube. Those that cannot be made to obey are dropped."""
        values = self.space.from_unit(shares.clip(0, 1))
        if not self.constraints:
            return values
        spans = np.ptp(self._ends, axis=0)
        values = self.space.snapped(self._projected(values, spans))
        if (stepped := np.array([bool(each.step) for each in self.space.variables])).any():
            values = self._projected(values, spans * ~stepped)
        return values[self.obeys(values)]

    def _projected(self, values: Floats, spans: Floats) -> Floats:
        """Onto each constraint in turn, along the inputs that still have room to move."""
        for _ in range(_SWEEPS):
            if not len(wrong := np.flatnonzero(~self.obeys(values, _ROUNDING / 100))):
                break
            rows = values[wrong]
            for weights, low, high in zip(*self.linear, strict=True):
                # An inequality is kept by a hair's breadth, so that a user's own sum keeps it too.
                sums, hair = rows @ weights, _ROUNDING * (low < high)
                needed = sums.clip(low + hair, high - hair) - sums
                moves = np.outer(np.sign(needed), weights * spans**2)
                moves *= np.where(moves > 0, rows < self._ends[1], rows > self._ends[0])
                effects = moves @ weights
                lengths = np.divide(needed, effects, out=np.zeros(len(rows)), where=effects != 0)
                rows = (rows + lengths[:, None] * moves).clip(*self._ends)
            values[wrong] = rows
        return values
