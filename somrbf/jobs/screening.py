"""Telling spoiled targets from a change in the process.

After a change, new rows disagree with the model but agree with each other. Spoiled ones do neither.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from somrbf.core.arrays import Flags, Floats
from somrbf.core.scaling import Scaling
from somrbf.jobs.arrivals import Arrivals, Ledger
from somrbf.jobs.class_screening import fault_of_labels
from somrbf.jobs.drift import MOST_ROWS, Misses
from somrbf.jobs.forecasts import ClassForecasts, Forecasts

# With fewer rows, the verdict is not kept, and they are screened again with the next ones.
ENOUGH_ROWS = 20
_FEWEST_ROWS = 5
# A wild miss is this many standard deviations: of what was expected, and of the other new rows' misses.
_WILD = 5
# Where more are wild, milder faults hide among the rest.
_MOST_WILD_SHARE, _MOST_WILD = 0.05, 2
# Targets do not follow the inputs if their best explanation misses by this many times the expected error,
# and leaves this share of their variance. The second pair also needs the model's slope to have gone.
_FAR_AND_LOOSE, _OFF_AND_UNRELATED, _SLOPE_ERRORS = (3, 0.5), (1.3, 0.75), 3


@dataclass(frozen=True)
class Screening:
    wild: Flags
    fault: str | None = None  # Why none of the rows can be trusted.


def screen(rows: Forecasts, is_repeat: bool = False) -> Screening:
    """`is_repeat` says that they include an earlier batch in doubt, so that mere noise is the new normal."""
    wild, faults = np.zeros(len(rows.actual), bool), []
    if isinstance(rows, ClassForecasts):
        return Screening(wild, fault_of_labels(rows.X, rows.actual, rows.predicted))
    for target, actual in enumerate(rows.actual.T):
        known = np.flatnonzero(~np.isnan(actual))
        for own in np.array_split(known, len(known) // MOST_ROWS + 1):
            columns = (each[own, target] for each in (rows.actual, rows.predicted, rows.expected))
            found = _screen_target(rows.X[own], rows.times[own], *columns, is_repeat=is_repeat)
            wild[own] |= found.wild
            faults += [found.fault] if found.fault else []
    return Screening(wild, faults[0] if faults else None)


def _screen_target(
    X: Floats, times: Floats, actual: Floats, predicted: Floats, expected: Floats, *, is_repeat: bool
) -> Screening:
    expected = np.maximum(expected, 1e-9 * np.abs(predicted))
    wild = np.abs(actual - predicted) > _WILD * expected
    if len(actual) < _FEWEST_ROWS:
        return Screening(wild)

    def unexplained(kept: Flags) -> tuple[Floats, Floats]:
        """The misses after a new gain and offset, and what remains of each when the others explain it."""
        x, y = predicted[kept], actual[kept]
        slope = stats.siegelslopes(y, x).slope if np.ptp(x) else 1.0
        misses = y - slope * x - np.median(y - slope * x)
        return misses, Misses.of(Scaling.of(X, standardize=True), X[kept], times[kept], misses).left_out

    if wild.any():
        misses, remains = unexplained(np.ones_like(wild))
        limit = _WILD * np.maximum(expected, stats.median_abs_deviation(misses, scale="normal"))
        wild &= (np.abs(misses) > limit) & (np.abs(remains) > np.maximum(limit, np.abs(misses) / 2))
    if wild.sum() > max(_MOST_WILD, _MOST_WILD_SHARE * len(wild)) and not is_repeat:
        return Screening(wild, f"{wild.sum():,} of their targets are wild")
    x, y, usual = predicted[~wild], actual[~wild], np.mean(expected[~wild] ** 2)
    if len(y) < _FEWEST_ROWS or np.mean((y - x) ** 2) <= _OFF_AND_UNRELATED[0] ** 2 * usual:
        return Screening(wild)
    if not np.ptp(y) and np.var(x) > usual and np.any(y):
        return Screening(wild, "their target is frozen")
    error = min(np.mean(unexplained(~wild)[1] ** 2), np.var(y))

    def exceeds(times_expected: float, share: float) -> bool:
        return bool(error > times_expected**2 * usual and error > share * np.var(y))

    line = stats.linregress(x, y) if np.ptp(x) else None
    has_lost_slope = line is not None and line.slope + _SLOPE_ERRORS * line.stderr < 1
    if (exceeds(*_FAR_AND_LOOSE) and not is_repeat) or (exceeds(*_OFF_AND_UNRELATED) and has_lost_slope):
        return Screening(wild, "their targets do not follow the inputs")
    return Screening(wild)


@dataclass(frozen=True)
class Verdict:
    ledger: Ledger
    excluded: Flags  # Of the table's rows: all that a model must not learn from now.
    count: int = 0  # Of the rows that this screening has set aside.
    fault: str | None = None


def screen_arrivals(arrivals: Arrivals, rows: Forecasts, ledger: Ledger, is_final: bool) -> Verdict:
    """`rows` are the unscreened and the doubted ones. A verdict that is not final leaves the ledger alone."""
    batch = rows.only(arrivals.unscreened(ledger))
    if not len(batch.rows):
        return Verdict(ledger, arrivals.set_aside(ledger))
    found, doubted = screen(batch), ledger.doubted
    if found.fault and len(rows.rows) > len(batch.rows) and not (again := screen(rows, is_repeat=True)).fault:
        # A change that one batch was too small to show.
        batch, found, doubted = rows, again, doubted[:0]
    hashes = arrivals.hashes[batch.rows]
    if found.fault:
        after, count = replace(ledger, doubted=np.union1d(doubted, hashes)), len(hashes)
    else:
        rejected = np.concatenate([ledger.rejected, doubted, hashes[found.wild]])
        after = Ledger(
            np.union1d(ledger.accepted, hashes[~found.wild]), doubted[:0], rejected, ledger.withdrawn
        )
        count = int(found.wild.sum())
    if is_final or len(batch.rows) >= ENOUGH_ROWS:
        return Verdict(after, arrivals.set_aside(after), count, found.fault)
    return Verdict(ledger, arrivals.set_aside(after))
