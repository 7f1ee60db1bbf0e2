"""Where each kind of distance starts its search, and how far its priors let it go."""

from dataclasses import replace

import numpy as np

from somrbf.auto.axes import column_axes, principal_axes
from somrbf.auto.coordinates import PIECES, Coordinates
from somrbf.auto.covariance import NOISE, Covariance
from somrbf.auto.distance import Distance, Learned, learn, maximise
from somrbf.auto.effort import FEW_ROWS, Recipe
from somrbf.auto.likelihood import Block, Likelihood, likelihood
from somrbf.auto.optimiser import Optimum, Prior
from somrbf.auto.pairs import PROFILES
from somrbf.auto.powers import Poles
from somrbf.core.arrays import Floats
from somrbf.core.training_set import TrainingSet

_MOST_WARPED, _MOST_MIXED = 24, 16
_MIXING_BUDGET = 1e6  # rows × mixed axes²
_FIRST_SHARPNESS = np.log([0.5, 1.5, 0.5])
_CLEARLY_LESS = 0.8
_NONE = np.zeros(0)
# ln of the noise's share at the start. From a noisy start, a search seldom finds that there is no noise.
_FIRST_NOISE = {"exact": -22.0, "noisy": -5.0}
# In spans of an axis: how far beyond the rows a trend goes on before it levels off.
_TREND_ROOM = 2.0
_VALUES_TO_LEARN_A_POWER = 6


def learn_scales(training: TrainingSet, frame: str, steps: int) -> Learned | None:
    """A scale for each of the "columns" or of the "principal" axes. None if no axis is of use."""
    axes, spreads = (
        column_axes(training.rows, training.targets) if frame == "columns" else principal_axes(training.rows)
    )
    if not len(spreads):
        return None
    # The search starts half whitened, and may tilt towards either end.
    tilt = np.log(spreads) - np.log(spreads).max()
    covariance = _first_covariance(training, scales=tilt / 2 - np.log(np.exp(tilt).sum()) / 2)
    priors = [*_basic_priors(covariance), Prior("scales", tilt[:, None], 0.5, 0.2)]
    coordinates = Coordinates.of(axes, training.rows)
    wide = learn(training, Distance(coordinates, covariance), priors, steps)
    # From a wide start, fine structure can pass for noise.
    if wide.errors.var() < _CLEARLY_LESS * training.targets.var():
        return wide
    sharper = replace(covariance, sharpness=_FIRST_SHARPNESS + 2)
    narrow = learn(training, Distance(coordinates, sharper), priors, steps)
    return narrow if narrow.errors.var() < _CLEARLY_LESS * wide.errors.var() else wide


def learn_recipe(training: TrainingSet, plain: Distance, recipe: Recipe, poles: Poles, steps: int) -> Learned:
    """Go on from `learn_scales`, with the recipe's extras on the axes that matter most."""
    order = np.argsort(-plain.covariance.scales, kind="stable")
    axes, covariance = plain.coordinates.axes[:, order], plain.covariance
    start = replace(plain, covariance=replace(covariance, scales=covariance.scales[order]))
    if "powers" in recipe.extras or "logarithms" in recipe.extras:
        power = 1.0 if "powers" in recipe.extras else 0.0
        start = replace(
            start, inputs=poles.of_inputs(training, power), target=poles.of_target(training, power)
        )
    elif "log" in recipe.extras:
        start = replace(start, target=poles.of_skewed_target(training))
    build = _with_trend if "trend" in recipe.extras else _with_extras
    # A fresh start has further to go.
    steps = steps * 7 // 4 if build is _with_trend and len(training) <= FEW_ROWS else steps
    learned = learn(training, *build(start.bend(training), start, axes, recipe), steps)
    return replace(learned, distance=_extended(learned, training))


def _with_extras(
    bent: TrainingSet, start: Distance, axes: Floats, recipe: Recipe
) -> tuple[Distance, list[Prior]]:
    extras, count = recipe.extras, axes.shape[1]
    main = min(count, _MOST_WARPED)
    coordinates = Coordinates.of(axes, bent.rows, main * ("warps" in extras))
    # A target's directions are spread over many components, and a short table can afford to mix them all.
    affordable = int(np.sqrt(_MIXING_BUDGET / len(bent))) if recipe.frame == "principal" else 0
    mixed = min(count, max(_MOST_MIXED, affordable)) * ("mixing" in extras)
    stepped = main * ("product" in extras)
    amplitudes = start.covariance.amplitudes.copy()
    if stepped:
        amplitudes[PROFILES] = min(amplitudes[:PROFILES].max(), amplitudes[NOISE] + 3)
    covariance = replace(
        start.covariance,
        amplitudes=amplitudes,
        mixing=np.zeros(mixed * (mixed - 1) // 2),
        # Alike for all axes, so that one which the plain distance passed over gets another chance.
        shares=np.full(stepped, np.log(4 / main)),
        rates=np.full(stepped, -0.5),
        scatter=np.zeros(main * ("scatter" in extras)),
    )
    evening = coordinates.evening
    each_evened = np.eye(len(evening)).repeat(PIECES, axis=0) * evening.reshape(-1, 1)
    priors = [
        *_basic_priors(covariance),
        Prior("mixing", np.eye(len(covariance.mixing)), 0.1, 0.3, adapts=True),
        Prior("coordinates", evening.reshape(-1, 1), 0.5, 0.3),
        Prior("coordinates", each_evened, 0.2, 0.3, adapts=True),
        Prior("coordinates", np.eye(evening.size), 0.2, 0.7, adapts=True),
        Prior("scatter", np.eye(len(covariance.scatter)), 0.3, 1.0, adapts=True),
        *_together_and_apart("shares", stepped, 2.0, 0.7),
        *_together_and_apart("rates", stepped, 2.0, 0.7),
    ]
    return replace(start, coordinates=coordinates, covariance=covariance), priors


def _with_trend(
    bent: TrainingSet, start: Distance, axes: Floats, recipe: Recipe
) -> tuple[Distance, list[Prior]]:
    """Begun afresh, since the plain distance describes the function with its trend left in."""
    count = axes.shape[1]
    main = min(count, _MOST_WARPED) * ("additive" in recipe.extras)
    coordinates = Coordinates.of(axes, bent.rows, room=_TREND_ROOM)
    first = _first_covariance(bent, scales=np.full(count, -np.log(count) / 2))
    amplitudes = first.amplitudes.copy()
    amplitudes[NOISE] = _FIRST_NOISE["exact" if "exact" in recipe.extras else "noisy"]
    if main:
        amplitudes[:PROFILES] -= 2 if "radial" in recipe.extras else np.inf
        amplitudes[PROFILES] = 0
    covariance = replace(
        first,
        amplitudes=amplitudes,
        shares=np.full(main, np.log(2 / max(main, 1))),
        rates=np.zeros(main),
        trend=np.full(count, -np.log(count)),
        smooth=True,
    )
    priors = [
        *_basic_priors(covariance),
        Prior("amplitudes", np.eye(NOISE + 1)[:, NOISE:], 18.0, 4.0),
        *_together_and_apart("trend", count, 5.0, 1.25),
        *_together_and_apart("shares", main, 2.5, 1.25),
        *_together_and_apart("rates", main, 2.5, 1.25),
    ]
    if start.inputs:
        columns = np.abs(axes).argmax(axis=0)
        values = np.count_nonzero(np.diff(np.sort(bent.rows[:, columns], axis=0), axis=0), axis=0) + 1
        learnable = start.inputs.can_bend[columns] & (values >= _VALUES_TO_LEARN_A_POWER) & bool(main)
        priors.append(Prior("coordinates", np.eye(count)[:, learnable], 0.85, 0.4, adapts=True))
    return replace(start, coordinates=coordinates, covariance=covariance), priors


def _extended(learned: Learned, training: TrainingSet) -> Distance:
    """With powers that hold further beyond the rows, the better they are known.

    The target's curve is as well known as the fit is close. An input's is only if the fit is nearly a plane,
    since a logarithm stretches the last step towards zero without bound.
    """
    distance = learned.distance
    if distance.inputs:
        placed = distance.place(training)
        terms = np.column_stack([np.ones(len(placed)), placed.rows])
        residuals = placed.targets - terms @ np.linalg.lstsq(terms, placed.targets)[0]
        spare = len(placed) - terms.shape[1]
        misfit = np.sqrt(residuals @ residuals / spare) if spare > 2 else 1.0
        distance = replace(distance, inputs=distance.inputs.extended(misfit))
    if distance.target:
        distance = replace(distance, target=distance.target.extended(np.sqrt(np.mean(learned.errors**2))))
    return distance


def adapt_to_cell(covariance: Covariance, cell: TrainingSet, steps: int) -> tuple[Covariance, float]:
    """The cell's rows are coordinates. Also gives the effective parameters per row."""
    optimum = _adapt(covariance, [cell], steps)
    return covariance.moved(optimum.values), optimum.effective_parameters / len(cell)


def adapt_close_up(covariance: Covariance, blocks: list[TrainingSet], steps: int) -> Covariance:
    """For a covariance that was learned from a thin sample, in which fine structure can pass for noise."""
    radius = np.median([np.sqrt((block.rows @ covariance.metric).var(axis=0).sum()) for block in blocks])
    amplitudes = _first_covariance(blocks[0], covariance.scales).amplitudes
    amplitudes[PROFILES] = covariance.amplitudes[PROFILES] - covariance.amplitudes.max()
    afresh = replace(
        covariance, amplitudes=amplitudes, sharpness=_FIRST_SHARPNESS + np.log(5 / (radius + 1e-9))
    )
    optima = (_adapt(start, blocks, steps) for start in (covariance, afresh))
    return covariance.moved(max(optima, key=lambda optimum: optimum.likelihood.value).values)


def _adapt(covariance: Covariance, cells: list[TrainingSet], steps: int) -> Optimum:
    priors = [
        Prior("amplitudes", _parts_in_use(covariance), 1.0, 2.0, adapts=True),
        Prior("sharpness", np.ones((PROFILES, 1)), 0.5, 0.7),
        Prior("scales", np.eye(len(covariance.scales)), 0.4, 0.7, adapts=True),
        Prior("mixing", np.eye(len(covariance.mixing)), 0.15, 0.3, adapts=True),
        Prior("shares", np.eye(len(covariance.shares)), 0.7, 1.0, adapts=True),
    ]
    blocks = [Block(cell, np.zeros((len(cell), 0, 0))) for cell in cells]

    def objective(values: dict[str, Floats]) -> Likelihood:
        return likelihood(covariance.moved(values), blocks, values)

    return maximise(objective, vars(covariance), priors, steps, sum(map(len, cells)))


def _first_covariance(training: TrainingSet, scales: Floats) -> Covariance:
    with np.errstate(divide="ignore"):
        amplitudes = np.log([0.2, 0.5, 1.0, 0.0, 0.5, 0.0 if training.groups is None else 0.1, 0.1])
    weighting = np.ones(1) if np.ptp(training.weights) else _NONE
    return Covariance(amplitudes, _FIRST_SHARPNESS, scales, _NONE, _NONE, _NONE, _NONE, weighting=weighting)


def _parts_in_use(covariance: Covariance) -> Floats:
    return np.eye(NOISE + 1)[:, np.isfinite(covariance.amplitudes)]


def _basic_priors(covariance: Covariance) -> list[Prior]:
    priors = [
        Prior("amplitudes", _parts_in_use(covariance), 4.0, 3.0),
        Prior("weighting", np.eye(len(covariance.weighting)), 0.7, 0.5),
    ]
    if np.isfinite(covariance.amplitudes[:PROFILES]).any():
        priors += [
            Prior("sharpness", np.ones((PROFILES, 1)), 1.5, 0.7),
            Prior("sharpness", np.eye(PROFILES), 0.7, 0.7),
            Prior("scales", np.eye(len(covariance.scales)), 0.7, 1.0, adapts=True),
        ]
    return priors


def _together_and_apart(name: str, count: int, together: float, apart: float) -> list[Prior]:
    """A field's values may all move as one, and each on its own as far as the rows bear that out."""
    return [
        Prior(name, np.ones((count, 1)), together, max(1.0, together / 2.5)),
        Prior(name, np.eye(count), apart, 1.0, adapts=True),
    ]
