"""The surface that the training rows lie on, where some inputs depend on others."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import fdtrc
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from somrbf.core.arrays import Floats, Integers
from somrbf.core.threads import single_openmp_thread
from somrbf.design.constraints import Constraint

# An input is tied if the others explain this share of it, or of its square, and not by chance.
_EXPLAINED, _CHANCE = 0.15, 1e-4
_PATCHES = (1, 2, 4, 8, 16, 32)
# In standard deviations: the thinnest patch, and the thickest direction that counts as a law.
_LEAST_THICKNESS, _THIN = 0.005, 0.3
_COVERED = 0.98
# Shares add up if their sum scatters by less than this part of the steadiest one's scatter.
_ROUNDED = 0.05


def tied_columns(rows: Floats) -> Integers:
    """The columns that the others predict, along a line or a parabola."""
    varying = np.flatnonzero(np.ptp(rows, axis=0))
    plain = (rows[:, varying] - rows[:, varying].mean(axis=0)) / rows[:, varying].std(axis=0)
    tied = np.zeros(len(varying), bool)
    for at in range(len(varying)):
        others, own = np.delete(plain, at, axis=1), plain[:, at]
        responses = np.column_stack([own, own**2])
        tied[at] = _predicts(others, responses) or _predicts(np.hstack([others, others**2]), responses)
    return varying[tied] if tied.sum() > 1 else varying[:0]


def shares_among(rows: Floats) -> Integers:
    """The columns that add up to a constant, as the parts of a mixture do. Too few rows show none."""
    varying = np.flatnonzero(np.ptp(rows, axis=0)) if len(rows) else np.zeros(0, np.intp)
    if not 2 <= len(varying) <= len(rows) - 3:
        return varying[:0]
    own = rows[:, varying]
    weights = np.abs(np.linalg.eigh(np.corrcoef(own.T))[1][:, 0] / own.std(axis=0))
    parts = own[:, chosen := weights > weights.max() / 2]
    return varying[chosen & (parts.sum(axis=1).std() < _ROUNDED * parts.std(axis=0).min())]


def _predicts(terms: Floats, responses: Floats) -> bool:
    terms, responses = terms - terms.mean(axis=0), responses - responses.mean(axis=0)
    responses = responses[:, responses.std(axis=0) > 1e-6]
    slopes, _, rank, _ = np.linalg.lstsq(terms, responses, rcond=1e-9)
    if not rank or (spare := len(terms) - rank - 1) < 1:
        return False
    left = np.maximum((responses - terms @ slopes).var(axis=0) / responses.var(axis=0), 1e-30)
    chances = fdtrc(rank, spare, (1 / left - 1) * spare / rank)
    return bool(((1 - left * (len(terms) - 1) / spare > _EXPLAINED) & (chances < _CHANCE)).any())


@dataclass(frozen=True)
class Surface:
    """A mixture of Gaussians over the tied columns, in standard units. Each is a flat patch."""

    columns: Integers
    rows: Floats  # The training rows' values in those columns.
    weights: Floats
    means: Floats
    covariances: Floats

    @classmethod
    def of(cls, rows: Floats, columns: Integers) -> Self:
        own = rows[:, columns]
        plain = (own - own.mean(axis=0)) / own.std(axis=0)
        counts = [count for count in _PATCHES if count == 1 or count * 3 * (len(columns) + 1) <= len(rows)]
        with warnings.catch_warnings(), single_openmp_thread():
            warnings.simplefilter("ignore", ConvergenceWarning)
            fits = [
                GaussianMixture(count, reg_covar=_LEAST_THICKNESS**2, random_state=0).fit(plain)
                for count in counts
            ]
        best = min(fits, key=lambda fit: fit.bic(plain))
        return cls(columns, own, best.weights_, best.means_, best.covariances_)

    @cached_property
    def units(self) -> tuple[Floats, Floats]:
        return self.rows.mean(axis=0), self.rows.std(axis=0)

    @cached_property
    def _whitening(self) -> Floats:
        return np.linalg.inv(np.linalg.cholesky(self.covariances)).transpose(0, 2, 1)

    def _distances(self, own: Floats) -> Floats:
        """Mahalanobis, from the nearest patch."""
        plain = (own - self.units[0]) / self.units[1]
        return np.linalg.norm((plain - self.means[:, None]) @ self._whitening, axis=2).min(axis=0)

    @cached_property
    def _reach(self) -> float:
        return float(np.quantile(self._distances(self.rows), _COVERED))

    def margin(self, rows: Floats) -> Floats:
        """Negative off the surface."""
        return 1 - self._distances(rows[:, self.columns]) / self._reach

    def laws(self, names: Sequence[str], numeric: Sequence[int]) -> list[Constraint]:
        """Each sum of these columns that hardly varies, held to its range in training."""
        if (kept := np.isin(self.columns, numeric)).sum() < 2:
            return []
        rows, spreads = self.rows[:, kept], self.units[1][kept]
        variances, directions = np.linalg.eigh(np.corrcoef(rows.T))
        laws = []
        for variance, direction in zip(variances, directions.T, strict=True):
            if variance < _THIN**2:
                weights = direction / spreads
                by_name = {
                    names[at]: float(weight) for at, weight in zip(self.columns[kept], weights, strict=True)
                }
                sums = rows @ weights
                laws.append(
                    Constraint("the sums that training kept", by_name, sums.min() - 1e-9, sums.max() + 1e-9)
                )
        return laws
