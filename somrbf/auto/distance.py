"""A learned distance, and the search for it: the likelihood as a function of all that can be learned."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise, starmap

import numpy as np

from somrbf.auto.coordinates import Coordinates
from somrbf.auto.covariance import Covariance
from somrbf.auto.likelihood import Block, Likelihood, likelihood
from somrbf.auto.optimiser import Optimum, Prior, maximise_likelihood
from somrbf.auto.powers import PowerFamily, PowerTransform
from somrbf.core.arrays import Floats, Integers
from somrbf.core.training_set import TrainingSet

# The likelihood is summed over blocks of neighbours, so its cost is linear in the rows.
_BLOCK_ROWS, _BLOCK_ROWS_PER_AXIS = (250, 600), 15
# The strengths of the priors are learned from the same rows too.
_PARAMETERS_IN_PRIORS = 7
_GAIN_PER_ROW, _LEAST_GAIN = 3e-4, 0.1


@dataclass(frozen=True)
class Distance:
    """A covariance of the target's powers, on coordinates of the inputs' powers. None is no power."""

    coordinates: Coordinates
    covariance: Covariance
    inputs: PowerTransform | None = None
    target: PowerTransform | None = None

    def bend(self, training: TrainingSet) -> TrainingSet:
        """The rows as the coordinates take them, and the targets as the covariance does."""
        rows = self.inputs.apply(training.rows) if self.inputs else training.rows
        targets = self.target.apply(training.targets) if self.target else training.targets
        return replace(training, rows=rows, targets=targets)

    def coordinates_of(self, rows: Floats) -> Floats:
        return self.coordinates.apply(self.inputs.apply(rows) if self.inputs else rows)

    def place(self, training: TrainingSet) -> TrainingSet:
        bent = self.bend(training)
        return replace(bent, rows=self.coordinates.apply(bent.rows))


@dataclass(frozen=True)
class Learned:
    distance: Distance
    errors: Floats  # Leave-one-out, of the target's powers on the rows that it was learned from.
    parameters_per_row: float
    evidence: float  # The log of the targets' probability, with the settings integrated out.
    scale: float  # The deviation that a covariance of 1 stands for.


def neighbouring_blocks(places: Floats, count: int) -> list[Integers]:
    """Equal blocks of row numbers, from cutting across the direction of most spread again and again."""

    def cut(indices: Integers, parts: int) -> list[Integers]:
        if parts == 1:
            return [indices]
        centred = places[indices] - places[indices].mean(axis=0)
        order = indices[np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")]
        middle = len(order) * (parts // 2) // parts
        return cut(order[:middle], parts // 2) + cut(order[middle:], parts - parts // 2)

    return cut(np.arange(len(places)), count)


class _Objective:
    """The likelihood of a table's blocks.

    Its "coordinates" are the bends of their warps or, without any, the powers of their columns. Its "target"
    is the target's power, and must come last.
    """

    def __init__(self, training: TrainingSet, start: Distance, names: set[str]) -> None:
        coordinates, covariance = start.coordinates, start.covariance
        bent = start.bend(training)
        along = coordinates.unwarped(bent.rows)[0]
        outputs = training.targets.size / len(training)
        block_rows = np.clip(_BLOCK_ROWS_PER_AXIS * len(covariance.scales) / outputs, *_BLOCK_ROWS)
        count = max(1, round(len(training) / block_rows))
        parts = neighbouring_blocks(along @ covariance.chart, count)
        self.order = np.concatenate(parts)
        self.spans = list(starmap(slice, pairwise(np.cumsum([0, *map(len, parts)]))))
        self.start, self.training = start, training.subset(self.order)
        self.placed = replace(bent, rows=along).subset(self.order)
        self.pieces = coordinates.pieces(self.placed.rows)
        self.columns = np.abs(coordinates.axes).argmax(axis=0)
        self.values = vars(covariance) | {"coordinates": coordinates.bends}
        self.inputs: PowerFamily | None = None
        self.target: PowerFamily | None = None
        if start.inputs and "coordinates" in names and not len(coordinates.bends):
            self.inputs = start.inputs.on(self.training.rows)
            self.values["coordinates"] = start.inputs.powers[self.columns]
        if start.target:
            self.target = start.target.on(self.training.targets[:, None])
            self.values["target"] = start.target.powers

    def __call__(self, values: dict[str, Floats]) -> Likelihood:
        coordinates, rows, targets = self.start.coordinates, self.placed.rows, self.placed.targets
        moves, slopes = self.pieces, None
        if self.inputs:
            images = self.inputs.at(self._input_powers(values))
            rows, stretch = coordinates.unwarped(images.values)
            moves = (images.slopes @ coordinates.axes * stretch)[:, :, None]
        elif len(coordinates.bends):
            coordinates = replace(coordinates, bends=values["coordinates"])
            rows, moves = coordinates.warp(rows, moves), moves * coordinates.slopes
        if self.target:
            images = self.target.at(values["target"])
            targets, slopes = images.values[:, 0], images.slopes[:, 0]
        placed = replace(self.placed, rows=rows, targets=targets)
        blocks = [
            Block(placed.subset(own), moves[own], None if slopes is None else slopes[own])
            for own in self.spans
        ]
        found = likelihood(self.start.covariance.moved(values), blocks, values)
        if self.target:
            # A power stretches the targets, so their density needs its Jacobian.
            found.gradient[-1] += images.jacobian_slopes[0]
            found = replace(found, value=found.value + images.log_jacobians[0])
        return found

    def distance_at(self, values: dict[str, Floats]) -> Distance:
        distance = replace(self.start, covariance=self.start.covariance.moved(values))
        if self.inputs:
            distance = replace(distance, inputs=self.inputs.transform(self._input_powers(values)))
        elif len(distance.coordinates.bends):
            bent = replace(distance.coordinates, bends=values["coordinates"])
            distance = replace(distance, coordinates=bent)
        return replace(distance, target=self.target.transform(values["target"]) if self.target else None)

    def _input_powers(self, values: dict[str, Floats]) -> Floats:
        powers = np.ones(self.training.rows.shape[1])
        powers[self.columns] = values["coordinates"]
        return powers


def learn(training: TrainingSet, start: Distance, priors: list[Prior], steps: int) -> Learned:
    """Move the start along the priors' directions, and the target's power if it has one."""
    if start.target:
        priors = [*priors, Prior("target", np.eye(1), 1.8, 0.4)]
    objective = _Objective(training, start, {prior.name for prior in priors if prior.directions.size})
    optimum = maximise(objective, objective.values, priors, steps, len(training))
    errors = optimum.likelihood.errors[np.argsort(objective.order)]
    complexity = (optimum.effective_parameters + _PARAMETERS_IN_PRIORS) / len(training)
    scale = float(np.sqrt(optimum.likelihood.variance))
    return Learned(objective.distance_at(optimum.values), errors, complexity, optimum.evidence, scale)


def maximise(
    objective: Callable[[dict[str, Floats]], Likelihood],
    start: dict[str, Floats],
    priors: list[Prior],
    steps: int,
    rows: int,
) -> Optimum:
    free = {prior.name: start[prior.name] for prior in priors if prior.directions.size}
    return maximise_likelihood(objective, free, priors, steps, max(_LEAST_GAIN, _GAIN_PER_ROW * rows))
