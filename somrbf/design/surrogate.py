"""A model of one output for choosing runs: `auto`, with the correlation between its errors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from somrbf.auto.limits import Limited
from somrbf.auto.model import Blend
from somrbf.auto.plan import fit_auto
from somrbf.core.arrays import Floats
from somrbf.core.plans import run_in_threads

_EFFORT, _JITTER = 1, 1e-9


@dataclass(frozen=True)
class Warp:
    """sign × log(sign × y − pole), which spreads the best values apart and draws the worst together."""

    sign: float
    pole: float

    @classmethod
    def of(cls, y: Floats, sign: float) -> Self | None:
        losses = sign * y
        gap = float(np.median(losses) - losses.min())
        return cls(sign, float(losses.min()) - gap) if gap > 1e-12 * np.abs(y).max() else None

    def apply(self, y: Floats) -> Floats:
        return self.sign * np.log(np.maximum(self.sign * y - self.pole, 1e-300))

    def undo(self, images: Floats) -> Floats:
        return self.sign * (self.pole + np.exp((self.sign * images).clip(max=300)))


LOGARITHM = Warp(1.0, 0.0)


@dataclass(frozen=True)
class Surrogate:
    """Its rows are a space's features. Its means and deviations are of the warped output."""

    blend: Blend
    warp: Warp | None = None

    @classmethod
    def fit(cls, rows: Floats, y: Floats, seed: int, warp: Warp | None = None) -> Self:
        model = run_in_threads(fit_auto(rows, warp.apply(y) if warp else y, None, _EFFORT, seed))
        # What has never been negative may yet be.
        return cls(replace(networks_of(model.blends[0]), floor=-np.inf), warp)

    def mean(self, rows: Floats) -> Floats:
        return self.blend.predict(rows)

    def std(self, rows: Floats, noisy: bool = False) -> Floats:
        return np.maximum(self.blend.predict_with_std(rows, noisy)[1], 1e-12 * (self.blend.unit or 1.0))

    def unwarped(self, images: Floats) -> Floats:
        return self.warp.undo(images) if self.warp else images

    @cached_property
    def _factor(self) -> Floats:
        uncertainty = self.blend.intervals.uncertainty
        assert uncertainty
        return uncertainty.covariance.factor(uncertainty.sample)

    def covariance(self, rows: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
        """Of the leading network's errors, up to a factor: the rows' variances, the rows' covariances with
        the others, and the covariance of new measurements at the others.
        """
        both = self.blend.scaling.apply(np.vstack([rows, others]))
        if not (uncertainty := self.blend.intervals.uncertainty):
            prior = np.exp(-((both[:, None] - both[len(rows) :]) ** 2).mean(axis=2))
            return np.ones(len(rows)), prior[: len(rows)], prior[len(rows) :] + _JITTER * np.eye(len(others))
        function, inputs = uncertainty.covariance, uncertainty.inputs
        places = uncertainty.coordinates.apply(inputs.apply(both) if inputs else both, levelled=False)
        known = solve_triangular(
            self._factor, function.between(places, uncertainty.sample.rows).T, lower=True
        )
        ours, theirs = slice(len(rows)), slice(len(rows), None)
        prior = function.signal + (function.trend_terms(places) ** 2).sum(axis=1)
        between = function.between(places, places[theirs]) - known.T @ known[:, theirs]
        floor = 1e-13 * prior
        variances = np.maximum(prior - (known**2).sum(axis=0), floor)
        noise = function.noise(places[theirs]) + floor[theirs] + _JITTER * variances[theirs]
        return variances[ours], between[ours], between[theirs] + np.diag(noise)

    def std_after(self, rows: Floats, pending: Floats) -> Floats:
        """The deviation that will be left when the pending runs are in, whatever their results."""
        if not len(pending):
            return self.std(rows)
        variances, between, among = self.covariance(rows, pending)
        explained = ((between @ _inverse(among)) * between).sum(axis=1)
        return self.std(rows) * np.sqrt((1 - explained / variances).clip(1e-8, 1))

    def error_removed(self, probes: Floats, pending: Floats) -> Callable[[Floats], Floats]:
        """The share of the squared error at the probes that a run at each of some rows would remove."""
        count, others = len(probes), np.vstack([probes, pending])
        own, _, among = self.covariance(probes, others)
        weights, noise = self.std(probes) ** 2 / own, np.median(among.diagonal()[:count] - own).clip(0)
        inverse = _inverse(among[count:, count:])

        def removed(rows: Floats) -> Floats:
            variances, between, _ = self.covariance(rows, others)
            gains = between[:, count:] @ inverse
            left = np.maximum(variances - (gains * between[:, count:]).sum(axis=1), 1e-6 * variances)
            return (
                (between[:, :count] - gains @ among[count:, :count]) ** 2
                @ weights
                / (left + noise)
                / (weights @ own)
            )

        return removed


def networks_of(blend: Blend) -> Blend:
    """Without the mean, the ridge and the limits.

    They lower the error over all the runs, which the few far ones decide, and raise it near the best.
    """
    kept = [at for at, name in enumerate(blend.names) if name not in ("mean", "ridge")]
    kept = kept or list(range(len(blend.names)))
    members = (blend.members[at] for at in kept)
    return replace(
        blend,
        names=tuple(blend.names[at] for at in kept),
        members=tuple(each.inner if isinstance(each, Limited) else each for each in members),
        weights=blend.weights[kept] / blend.weights[kept].sum(),
    )


def _inverse(covariance: Floats) -> Floats:
    return np.linalg.pinv(covariance, 1e-12, hermitian=True)
