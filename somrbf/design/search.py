"""Minimising a cheap function of designs: a population finds the basins, and SLSQP the digits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy.optimize import minimize

from somrbf.core.arrays import Floats
from somrbf.core.cancellation import checkpoint
from somrbf.design.domain import Domain

# For designs, (rows, 1 + margins): the loss, and then numbers of about unit size that must not be negative.
Score: TypeAlias = Callable[[Floats], Floats]

_DIFFERENCE = 1e-5
# SLSQP may end just outside a margin, so it is asked for a little more.
_SAFETY = 1e-6
_ELITE, _APART = 12, 0.15


@dataclass(frozen=True)
class Effort:
    generations: int
    children: int
    polished: int
    steps: int


@dataclass(frozen=True)
class Found:
    """Designs with their scores: those that keep the margins first, and the best of them first."""

    values: Floats
    scores: Floats

    @classmethod
    def of(cls, values: Floats, scores: Floats) -> Self:
        order = np.lexsort([scores[:, 0], -scores[:, 1:].clip(max=0).sum(axis=1)])
        return cls(values[order], scores[order])

    def joined(self, values: Floats, score: Score) -> "Found":
        if not len(values):
            return self
        return Found.of(np.vstack([self.values, values]), np.vstack([self.scores, score(values)]))

    @property
    def feasible(self) -> Floats:
        return self.values[(self.scores[:, 1:] >= 0).all(axis=1)]


def search(
    score: Score, domain: Domain, starts: Floats, effort: Effort, random: np.random.Generator
) -> Found:
    """`starts` are designs of the domain."""
    space, found = domain.space, Found.of(starts, score(starts))
    for _ in range(effort.generations):
        checkpoint()
        parents = space.to_unit(found.values[:_ELITE])
        found = found.joined(domain.repaired(mutated(parents, effort.children, random)), score)
    # First as if there were no steps, and then with the nearest steps held.
    for stage in dict.fromkeys([space.relaxed(), space]):
        if smooth := [at for at in stage.free if not stage.variables[at].step]:
            for start in _leaders(stage.to_unit(found.values), effort.polished):
                path = _polished(score, Domain(stage, domain.constraints), start, smooth, effort.steps)
                found = found.joined(domain.repaired(space.to_unit(path)), score)
    return found


def mutated(parents: Floats, count: int, random: np.random.Generator) -> Floats:
    """Points of the unit cube, moved along some of their axes by steps of every size."""
    chosen, columns = parents[random.integers(len(parents), size=count)], parents.shape[1]
    moves = random.normal(size=chosen.shape) * 10 ** random.uniform(-2.5, -0.3, (count, 1))
    draws = random.random(chosen.shape)
    shares = np.maximum(columns ** -random.random((count, 1)), draws.min(axis=1, keepdims=True))
    return chosen + moves * (draws <= shares)


def _leaders(points: Floats, count: int) -> list[Floats]:
    leaders: list[Floats] = []
    while len(leaders) < count and len(points):
        leaders.append(points[0])
        points = points[np.linalg.norm(points - points[0], axis=1) > _APART]
    return leaders


def _polished(score: Score, domain: Domain, start: Floats, smooth: list[int], steps: int) -> Floats:
    """The designs that SLSQP visits. One call of `score` gives a value with all its differences."""
    (matrix, low, high), count = domain.linear, len(smooth)
    movable = matrix[:, smooth].any(axis=1)
    matrix, low, high = matrix[movable], low[movable], high[movable]
    equal = low == high
    sides = np.vstack([matrix[~equal], -matrix[~equal]])
    limits = np.append(low[~equal], -high[~equal])
    sides, limits = sides[np.isfinite(limits)], limits[np.isfinite(limits)]
    shifts = _DIFFERENCE * np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
    visited: dict[bytes, tuple[Floats, Floats, Floats]] = {}

    def at(place: Floats) -> tuple[Floats, Floats, Floats]:
        if (key := place.tobytes()) not in visited:
            points = np.tile(start, (len(shifts), 1))
            points[:, smooth] = moved = (place + shifts).clip(0, 1)
            values = domain.space.from_unit(points)
            results = np.hstack(
                [values @ matrix[equal].T - low[equal], score(values), values @ sides.T - limits]
            )
            widths = (moved[1 : count + 1] - moved[count + 1 :]).diagonal()
            visited[key] = results[0], (results[1 : count + 1] - results[count + 1 :]).T / widths, values[0]
        return visited[key]

    first, loss = start[smooth].clip(0, 1), int(equal.sum())
    # SLSQP's first step is as long as the slope, which should not throw it out of its basin.
    scale = max(10 * float(np.linalg.norm(at(first)[1][loss])), 1e-12)

    def constraint(kind: str, rows: slice, spare: float) -> dict[str, object]:
        return {"type": kind, "fun": lambda x: at(x)[0][rows] - spare, "jac": lambda x: at(x)[1][rows]}

    kinds = [("eq", slice(loss), 0.0), ("ineq", slice(loss + 1, None), _SAFETY)]
    minimize(
        lambda x: (at(x)[0][loss] / scale, at(x)[1][loss] / scale),
        first,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints=[constraint(*each) for each in kinds if len(at(first)[0][each[1]])],
        options={"maxiter": steps, "ftol": 1e-4 / scale / steps},
    )
    return np.array([point for _, _, point in visited.values()])
