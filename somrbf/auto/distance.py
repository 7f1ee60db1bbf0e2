"""Learning the distance: first a scale for each axis, then warps, a full metric or a product on top."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from somrbf.auto.axes import column_axes, principal_axes
from somrbf.auto.coordinates import PIECES, Coordinates
from somrbf.auto.covariance import NOISE, Observations, Similarity
from somrbf.auto.effort import Recipe
from somrbf.auto.likelihood import Likelihood, likelihood
from somrbf.auto.optimiser import Freedom, Summit, climb
from somrbf.auto.pairs import PROFILES
from somrbf.core.arrays import Floats, Integers

# The likelihood is summed over blocks of neighbours, so its cost is linear in the rows.
_BLOCK_ROWS, _BLOCK_ROWS_PER_AXIS = (250, 600), 15
_MOST_WARPED, _MOST_MIXED = 24, 16
_MIXING_BUDGET = 1e6  # rows × mixed axes²
# The strengths of the priors are learned from the same rows too.
_FREEDOM_IN_PRIORS = 7
_FIRST_SHARPNESS = np.log([0.5, 1.5, 0.5])
_CLEARLY_LESS = 0.8
_NONE = np.zeros(0)
_GAIN_PER_ROW, _LEAST_GAIN = 3e-4, 0.1


@dataclass(frozen=True)
class Distance:
    coordinates: Coordinates
    similarity: Similarity
    errors: Floats  # Leave-one-out, on the rows that it was learned from.
    freedom_per_row: float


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


def learn_distance(seen: Observations, frame: str, steps: int) -> Distance | None:
    """A scale for each of the "columns" or of the "principal" axes. None if no axis is of use."""
    axes, spreads = column_axes(seen.rows, seen.targets) if frame == "columns" else principal_axes(seen.rows)
    if not len(spreads):
        return None
    # The search starts half whitened, and may tilt towards either end.
    tilt = np.log(spreads) - np.log(spreads).max()
    scales = tilt / 2 - np.log(np.exp(tilt).sum()) / 2
    similarity = Similarity(_first_amplitudes(seen), _FIRST_SHARPNESS, scales, _NONE, _NONE, _NONE, _NONE)
    freedoms = [*_basic_freedoms(similarity), Freedom("scales", tilt[:, None], 0.5, 0.2)]
    coordinates = Coordinates.of(axes, seen.rows)
    wide = _learn(seen, similarity, coordinates, freedoms, steps)
    # From a wide start, fine structure can pass for noise.
    if wide.errors.var() < _CLEARLY_LESS * seen.targets.var():
        return wide
    narrow = _learn(seen, replace(similarity, sharpness=_FIRST_SHARPNESS + 2), coordinates, freedoms, steps)
    return narrow if narrow.errors.var() < _CLEARLY_LESS * wide.errors.var() else wide


def refine_distance(seen: Observations, plain: Distance, recipe: Recipe, steps: int) -> Distance:
    """Go on from `learn_distance`, with the recipe's extras on the axes that matter most."""
    order, extras = np.argsort(-plain.similarity.scales, kind="stable"), recipe.extras
    main = min(len(order), _MOST_WARPED)
    coordinates = Coordinates.of(plain.coordinates.axes[:, order], seen.rows, main * ("warps" in extras))
    # A target's directions are spread over many components, and a short table can afford to mix them all.
    affordable = int(np.sqrt(_MIXING_BUDGET / len(seen))) if recipe.frame == "principal" else 0
    mixed = min(len(order), max(_MOST_MIXED, affordable)) * ("mixing" in extras)
    stepped = main * ("product" in extras)
    amplitudes, scales = plain.similarity.amplitudes.copy(), plain.similarity.scales[order]
    if stepped:
        amplitudes[PROFILES] = min(amplitudes[:PROFILES].max(), amplitudes[NOISE] + 3)
    similarity = Similarity(
        amplitudes,
        plain.similarity.sharpness,
        scales,
        mixing=np.zeros(mixed * (mixed - 1) // 2),
        # Alike for all axes, so that one which the plain distance passed over gets another chance.
        shares=np.full(stepped, np.log(4 / main)),
        rates=np.full(stepped, -0.5),
        scatter=np.zeros(main * ("scatter" in extras)),
    )
    evening = coordinates.evening
    each_evened = np.eye(len(evening)).repeat(PIECES, axis=0) * evening.reshape(-1, 1)
    freedoms = [
        *_basic_freedoms(similarity),
        Freedom("mixing", np.eye(len(similarity.mixing)), 0.1, 0.3, adapts=True),
        Freedom("bends", evening.reshape(-1, 1), 0.5, 0.3),
        Freedom("bends", each_evened, 0.2, 0.3, adapts=True),
        Freedom("bends", np.eye(evening.size), 0.2, 0.7, adapts=True),
        Freedom("scatter", np.eye(len(similarity.scatter)), 0.3, 1.0, adapts=True),
    ]
    for name in ("shares", "rates"):
        freedoms += [
            Freedom(name, np.ones((stepped, 1)), 2.0, 1.0),
            Freedom(name, np.eye(stepped), 0.7, 1.0, adapts=True),
        ]
    return _learn(seen, similarity, coordinates, freedoms, steps)


def adapt_to_cell(similarity: Similarity, cell: Observations, steps: int) -> tuple[Similarity, float]:
    """The cell's rows are coordinates. Also gives the freedom used per row."""
    summit = _adapt(similarity, [cell], steps)
    return _with(summit.values, similarity), summit.freedom_used / len(cell)


def _adapt(similarity: Similarity, blocks: list[Observations], steps: int) -> Summit:
    freedoms = [
        Freedom("amplitudes", _parts_in_use(similarity), 1.0, 2.0, adapts=True),
        Freedom("sharpness", np.ones((PROFILES, 1)), 0.5, 0.7),
        Freedom("scales", np.eye(len(similarity.scales)), 0.4, 0.7, adapts=True),
        Freedom("mixing", np.eye(len(similarity.mixing)), 0.15, 0.3, adapts=True),
        Freedom("shares", np.eye(len(similarity.shares)), 0.7, 1.0, adapts=True),
    ]
    unwarped = [(block, np.zeros((len(block), 0, 0))) for block in blocks]
    return _climb(similarity, None, unwarped, freedoms, steps)


def adapt_close_up(similarity: Similarity, blocks: list[Observations], steps: int) -> Similarity:
    """For a similarity that was learned from a thin sample, in which fine structure can pass for noise."""
    radius = np.median([np.sqrt((block.rows @ similarity.metric).var(axis=0).sum()) for block in blocks])
    amplitudes = _first_amplitudes(blocks[0])
    amplitudes[PROFILES] = similarity.amplitudes[PROFILES] - similarity.amplitudes.max()
    afresh = replace(
        similarity, amplitudes=amplitudes, sharpness=_FIRST_SHARPNESS + np.log(5 / (radius + 1e-9))
    )
    summits = (_adapt(start, blocks, steps) for start in (similarity, afresh))
    return _with(max(summits, key=lambda summit: summit.likelihood.value).values, similarity)


def _first_amplitudes(seen: Observations) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log([0.2, 0.5, 1.0, 0.0, 0.5, 0.0 if seen.groups is None else 0.1, 0.1])


def _parts_in_use(similarity: Similarity) -> Floats:
    return np.eye(NOISE + 1)[:, np.isfinite(similarity.amplitudes)]


def _basic_freedoms(similarity: Similarity) -> list[Freedom]:
    return [
        Freedom("amplitudes", _parts_in_use(similarity), 4.0, 3.0),
        Freedom("sharpness", np.ones((PROFILES, 1)), 1.5, 0.7),
        Freedom("sharpness", np.eye(PROFILES), 0.7, 0.7),
        Freedom("scales", np.eye(len(similarity.scales)), 0.7, 1.0, adapts=True),
    ]


def _learn(
    seen: Observations, similarity: Similarity, coordinates: Coordinates, freedoms: list[Freedom], steps: int
) -> Distance:
    along = replace(seen, rows=coordinates.unwarped(seen.rows)[0])
    block_rows = np.clip(_BLOCK_ROWS_PER_AXIS * len(similarity.scales), *_BLOCK_ROWS)
    parts = neighbouring_blocks(along.rows @ similarity.chart, max(1, round(len(seen) / block_rows)))
    blocks = [(block := along.subset(part), coordinates.pieces(block.rows)) for part in parts]
    summit = _climb(similarity, coordinates, blocks, freedoms, steps)
    errors = summit.likelihood.errors[np.argsort(np.concatenate(parts))]
    freedom = (summit.freedom_used + _FREEDOM_IN_PRIORS) / len(seen)
    return Distance(_with(summit.values, coordinates), _with(summit.values, similarity), errors, freedom)


def _climb(
    similarity: Similarity,
    coordinates: Coordinates | None,
    blocks: Sequence[tuple[Observations, Floats]],
    freedoms: list[Freedom],
    steps: int,
) -> Summit:
    names = dict.fromkeys(freedom.name for freedom in freedoms if freedom.directions.size)
    start = {name: getattr(coordinates if name == "bends" else similarity, name) for name in names}

    def evaluate(values: dict[str, Floats]) -> Likelihood:
        return likelihood(
            _with(values, similarity), coordinates and _with(values, coordinates), blocks, names
        )

    tolerance = max(_LEAST_GAIN, _GAIN_PER_ROW * sum(len(block) for block, _ in blocks))
    return climb(evaluate, start, freedoms, steps, tolerance)


def _with(values: dict[str, Floats], owner: Any) -> Any:
    """A similarity or coordinates, with those of the values that are its fields."""
    return replace(owner, **{name: value for name, value in values.items() if hasattr(owner, name)})
