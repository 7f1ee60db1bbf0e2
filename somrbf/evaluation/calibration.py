"""How far a new row's error may go, in units of the standard deviation that a model expects of it."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.errors import check_number


def normal_quantile(coverage: float) -> float:
    """Half the width, in deviations, of the interval that holds this share of a normal error."""
    return NormalDist().inv_cdf((1 + coverage) / 2)


COVERAGE = 0.9
NORMAL_QUANTILE = normal_quantile(COVERAGE)
# Held-out errors have heavier tails than a normal's, so beyond their ranks they follow Student's t.
_TAIL_FREEDOM = 5


def check_coverage(coverage: float) -> None:
    check_number("coverage", coverage, above=0, at_most=0.9999)


@dataclass(frozen=True)
class Calibration:
    """Conformal prediction: a new row's score ranks among those of the held-out rows as any of them does."""

    scores: Floats  # Each held-out error's size over its expected deviation, in rising order.
    units: int  # How many independent rows, or groups of rows, they come from.

    @classmethod
    def of(cls, errors: Floats, deviations: Floats | float = 1.0, units: int | None = None) -> Self:
        scores = np.sort(np.abs(errors) / np.maximum(deviations, 1e-300))
        return cls(scores, units or len(scores))

    @classmethod
    def normal(cls, margin: float) -> Self:
        """Of normal errors whose usual interval has this factor."""
        scores = np.array([NormalDist().inv_cdf(0.5 + rank / 2000) for rank in range(1, 1000)])
        return cls(scores * (margin / NORMAL_QUANTILE), len(scores))

    def factor(self, coverage: float) -> float:
        """What turns an expected deviation into half the width of an interval."""
        scores, units = self.scores, self.units
        ranked = min(coverage, units / (units + 1))
        rank = ranked * (1 + 1 / units) * len(scores)
        factor = float(np.interp(rank, np.arange(len(scores) + 1), np.append(0, scores)))
        if ranked == coverage:
            return factor
        from scipy.special import stdtrit

        wanted, reached = stdtrit(
            np.clip(units - 1, 1, _TAIL_FREEDOM), (1 + np.array([coverage, ranked])) / 2
        )
        return factor * float(wanted / reached)

    def normalised(self) -> Self:
        """For deviations that have been scaled so that the usual interval is that of a normal error."""
        if not (factor := self.factor(COVERAGE)):
            return self
        return type(self)(self.scores * (NORMAL_QUANTILE / factor), self.units)


def floors_of(targets: Floats) -> Floats:
    """0 for each target that was never negative, and −∞ for the others."""
    return np.where(np.nanmin(targets, axis=0) >= 0, 0.0, -np.inf)


def interval(predictions: Floats, margins: Floats, floors: Floats | float) -> tuple[Floats, Floats]:
    """The lower and the upper ends. A target that was never below its floor gets no end that is."""
    return np.maximum(predictions - margins, floors), predictions + margins
