"""Many related targets, such as the points of a curve or a field, as the sum of a few shapes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from somrbf.core.arrays import Flags, Floats
from somrbf.core.predictor import MANY_TARGETS
from somrbf.core.scaling import Scaling

_FEWEST_ROWS, _SAMPLE_ROWS = 8, 2000
_MOST_SHAPES = 16
# A target is related if the leading shapes hold this share of it, and none of them is there for it alone.
_EXPLAINED, _MOST_LEVERAGE = 0.5, 0.6
# Shapes are added until the others hold this share of the error, or two running cannot be predicted.
_NEGLIGIBLE, _UNPREDICTABLE = 0.05, 0.9
_FOLDS = 5
_MOST_WEIGHT = 5.0
_NARROWING = 0.8
_AMPLITUDE_RATIOS = (1.3, 1e6)


def _leading(rows: Floats, count: int) -> Floats:
    """The principal directions of centred rows, as (count, columns); fewer if the rows span fewer."""
    from sklearn.utils.extmath import randomized_svd

    _, sizes, directions = randomized_svd(rows[:_SAMPLE_ROWS], count, n_iter=4, random_state=0)
    return directions[sizes > 1e-10 * sizes[0]]


def related_targets(targets: Floats) -> Flags:
    """Those that move together, of the targets that have no gaps but in rows without any. Often none."""
    labelled = targets[~np.isnan(targets).all(axis=1)]
    related = np.isnan(labelled).sum(axis=0) == 0
    if related.sum() >= MANY_TARGETS and len(labelled) >= _FEWEST_ROWS:
        rows = np.random.default_rng(0).permutation(labelled[:, related])[:_SAMPLE_ROWS]
        rows = Scaling.of(rows, standardize=True).apply(rows)
        directions = _leading(rows, max(1, min(_MOST_SHAPES, rows.shape[1] // 3, len(rows) // 6)))
        rest = (rows - rows @ directions.T @ directions).var(axis=0)
        related[related] = (rest < 1 - _EXPLAINED) & ((directions**2).sum(axis=0) < _MOST_LEVERAGE)
        if related.sum() >= MANY_TARGETS and len(directions):
            return related
    return np.zeros(len(related), bool)


def amplitudes_of(targets: Floats) -> Floats | None:
    """Each row's root mean square, about 1 overall. None unless dividing by it could simplify the rows."""
    amplitudes = np.sqrt(np.mean((targets / np.nanmax(np.abs(targets), initial=1e-300)) ** 2, axis=1))
    least, most = np.nanmin(amplitudes), np.nanmax(amplitudes)
    varies = _AMPLITUDE_RATIOS[0] * least < most < _AMPLITUDE_RATIOS[1] * least
    return amplitudes / np.sqrt(np.nanmean(amplitudes**2)) if varies else None


@dataclass(frozen=True)
class Shapes:
    """The principal components of some targets."""

    rows: Floats
    scaling: Scaling
    directions: Floats
    scores: Floats  # For each of the table's rows; NaN without labels.

    @classmethod
    def of(cls, targets: Floats, factor: Floats | None = None) -> Self:
        """By default, targets count in their common unit, but none for far more or less than the rest."""
        labelled = np.random.default_rng(0).permutation(targets[~np.isnan(targets[:, 0])])
        own = Scaling.of(labelled, standardize=True)
        if factor is None:
            usual = np.quantile(own.factor[own.factor > 0], 0.25)
            factor = np.full_like(own.factor, usual).clip(
                own.factor / _MOST_WEIGHT, own.factor * _MOST_WEIGHT
            )
        scaling = Scaling(own.offset, factor)
        rows = scaling.apply(labelled)
        directions = _leading(rows, min(_MOST_SHAPES, len(rows) // 2))
        return cls(rows, scaling, directions, scaling.apply(targets) @ directions.T)

    @cached_property
    def variance(self) -> float:
        return float(self.rows.var(axis=0).sum())

    @property
    def size(self) -> float:
        """The squared length of a usual row."""
        return self.variance + float(np.sum((self.scaling.offset * self.scaling.factor) ** 2))

    def worth_keeping(self, errors: list[float]) -> int | None:
        """How many shapes to keep, given the held-out errors of the first ones; None to try another."""
        variances = np.nanvar(self.scores[:, : len(errors)], axis=0)
        if len(errors) > 2 and (np.array(errors) > _UNPREDICTABLE * variances)[-2:].all():
            return len(errors) - 2
        others = self.variance - variances.sum()
        return len(errors) if others < _NEGLIGIBLE * sum(errors) else None

    def rest(self, count: int) -> Floats:
        """Each target's deviation about the first shapes, on rows that did not shape them."""
        rows, squares = self.rows[:_SAMPLE_ROWS], 0.0
        for left in np.array_split(np.arange(len(rows)), _FOLDS):
            mean = (kept := np.delete(rows, left, axis=0)).mean(axis=0)
            directions, new = _leading(kept - mean, count), rows[left] - mean
            squares += ((new - new @ directions.T @ directions) ** 2).sum(axis=0)
        return np.sqrt(squares / len(rows))


@dataclass(frozen=True)
class Components:
    """targets = blends @ shapes + offsets. A target that is fitted alone has a shape of its own.

    The first blend may be an amplitude, which has no shape and multiplies the `amplified` targets.
    """

    shapes: Floats  # (blends, targets)
    offsets: Floats
    rest: Floats  # The deviation that the shapes leave.
    floors: Floats
    amplified: Floats  # 1 or 0 for each target.

    @classmethod
    def of(cls, found: Shapes, count: int, amplified: bool, related: Flags, floors: Floats) -> Self:
        alone, (offsets, rest) = np.flatnonzero(~related), np.zeros((2, len(related)))
        factor, end = found.scaling.factor, amplified + count
        units, shapes = (
            np.divide(1, factor, out=0 * factor, where=factor > 0),
            np.zeros((end + len(alone), len(related))),
        )
        shapes[int(amplified) : end, related] = found.directions[:count] * units
        shapes[end + np.arange(len(alone)), alone] = 1
        offsets[related], rest[related] = found.scaling.offset, found.rest(count) * units
        return cls(shapes, offsets, rest, floors, related * float(amplified))

    def _factors(self, values: Floats) -> tuple[Floats, Floats]:
        """The sum of the shapes, and what multiplies it."""
        return values @ self.shapes + self.offsets, 1 + self.amplified * (values[:, :1] - 1)

    def combine(self, values: Floats) -> Floats:
        """From the blends' values, as (rows, blends), to the targets'."""
        return np.maximum(np.multiply(*self._factors(values)), self.floors)

    def combine_gradients(self, values: Floats, slopes: Floats) -> Floats:
        sums, gains = (each[:, None] for each in self._factors(values))
        return (slopes @ self.shapes * gains + slopes[:, :, :1] * self.amplified * sums) * (
            sums * gains > self.floors
        )

    def combine_stds(self, values: Floats, stds: Floats) -> Floats:
        return self._spread(values, stds, self.narrowing)

    @cached_property
    def narrowing(self) -> Floats:
        """Each blend's deviation allows for its own bad luck, which does not strike all shapes at once."""
        return np.where(np.count_nonzero(self.shapes, axis=0) > 1, _NARROWING, 1)

    def _spread(self, values: Floats, stds: Floats, share: Floats | float = 1.0) -> Floats:
        sums, gains = self._factors(values)
        own = gains * np.sqrt(stds**2 @ (share * self.shapes) ** 2 + self.rest**2)
        return np.hypot(own, stds[:, :1] * (share * self.amplified) * sums)

    def usual(self, stds: Floats) -> Floats:
        """The targets' deviations on a usual row, from those of the blends."""
        values = np.eye(1, len(stds)) * self.amplified.any()
        return self._spread(values, stds[None])[0]
