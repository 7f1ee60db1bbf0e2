"""Learning the distance: first a scale for each axis, then warps, a full metric or a product on top."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from somrbf.auto.axes import column_axes, principal_axes
from somrbf.auto.coordinates import PIECES, Coordinates
from somrbf.auto.covariance import NOISE, Covariance
from somrbf.auto.effort import Recipe
from somrbf.auto.likelihood import Likelihood, likelihood
from somrbf.auto.optimiser import Optimum, Prior, maximise_likelihood
from somrbf.auto.pairs import PROFILES
from somrbf.core.arrays import Floats, Integers
from somrbf.core.training_set import TrainingSet

# The likelihood is summed over blocks of neighbours, so its cost is linear in the rows.
_BLOCK_ROWS, _BLOCK_ROWS_PER_AXIS = (250, 600), 15
_MOST_WARPED, _MOST_MIXED = 24, 16
_MIXING_BUDGET = 1e6  # rows × mixed axes²
# The strengths of the priors are learned from the same rows too.
_PARAMETERS_IN_PRIORS = 7
_FIRST_SHARPNESS = np.log([0.5, 1.5, 0.5])
_CLEARLY_LESS = 0.8
_NONE = np.zeros(0)
_GAIN_PER_ROW, _LEAST_GAIN = 3e-4, 0.1


@dataclass(frozen=True)
class Distance:
    coordinates: Coordinates
    covariance: Covariance
    errors: Floats  # Leave-one-out, on the rows that it was learned from.
    parameters_per_row: float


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


def learn_distance(training: TrainingSet, frame: str, steps: int) -> Distance | None:
    """A scale for each of the "columns" or of the "principal" axes. None if no axis is of use."""
    axes, spreads = (
        column_axes(training.rows, training.targets) if frame == "columns" else principal_axes(training.rows)
    )
    if not len(spreads):
        return None
    # The search starts half whitened, and may tilt towards either end.
    tilt = np.log(spreads) - np.log(spreads).max()
    scales = tilt / 2 - np.log(np.exp(tilt).sum()) / 2
    covariance = Covariance(_first_amplitudes(training), _FIRST_SHARPNESS, scales, _NONE, _NONE, _NONE, _NONE)
    priors = [*_basic_priors(covariance), Prior("scales", tilt[:, None], 0.5, 0.2)]
    coordinates = Coordinates.of(axes, training.rows)
    wide = _learn(training, covariance, coordinates, priors, steps)
    # From a wide start, fine structure can pass for noise.
    if wide.errors.var() < _CLEARLY_LESS * training.targets.var():
        return wide
    narrow = _learn(training, replace(covariance, sharpness=_FIRST_SHARPNESS + 2), coordinates, priors, steps)
    return narrow if narrow.errors.var() < _CLEARLY_LESS * wide.errors.var() else wide


def refine_distance(training: TrainingSet, plain: Distance, recipe: Recipe, steps: int) -> Distance:
    """Go on from `learn_distance`, with the recipe's extras on the axes that matter most."""
    order, extras = np.argsort(-plain.covariance.scales, kind="stable"), recipe.extras
    main = min(len(order), _MOST_WARPED)
    coordinates = Coordinates.of(plain.coordinates.axes[:, order], training.rows, main * ("warps" in extras))
    # A target's directions are spread over many components, and a short table can afford to mix them all.
    affordable = int(np.sqrt(_MIXING_BUDGET / len(training))) if recipe.frame == "principal" else 0
    mixed = min(len(order), max(_MOST_MIXED, affordable)) * ("mixing" in extras)
    stepped = main * ("product" in extras)
    amplitudes, scales = plain.covariance.amplitudes.copy(), plain.covariance.scales[order]
    if stepped:
        amplitudes[PROFILES] = min(amplitudes[:PROFILES].max(), amplitudes[NOISE] + 3)
    covariance = Covariance(
        amplitudes,
        plain.covariance.sharpness,
        scales,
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
        Prior("bends", evening.reshape(-1, 1), 0.5, 0.3),
        Prior("bends", each_evened, 0.2, 0.3, adapts=True),
        Prior("bends", np.eye(evening.size), 0.2, 0.7, adapts=True),
        Prior("scatter", np.eye(len(covariance.scatter)), 0.3, 1.0, adapts=True),
    ]
    for name in ("shares", "rates"):
        priors += [
            Prior(name, np.ones((stepped, 1)), 2.0, 1.0),
            Prior(name, np.eye(stepped), 0.7, 1.0, adapts=True),
        ]
    return _learn(training, covariance, coordinates, priors, steps)


def adapt_to_cell(covariance: Covariance, cell: TrainingSet, steps: int) -> tuple[Covariance, float]:
    """The cell's rows are coordinates. Also gives the effective parameters per row."""
    optimum = _adapt(covariance, [cell], steps)
    return _with(optimum.values, covariance), optimum.effective_parameters / len(cell)


def _adapt(covariance: Covariance, blocks: list[TrainingSet], steps: int) -> Optimum:
    priors = [
        Prior("amplitudes", _parts_in_use(covariance), 1.0, 2.0, adapts=True),
        Prior("sharpness", np.ones((PROFILES, 1)), 0.5, 0.7),
        Prior("scales", np.eye(len(covariance.scales)), 0.4, 0.7, adapts=True),
        Prior("mixing", np.eye(len(covariance.mixing)), 0.15, 0.3, adapts=True),
        Prior("shares", np.eye(len(covariance.shares)), 0.7, 1.0, adapts=True),
    ]
    unwarped = [(block, np.zeros((len(block), 0, 0))) for block in blocks]
    return _maximise(covariance, None, unwarped, priors, steps)


def adapt_close_up(covariance: Covariance, blocks: list[TrainingSet], steps: int) -> Covariance:
    """For a covariance that was learned from a thin sample, in which fine structure can pass for noise."""
    radius = np.median([np.sqrt((block.rows @ covariance.metric).var(axis=0).sum()) for block in blocks])
    amplitudes = _first_amplitudes(blocks[0])
    amplitudes[PROFILES] = covariance.amplitudes[PROFILES] - covariance.amplitudes.max()
    afresh = replace(
        covariance, amplitudes=amplitudes, sharpness=_FIRST_SHARPNESS + np.log(5 / (radius + 1e-9))
    )
    optima = (_adapt(start, blocks, steps) for start in (covariance, afresh))
    return _with(max(optima, key=lambda optimum: optimum.likelihood.value).values, covariance)


def _first_amplitudes(training: TrainingSet) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log([0.2, 0.5, 1.0, 0.0, 0.5, 0.0 if training.groups is None else 0.1, 0.1])


def _parts_in_use(covariance: Covariance) -> Floats:
    return np.eye(NOISE + 1)[:, np.isfinite(covariance.amplitudes)]


def _basic_priors(covariance: Covariance) -> list[Prior]:
    return [
        Prior("amplitudes", _parts_in_use(covariance), 4.0, 3.0),
        Prior("sharpness", np.ones((PROFILES, 1)), 1.5, 0.7),
        Prior("sharpness", np.eye(PROFILES), 0.7, 0.7),
        Prior("scales", np.eye(len(covariance.scales)), 0.7, 1.0, adapts=True),
    ]


def _learn(
    training: TrainingSet, covariance: Covariance, coordinates: Coordinates, priors: list[Prior], steps: int
) -> Distance:
    along = replace(training, rows=coordinates.unwarped(training.rows)[0])
    block_rows = np.clip(_BLOCK_ROWS_PER_AXIS * len(covariance.scales), *_BLOCK_ROWS)
    parts = neighbouring_blocks(along.rows @ covariance.chart, max(1, round(len(training) / block_rows)))
    blocks = [(block := along.subset(part), coordinates.pieces(block.rows)) for part in parts]
    optimum = _maximise(covariance, coordinates, blocks, priors, steps)
    errors = optimum.likelihood.errors[np.argsort(np.concatenate(parts))]
    complexity = (optimum.effective_parameters + _PARAMETERS_IN_PRIORS) / len(training)
    return Distance(_with(optimum.values, coordinates), _with(optimum.values, covariance), errors, complexity)


def _maximise(
    covariance: Covariance,
    coordinates: Coordinates | None,
    blocks: Sequence[tuple[TrainingSet, Floats]],
    priors: list[Prior],
    steps: int,
) -> Optimum:
    names = dict.fromkeys(prior.name for prior in priors if prior.directions.size)
    start = {name: getattr(coordinates if name == "bends" else covariance, name) for name in names}

    def evaluate(values: dict[str, Floats]) -> Likelihood:
        return likelihood(
            _with(values, covariance), coordinates and _with(values, coordinates), blocks, names
        )

    tolerance = max(_LEAST_GAIN, _GAIN_PER_ROW * sum(len(block) for block, _ in blocks))
    return maximise_likelihood(evaluate, start, priors, steps, tolerance)


def _with(values: dict[str, Floats], owner: Any) -> Any:
    """A covariance or coordinates, with those of the values that are its fields."""
    return replace(owner, **{name: value for name, value in values.items() if hasattr(owner, name)})
