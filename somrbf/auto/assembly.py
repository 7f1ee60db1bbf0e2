"""From fitted candidates to one target's model: weigh them, and measure what to expect of the blend."""

from dataclasses import replace

import numpy as np

from somrbf.auto.blend import Candidate, blend_weights, weigh
from somrbf.auto.covariance import NOISE, NOISE_FLOOR
from somrbf.auto.distance import Learned
from somrbf.auto.effort import FEW_ROWS
from somrbf.auto.intervals import Intervals
from somrbf.auto.model import Blend
from somrbf.auto.outliers import Peaks
from somrbf.auto.preparation import VALIDATION_ROWS, Prepared
from somrbf.auto.replicates import correct_replicates
from somrbf.auto.support import HALFWAY_SHARE, LEAST_HALFWAY_ERROR, Support, level_errors, row_errors
from somrbf.auto.uncertainty import Uncertainty
from somrbf.core.arrays import Flags, Floats
from somrbf.core.levels import between_levels, jitter_of
from somrbf.core.overloads import Overloads
from somrbf.core.training_set import TrainingSet, merge_rows

# An interval costs the square of the rows that shape it. Of a large table, a few show the outline as well.
_LARGE, _SHAPING_ROWS, _WORTH_MORE_ROWS = 10_000, 500, 1.03
_IMPORTANCE_ROWS, _IMPORTANCE_CELLS = (30, 500), 20_000
# A row that is left out has still shaped the settings and the choice of members. So errors on new rows are
# larger, by exp(this × effective parameters per row). Mallows' criterion has 1.
_OPTIMISM, _MOST_PARAMETERS_PER_ROW = 1.35, 0.55
_FACTORIAL_ROWS = 1500
_MOST_PEAKS = 1000
_ABOVE_THE_FLOOR = 5
# More rows can narrow only the rest of the variance.
_MOSTLY_NOISE = 0.6


def assemble(prepared: Prepared, candidates: list[Candidate], overloads: Overloads, floor: float) -> Blend:
    training, table = prepared.training, prepared.table
    validation = training.head(VALIDATION_ROWS)
    if prepared.is_factorial and any(candidate.learned for candidate in candidates):
        candidates = [candidate for candidate in candidates if candidate.learned]
        weights, at_levels = _weigh_by_levels(prepared, candidates)
    else:
        weights = weigh(candidates, validation.weights, by_evidence=len(training) <= FEW_ROWS)
        at_levels = _at_levels(prepared, _shaping(candidates, weights, len(training)))
    shaping = _shaping(candidates, weights, len(training))
    kept, weights = [each for each, w in zip(candidates, weights, strict=True) if w], weights[weights > 0]

    errors = np.array([candidate.errors for candidate in kept])
    lowest = prepared.units.apply(np.zeros(1))[0] if floor == 0 else -np.inf
    predictions = np.maximum(validation.targets - weights @ errors, lowest)
    uncertainty = None
    deviations: Floats = np.ones(len(validation))
    if shaping:
        among_members = weights @ (errors - weights @ errors) ** 2
        uncertainty, deviations = _cheapest_uncertainty(prepared, shaping, predictions, among_members)
    parameters_per_row = float(weights @ [candidate.parameters_per_row for candidate in kept])
    optimism = np.exp(_OPTIMISM * min(_MOST_PARAMETERS_PER_ROW, parameters_per_row))

    # Repeated rows were fitted by their mean, but a new row's error includes their scatter about it.
    y = prepared.units.apply(table.targets)
    rows = np.flatnonzero(prepared.places < VALIDATION_ROWS)[: 20 * VALIDATION_ROWS]
    places = prepared.places[rows]
    misses = y[rows] - validation.targets[places] + optimism * (validation.targets - predictions)[places]
    groups = None if table.groups is None else len(np.unique(table.groups[rows]))
    disagreement = 1.0 if uncertainty else 0.0
    blend = Blend(
        prepared.scaling,
        prepared.units,
        names=tuple(candidate.name for candidate in kept),
        members=tuple(candidate.member for candidate in kept),
        weights=weights,
        intervals=Intervals(
            misses, deviations[places], uncertainty, disagreement, groups, _support(prepared, at_levels)
        ),
        typical_rows=training.head(np.clip(_IMPORTANCE_CELLS // table.rows.shape[1], *_IMPORTANCE_ROWS)).rows,
        scaled_error=float(np.average(misses**2, weights=table.weights[rows])),
        overloads=overloads,
        floor=floor,
    )
    correction = correct_replicates(training, y, prepared.places, table.groups, blend.in_scaled_units.predict)
    blend = replace(blend, correction=correction)
    if not prepared.is_factorial:
        return blend
    # The design holds its own combinations, so a new row lies between them.
    probes = prepared.scaling.undo(between_levels(training.rows, prepared.levels))
    return replace(
        blend, scaled_error=float(np.mean((blend.predict_with_std(probes)[1] / (blend.unit or 1)) ** 2))
    )


def _weigh_by_levels(prepared: Prepared, candidates: list[Candidate]) -> tuple[Floats, Floats]:
    """The weights that do best at levels that are left out, and each input's mean squared error there."""
    sample = prepared.training.head(_FACTORIAL_ROWS)
    each = [level_errors(one.learned.distance, sample, prepared.levels) for one in candidates if one.learned]
    by_input = [np.column_stack(errors) for errors in zip(*each, strict=True)]
    pooled = np.vstack(by_input)
    weights = blend_weights(pooled, np.zeros(len(candidates)), np.ones(len(pooled)))
    return weights, _mean_squares([errors @ weights for errors in by_input])


def _at_levels(prepared: Prepared, learned: Learned | None) -> Floats:
    """For each input, what leaving out a whole level adds to the mean squared error of leaving out a row."""
    if not learned or all(len(levels) < 3 for levels in prepared.levels):
        return np.zeros(len(prepared.levels))
    sample = prepared.training.head(FEW_ROWS)
    errors = level_errors(learned.distance, sample, prepared.levels)
    return (_mean_squares(errors) - np.mean(row_errors(learned.distance, sample) ** 2)).clip(0)


def _mean_squares(errors: list[Floats]) -> Floats:
    return np.array([each @ each / max(len(each), 1) for each in errors])


def _support(prepared: Prepared, at_levels: Floats) -> Support:
    rows, sample = prepared.training.rows, prepared.training.head(VALIDATION_ROWS)
    errors = np.where(
        [len(levels) for levels in prepared.levels], np.sqrt(at_levels) + LEAST_HALFWAY_ERROR, 0
    )
    for column, levels in enumerate(prepared.levels):
        if len(levels) == 2:
            # Two levels show no bend at all, so their effect has to stand for its size.
            high = sample.rows[:, column] > levels.mean()
            errors[column] = abs(sample.targets[high].mean() - sample.targets[~high].mean()) / 2
    extents = tuple(
        levels[:, None] + np.outer(jitter_of(values, levels), [-1, 1])
        for values, levels in zip(sample.rows.T, prepared.levels, strict=True)
    )
    extents = tuple(np.maximum.accumulate(each.ravel()).reshape(-1, 2) for each in extents)
    return Support(np.array([rows.min(axis=0), rows.max(axis=0)]), extents, HALFWAY_SHARE * errors)


def with_far_rows(blend: Blend, table: TrainingSet, far: Flags, isolated: Flags) -> Blend:
    """Count the isolated rows in the error, and reproduce the far ones."""
    usual_error = np.sqrt(blend.scaled_error)
    if isolated.any():
        blend = _with_errors_of(
            blend, table.subset(isolated), table.weights[isolated].sum() / table.weights.sum()
        )
    if not far.any():
        return blend
    peaks = merge_rows(table.rows[far], table.targets[far], False, table.weights[far]).training.head(
        _MOST_PEAKS
    )
    rows, ordinary = blend.scaling.apply(peaks.rows), blend.scaling.apply(table.rows[~far])
    misses = blend.units.apply(peaks.targets)[:, 0] - blend.in_scaled_units.predict(rows)
    return replace(blend, peaks=Peaks.of(rows, misses, ordinary, usual_error))


def _with_errors_of(blend: Blend, unseen: TrainingSet, share: float) -> Blend:
    """With rows that no member has learned from, and that are this share of the table."""
    intervals, rows = blend.intervals, blend.scaling.apply(unseen.rows)
    predictions = blend.in_scaled_units.predict(rows)
    misses = blend.units.apply(unseen.targets) - predictions
    deviations = (
        intervals.uncertainty.deviations(rows, predictions) if intervals.uncertainty else np.ones(len(rows))
    )
    count = round(len(intervals.errors) * share / (1 - share))
    intervals = replace(
        intervals,
        errors=np.append(intervals.errors, misses[:count]),
        deviations=np.append(intervals.deviations, deviations[:count]),
    )
    with np.errstate(over="ignore"):
        error = (1 - share) * blend.scaled_error + share * np.average(misses**2, weights=unseen.weights)
    return replace(blend, intervals=intervals, scaled_error=float(error))


def _cheapest_uncertainty(
    prepared: Prepared, learned: Learned, predictions: Floats, among_members: Floats
) -> tuple[Uncertainty, Floats]:
    """With the validation rows' deviations. It takes few rows, unless many give clearly better intervals."""
    training, options = prepared.training, []
    validation = training.head(VALIDATION_ROWS)
    sizes = [VALIDATION_ROWS]
    if len(training) > _SHAPING_ROWS and training.groups is None:
        sizes = [_SHAPING_ROWS] + sizes * (len(training) <= _LARGE)
    for size in sizes:
        uncertainty = _uncertainty(prepared, learned, size)
        deviations = np.sqrt(
            uncertainty.held_out_deviations(validation.rows, predictions) ** 2 + among_members
        )
        # The typical width of intervals that have this shape, and the size that the errors call for.
        ratios = np.abs(validation.targets - predictions) / (deviations + 1e-300)
        width = np.exp(np.log(deviations + 1e-300).mean()) * ratios.mean()
        options.append((width * (1 if size == _SHAPING_ROWS else _WORTH_MORE_ROWS), uncertainty, deviations))
        if uncertainty.noise_share > _MOSTLY_NOISE:
            break
    return min(options, key=lambda option: option[0])[1:]


def _uncertainty(prepared: Prepared, learned: Learned, size: int) -> Uncertainty:
    training, distance = prepared.training, learned.distance
    sample = distance.place(training.head(size))
    # A new row is one of the table's, which may weigh less than the distinct rows that they make.
    amplitudes, power = distance.covariance.amplitudes.copy(), distance.covariance.power_of_weights
    amplitudes[NOISE] -= power * np.log(prepared.row_weight)
    # Held-out variances include the floor that keeps the matrix definite, so new rows' must too.
    rounding = NOISE_FLOOR * distance.covariance.size * max(_ABOVE_THE_FLOOR, len(sample) / 25)
    amplitudes[NOISE] = np.logaddexp(amplitudes[NOISE], np.log(rounding))
    return Uncertainty(
        distance.coordinates,
        replace(distance.covariance, amplitudes=amplitudes),
        replace(sample, weights=sample.weights / prepared.row_weight),
        1 - len(sample) / len(training),
        distance.inputs,
        distance.target,
        learned.scale,
    )


def _shaping(candidates: list[Candidate], weights: Floats, rows: int) -> Learned | None:
    """The leading network's distance. With many rows, the likeliest knows best where the noise is."""

    def merit(at: int) -> tuple[float, float]:
        learned = candidates[at].learned
        assert learned
        return weights[at] * (rows <= FEW_ROWS), learned.evidence

    networks = [at for at, candidate in enumerate(candidates) if candidate.learned]
    return candidates[max(networks, key=merit)].learned if networks else None
