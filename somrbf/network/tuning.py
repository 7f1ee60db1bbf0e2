"""Choosing width and smoothing by held-out error, without refitting."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from somrbf.arrays import Floats
from somrbf.network.blueprint import Blueprint, Centres
from somrbf.network.polynomial import term_count
from somrbf.network.spectrum import (
    RESOLUTION,
    Spectrum,
    descent_errors,
    interpolation_spectrum,
    least_squares_spectrum,
)
from somrbf.network.training_set import TrainingSet
from somrbf.stopping import checkpoint

# Smoothings to try, relative to the strongest mode: half decades, from rounding level to a flat fit.
_SMOOTHINGS = np.logspace(np.log10(RESOLUTION), 2, 31)
# Widths are the centres' own times a power of two, within these bounds.
_NARROWEST, _WIDEST = -14, 8
_COARSE_STEP, _FINE_STEPS = 2, (1, 0.5)
# A gain smaller than this share of the error is not worth a step, and rounding cannot cause it.
_WORTHWHILE = 1 - 1e-6
_ROUNDING_ERROR = 1e-26
# A decomposition costs the cube of its rows, so large tables are tuned on parts.
_WHOLE_ROWS, _SAMPLE_ROWS, _PATCH_ROWS, _PATCHES = 1400, 1200, 600, 3
_LEAST_SQUARES_ROWS, _ROWS_PER_CENTRE = 10_000, 10


@dataclass(frozen=True)
class Choice:
    stretch: float
    smoothing: float
    error: float  # The held-out mean squared error.


def tune(training: TrainingSet, centres: Centres, blueprint: Blueprint) -> list[Choice]:
    """The best stretch of the centres' widths and the best smoothing, for each target."""
    sizes = np.abs(training.targets).max(axis=0)
    sizes = np.full_like(sizes, sizes.max()) if blueprint.joint else sizes
    sizes[sizes == 0] = 1
    parts = _parts(replace(training, targets=training.targets / sizes), centres, blueprint)

    @cache
    def best_at(power: float) -> tuple[Floats, Floats]:
        checkpoint()
        spectra = [_spectrum(part, centres, blueprint, 2.0**power) for part in parts]
        smoothings, errors = _score(spectra, blueprint)
        if blueprint.joint:
            errors[:] = errors.mean(axis=1, keepdims=True)
        best = np.argmax(errors * _WORTHWHILE <= errors.min(axis=0), axis=0)
        return smoothings[best], errors.min(axis=0)

    @cache
    def errors_at(power: float) -> Floats:
        if not blueprint.descent:
            return best_at(power)[1]
        # Descent never reaches the weak modes that a direct solution with wide neurons rests on.
        part, steps = parts[0], blueprint.descent.steps
        errors = descent_errors(blueprint.layer(centres, part, 2.0**power), part, steps)
        squares = np.maximum(np.average(errors**2, axis=0, weights=part.weights), _ROUNDING_ERROR)
        return np.full_like(squares, squares.mean()) if blueprint.joint else squares

    def error_at(target: int, power: float) -> float:
        return float(errors_at(power)[target])

    choices = []
    for target, size in enumerate(sizes):
        power = _search(partial(error_at, target)) if blueprint.tunes_width else 0.0
        with np.errstate(over="ignore"):
            choices.append(
                Choice(2.0**power, float(best_at(power)[0][target]), float(error_at(target, power) * size**2))
            )
    return choices


def held_out_predictions(
    training: TrainingSet, centres: Centres, blueprint: Blueprint, choice: Choice
) -> tuple[Floats, Floats, Floats]:
    """The targets of the tuning rows, their held-out predictions, and their weights."""
    parts = _parts(training, centres, blueprint)
    spectra = (_spectrum(part, centres, blueprint, choice.stretch) for part in parts)
    errors = np.concatenate(
        [spectrum.held_out_errors(np.array([choice.smoothing]))[0] for spectrum in spectra]
    )
    targets = np.concatenate([part.targets for part in parts])
    return targets, targets - errors, np.concatenate([part.weights for part in parts])


def _search(error_at: Callable[[float], float]) -> float:
    """Walk downhill in coarse steps, then refine. An unsolvable width has an infinite error."""

    def better(power: float, step: float) -> float:
        tried = [p for p in (power - step, power + step) if _NARROWEST <= p <= _WIDEST]
        best = min(tried, key=error_at)
        return best if error_at(best) < _WORTHWHILE * error_at(power) else power

    power = 0.0
    while np.isinf(error_at(power)) and power > _NARROWEST:
        power -= _COARSE_STEP
    while (moved := better(power, _COARSE_STEP)) != power:
        power = moved
    for step in _FINE_STEPS:
        power = better(power, step)
    return power


def _score(spectra: list[Spectrum], blueprint: Blueprint) -> tuple[Floats, Floats]:
    """The smoothings to try, and the held-out mean squared errors as (smoothings, targets)."""
    if blueprint.smoothing == "auto":
        smoothings = _SMOOTHINGS * max(spectrum.scale for spectrum in spectra)
    else:
        smoothings = np.array([blueprint.smoothing])
    squares = sum(each.training.weights @ each.held_out_errors(smoothings) ** 2 for each in spectra)
    errors = np.maximum(squares / sum(each.training.weights.sum() for each in spectra), _ROUNDING_ERROR)
    errors[~np.all([each.resolves(smoothings) for each in spectra], axis=0)] = np.inf
    return smoothings, np.nan_to_num(errors, nan=np.inf, posinf=np.inf)


def _spectrum(part: TrainingSet, centres: Centres, blueprint: Blueprint, stretch: float) -> Spectrum:
    decompose = interpolation_spectrum if blueprint.interpolates(centres) else least_squares_spectrum
    return decompose(blueprint.layer(centres, part, stretch), part)


def _parts(training: TrainingSet, centres: Centres, blueprint: Blueprint) -> list[TrainingSet]:
    """The sets of rows on which to measure held-out errors."""
    if centres.points is not None:
        return [training.thinned(max(_LEAST_SQUARES_ROWS, _ROWS_PER_CENTRE * len(centres.points)))]
    spare = 2 * term_count(training.rows.shape[1], blueprint.degree)
    if len(training) <= _WHOLE_ROWS + spare or training.groups is not None:
        return [training.thinned(_WHOLE_ROWS + spare).with_twins_grouped()]
    # A sample covers the whole table, and patches of neighbouring rows show its true density.
    distances = (((training.rows - seed) ** 2).sum(axis=1) for seed in training.sample(_PATCHES).rows)
    patches = [training.subset(np.argsort(each, kind="stable")[: _PATCH_ROWS + spare]) for each in distances]
    return [part.with_twins_grouped() for part in (training.sample(_SAMPLE_ROWS + spare), *patches)]
