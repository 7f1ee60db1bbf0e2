"""Choosing width and smoothing by held-out error, without refitting."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product, starmap

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.cancellation import checkpoint
from somrbf.core.threads import single_thread, thread_pool
from somrbf.core.training_set import TrainingSet
from somrbf.network.blueprint import Blueprint, Centres
from somrbf.network.polynomial import term_count
from somrbf.network.refinement import downhill, last_errors, tested_last
from somrbf.network.spectrum import (
    RESOLUTION,
    Spectrum,
    descent_errors,
    interpolation_spectrum,
    least_squares_spectrum,
)

# Smoothings to try, relative to the strongest mode: half decades, from rounding level to a flat fit.
_SMOOTHINGS = np.logspace(np.log10(RESOLUTION), 2, 31)
# Widths are the centres' own times a power of two, within these bounds.
_NARROWEST, _WIDEST = -14, 8
_COARSE_STEP, _FINE_STEPS = 2, (1, 0.5)
# A gain smaller than this share of the error is not worth a step, and rounding cannot cause it.
_WORTHWHILE, _NEARLY = 1 - 1e-6, 1.01
_ROUNDING_ERROR = 1e-26
# A decomposition costs the cube of its rows, so large tables are tuned on parts.
_WHOLE_ROWS, _SAMPLE_ROWS, _PATCH_ROWS, _PATCHES = 1400, 1200, 600, 3
_LEAST_SQUARES_ROWS, _ROWS_PER_CENTRE = 10_000, 10
_FEW_CENTRES = 500
_REFINED_ROWS, _FEW_TARGETS, _STARTING_SHARE = (300, 2500), 3, 5
# In powers of two of the width, and decades of smoothing. Narrower neurons need more smoothing.
_STEPS = [np.array([0, -0.8]), np.array([-0.5, 0.85])]


@dataclass(frozen=True)
class Choice:
    stretch: float
    smoothing: float
    error: float  # The held-out mean squared error.


class _Trials:
    """Held-out errors at widths that are a power of two times the centres' own. Each is measured once."""

    def __init__(
        self, parts: list[TrainingSet], centres: Centres, blueprint: Blueprint, smoothest: bool = False
    ) -> None:
        self.parts, self.centres, self.blueprint, self.smoothest = parts, centres, blueprint, smoothest
        self.direct: dict[float, tuple[Floats, Floats]] = {}
        self.descended: dict[float, Floats] = {}

    def errors(self, powers: list[float]) -> Floats:
        """As (powers, targets)."""
        if self.blueprint.descent:
            return np.array([self._after_descent(power, self.blueprint.descent.steps) for power in powers])
        return np.array([errors for _, errors in self.solved(powers)])

    def solved(self, powers: list[float]) -> list[tuple[Floats, Floats]]:
        """For each power, each target's best smoothing and its error."""
        checkpoint()
        new = [power for power in powers if power not in self.direct]
        spectra = iter(_spectra(list(product(new, self.parts)), self.centres, self.blueprint))
        for power in new:
            self.direct[power] = _best_smoothings(
                [next(spectra) for _ in self.parts], self.blueprint, self.smoothest
            )
        return [self.direct[power] for power in powers]

    def _after_descent(self, power: float, steps: int) -> Floats:
        """Descent never reaches the weak modes that a direct solution with wide neurons rests on."""
        if power not in self.descended:
            part = self.parts[0]
            errors = descent_errors(self.blueprint.layer(self.centres, part, 2.0**power), part, steps)
            squares = np.maximum(np.average(errors**2, axis=0, weights=part.weights), _ROUNDING_ERROR)
            self.descended[power] = np.full_like(squares, squares.mean()) if self.blueprint.joint else squares
        return self.descended[power]


def tune(training: TrainingSet, centres: Centres, blueprint: Blueprint) -> list[Choice]:
    """The best stretch of the centres' widths and the best smoothing, for each target."""
    sizes = np.abs(training.targets).max(axis=0)
    sizes = np.full_like(sizes, sizes.max()) if blueprint.joint else sizes
    sizes[sizes == 0] = 1
    scaled = replace(training, targets=training.targets / sizes)
    choose = _refined if _is_refined(scaled, centres, blueprint) else _searched
    with np.errstate(over="ignore"):
        return [
            replace(choice, error=float(choice.error * size**2))
            for choice, size in zip(choose(scaled, centres, blueprint), sizes, strict=True)
        ]


def _searched(training: TrainingSet, centres: Centres, blueprint: Blueprint) -> Iterator[Choice]:
    trials = _Trials(_parts(training, centres, blueprint), centres, blueprint)
    for target in range(training.targets.shape[1]):
        power = _search(trials, target, _FINE_STEPS) if blueprint.tunes_width else 0.0
        [(smoothings, _)], [errors] = trials.solved([power]), trials.errors([power])
        yield Choice(2.0**power, float(smoothings[target]), float(errors[target]))


def _is_refined(training: TrainingSet, centres: Centres, blueprint: Blueprint) -> bool:
    """Whether a few factorisations of all rows cost less than the decompositions, which targets share."""
    columns = training.rows.shape[1]
    least, most = _REFINED_ROWS[0] + 4 * (columns + term_count(columns, blueprint.degree)), _REFINED_ROWS[1]
    return (
        blueprint.interpolates(centres)
        and blueprint.tunes_width
        and (blueprint.smoothing, blueprint.descent) == ("auto", None)
        and (blueprint.joint or training.targets.shape[1] <= _FEW_TARGETS)
        and least < len(training) <= most
        and training.with_twins_grouped().groups is None
    )


def _refined(training: TrainingSet, centres: Centres, blueprint: Blueprint) -> Iterator[Choice]:
    """Start from a small sample's best, and from that of a patch of neighbours, which shows fine detail."""
    rows, tested = tested_last(training)
    count = len(rows) // _STARTING_SHARE + 2 * term_count(rows.rows.shape[1], blueprint.degree)
    trials = _Trials(
        [rows.sample(count), *_patches(rows, 1, count * 2 // 3)], centres, blueprint, smoothest=True
    )

    @cache
    def errors(power: float, decades: float) -> Floats:
        layer = blueprint.layer(centres, rows, 2.0**power)
        with np.errstate(over="ignore"):
            squares = np.average(last_errors(layer, rows, 10**decades, len(tested)) ** 2, 0, tested.weights)
        squares = np.nan_to_num(squares.clip(_ROUNDING_ERROR), nan=np.inf, posinf=np.inf)
        return np.full_like(squares, squares.mean()) if blueprint.joint else squares

    def bounded(place: Floats) -> tuple[float, float]:
        power = float(place[0].clip(_NARROWEST, _WIDEST))
        size = np.abs(blueprint.layer(centres, rows, 2.0**power).neurons.activations(rows.rows[:1])).max()
        limits = np.log10(size * rows.weights.sum() * _SMOOTHINGS[[0, -1]] / 2)
        return power, float(place[1].clip(*limits))

    def choose(target: int) -> Choice:
        power = _search(trials, target, _FINE_STEPS[:1])
        start = np.array([power, np.log10(trials.solved([power])[0][0][target])])
        best = bounded(
            downhill(lambda place: errors(*bounded(place))[target], np.array(bounded(start)), _STEPS)
        )
        return Choice(2.0 ** best[0], 10 ** best[1], float(errors(*best)[target]))

    return map(choose, range(training.targets.shape[1]))


def held_out_predictions(
    training: TrainingSet, centres: Centres, blueprint: Blueprint, choice: Choice
) -> tuple[Floats, Floats, Floats]:
    """The targets of the tuning rows, their held-out predictions, and their weights."""
    if _is_refined(training, centres, blueprint):
        rows, tested = tested_last(training)
        errors = last_errors(
            blueprint.layer(centres, rows, choice.stretch), rows, choice.smoothing, len(tested)
        )
        return tested.targets, tested.targets - errors, tested.weights
    parts = _parts(training, centres, blueprint)
    spectra = _spectra([(math.log2(choice.stretch), part) for part in parts], centres, blueprint)
    errors = np.concatenate([each.held_out_errors(np.array([choice.smoothing]))[0] for each in spectra])
    targets = np.concatenate([part.targets for part in parts])
    return targets, targets - errors, np.concatenate([part.weights for part in parts])


def _search(trials: _Trials, target: int, fine_steps: tuple[float, ...]) -> float:
    """Walk downhill in coarse steps, then refine. An unsolvable width has an infinite error."""

    def better(power: float, step: float) -> float:
        tried = [p for p in (power - step, power + step) if _NARROWEST <= p <= _WIDEST]
        here, *there = trials.errors([power, *tried])[:, target]
        return tried[np.argmin(there)] if min(there) < _WORTHWHILE * here else power

    power = 0.0
    while np.isinf(trials.errors([power, power - _COARSE_STEP])[0, target]) and power > _NARROWEST:
        power -= _COARSE_STEP
    while (moved := better(power, _COARSE_STEP)) != power:
        power = moved
    for step in fine_steps:
        power = better(power, step)
    return power


def _best_smoothings(spectra: list[Spectrum], blueprint: Blueprint, smoothest: bool) -> tuple[Floats, Floats]:
    """For each target, the least smoothing that is as good as any, and its held-out mean squared error.

    Or the `smoothest` that is nearly as good. A search that starts where smoothing has no effect stays there.
    """
    if blueprint.smoothing == "auto":
        smoothings = _SMOOTHINGS * max(spectrum.scale for spectrum in spectra)
    else:
        smoothings = np.array([blueprint.smoothing])
    with single_thread():
        squares = sum(each.training.weights @ each.held_out_errors(smoothings) ** 2 for each in spectra)
    errors = np.maximum(squares / sum(each.training.weights.sum() for each in spectra), _ROUNDING_ERROR)
    errors[~np.all([each.resolves(smoothings) for each in spectra], axis=0)] = np.inf
    errors = np.nan_to_num(errors, nan=np.inf, posinf=np.inf)
    if blueprint.joint:
        errors[:] = errors.mean(axis=1, keepdims=True)
    least = errors.min(axis=0)
    if smoothest:
        return smoothings[::-1][(errors[::-1] <= _NEARLY * least).argmax(axis=0)], least
    as_good = errors * _WORTHWHILE <= least
    return smoothings[as_good.argmax(axis=0)], least


def _spectra(
    cases: list[tuple[float, TrainingSet]], centres: Centres, blueprint: Blueprint
) -> Iterable[Spectrum]:
    """A decomposition for each power and part."""
    layers = [(blueprint.layer(centres, part, 2.0**power), part) for power, part in cases]
    decompose = interpolation_spectrum if blueprint.interpolates(centres) else least_squares_spectrum
    if centres.points is not None and len(centres.points) > _FEW_CENTRES:
        return starmap(decompose, layers)
    # BLAS's own threads would only slow such small ones.
    with thread_pool() as share:
        return share(lambda case: decompose(*case), layers)


def _parts(training: TrainingSet, centres: Centres, blueprint: Blueprint) -> list[TrainingSet]:
    """The sets of rows on which to measure held-out errors."""
    if centres.points is not None:
        return [training.thinned(max(_LEAST_SQUARES_ROWS, _ROWS_PER_CENTRE * len(centres.points)))]
    spare = 2 * term_count(training.rows.shape[1], blueprint.degree)
    if len(training) <= _WHOLE_ROWS + spare or training.groups is not None:
        return [training.thinned(_WHOLE_ROWS + spare).with_twins_grouped()]
    # A sample covers the whole table, and patches of neighbouring rows show its true density.
    patches = _patches(training, _PATCHES, _PATCH_ROWS + spare)
    return [part.with_twins_grouped() for part in (training.sample(_SAMPLE_ROWS + spare), *patches)]


def _patches(training: TrainingSet, count: int, rows: int) -> list[TrainingSet]:
    distances = (((training.rows - seed) ** 2).sum(axis=1) for seed in training.sample(count).rows)
    return [training.subset(np.argsort(each, kind="stable")[:rows]) for each in distances]
