"""Is one model really better than another?"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from somrbf.core.arrays import Floats, Integers
from somrbf.core.errors import InputError, check_choice, check_number

METHODS = ("t", "corrected", "wilcoxon", "paper")
_RELATIVE_ROUNDING = 1e-10


@dataclass(frozen=True)
class PairedTest:
    """The result of `paired_test`.

    Attributes
    ----------
    gain : float
        The mean of baseline − model, or with `log` of ln(baseline / model). It is positive where the model is
        better.
    interval : tuple of float
        The confidence interval of the gain.
    statistic, p : float
        The test's statistic and its p-value.
    sd : float
        The standard deviation of the differences.
    """

    gain: float
    interval: tuple[float, float]
    statistic: float
    p: float
    sd: float


def paired_test(
    baseline_errors: ArrayLike,
    model_errors: ArrayLike,
    method: str = "t",
    *,
    n_train: float | None = None,
    n_test: float | None = None,
    log: bool = False,
    confidence: float = 0.95,
    resolution: float = 1e-11,
) -> PairedTest:
    """Test two models' mean squared errors, measured on the same test sets.

    Parameters
    ----------
    baseline_errors, model_errors : array of shape (repetitions,)
    method : {"t", "corrected", "wilcoxon", "paper"}
        "t" and "wilcoxon" are two-sided, and need independent repetitions. For folds of one table, which
        share rows, "corrected" is Nadeau and Bengio's resampled t-test. "paper" is the test of Andras (2014):
        one tail of |z|, which at 0.05 calls about an eighth of true ties significant. It is here for
        comparison only.
    n_train, n_test : float
        The rows on each side of a fold, for "corrected".
    log : bool
        Test the logarithms of the errors, and so their ratio. A hard fold then weighs as an easy one.
    confidence : float
        The level of the interval for the gain. "wilcoxon" gives the t interval.
    resolution : float
        Root mean squared errors that differ by less than this, in the target's units, are equal.

    Returns
    -------
    PairedTest

    Examples
    --------
    >>> from somrbf import paired_test
    >>> test = paired_test([4.1, 3.8, 4.4, 4.0], [3.0, 3.1, 3.3, 2.9])
    >>> round(test.gain, 2), test.p < 0.01
    (1.0, True)
    """
    check_choice("method", method, METHODS)
    check_number("confidence", confidence, above=0, at_most=1)
    check_number("resolution", resolution, at_least=0)
    gains = _gains(baseline_errors, model_errors, resolution, log)
    count, gain = len(gains), float(gains.mean())
    size = float(np.abs(gains).max()) or 1.0
    sd = size * float((gains / size).std(ddof=0 if method == "paper" else 1))
    error = sd * math.sqrt(1 / count + _overlap(method, n_train, n_test))
    statistic = gain / error if error else math.copysign(math.inf, gain) if gain else 0.0
    if method == "paper":
        p, reach = special.ndtr(-abs(statistic)), special.ndtri((1 + confidence) / 2)
    else:
        p = 2 * special.stdtr(count - 1, -abs(statistic))
        reach = special.stdtrit(count - 1, (1 + confidence) / 2)
    if method == "wilcoxon" and gains.any():
        from scipy.stats import wilcoxon

        statistic, p = wilcoxon(gains[gains != 0])
    margin = float(reach) * error if error else 0.0
    return PairedTest(gain, (gain - margin, gain + margin), float(statistic), float(p), sd)


def _gains(baseline_errors: ArrayLike, model_errors: ArrayLike, resolution: float, log: bool) -> Floats:
    try:
        baseline, model = (np.asarray(errors, np.float64) for errors in (baseline_errors, model_errors))
    except (TypeError, ValueError) as error:
        raise InputError(f"Errors must be numbers: {error}.") from error
    if baseline.ndim != 1 or baseline.shape != model.shape or len(baseline) < 2:
        raise InputError(
            f"A paired test needs two lists of equal length, 2 or more; got shapes {baseline.shape} and "
            f"{model.shape}."
        )
    if not (np.isfinite(baseline).all() and np.isfinite(model).all()):
        raise InputError("The errors include NaN or infinity.")
    roots = np.sqrt(np.abs([baseline, model]))
    rounding = (resolution + _RELATIVE_ROUNDING * roots.max(axis=0)) * roots.sum(axis=0)
    differ = np.abs(baseline - model) > rounding
    if log:
        if min(baseline.min(), model.min()) < 0:
            raise InputError("With log=True, no error may be negative.")
        # An error of zero counts as one that is only rounding.
        floor = np.maximum((resolution + _RELATIVE_ROUNDING * roots.max(axis=0)) ** 2, np.finfo(float).tiny)
        baseline, model = np.log(np.maximum([baseline, model], floor))
    return np.where(differ, baseline - model, 0.0)


def _overlap(method: str, n_train: float | None, n_test: float | None) -> float:
    """What shared training rows add to the variance of the mean gain, in units of one fold's variance."""
    if method != "corrected":
        if n_train is not None or n_test is not None:
            raise InputError(f'method="{method}" needs independent repetitions. For folds, use "corrected".')
        return 0.0
    if n_train is None or n_test is None:
        raise InputError('method="corrected" needs n_train and n_test, the rows on each side of a fold.')
    check_number("n_train", n_train, above=0)
    check_number("n_test", n_test, above=0)
    return n_test / n_train


def holm(p_values: ArrayLike) -> Floats:
    """Adjust a family of p-values, so that the chance of any false verdict stays at the level."""
    return _step_down(p_values, lambda left: left)


def against_the_best(p_values: ArrayLike) -> Floats:
    """Adjust the p-values of every other model against the one whose error was lowest on the same folds.

    Any pair of the models that remain might have been the best and the clearest loser, so each step allows
    for all those pairs. The models that it never drops are a model confidence set (Hansen, Lunde and Nason).
    """
    return _step_down(p_values, lambda left: left * (left + 1) // 2)


def _step_down(p_values: ArrayLike, multiplier: Callable[[Integers], Integers]) -> Floats:
    """From the smallest p on, multiply each by a function of how many are left."""
    p = np.asarray(p_values, np.float64)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * multiplier(np.arange(len(p), 0, -1))))
    return adjusted
