"""Inputs that are other inputs' earlier readings: delayed, or averaged over a stretch of the past."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from somrbf.core.arrays import Floats, Integers

if TYPE_CHECKING:
    from somrbf.model.inputs import Input

# A reading stands for this many of its sensor's usual intervals. After that, it is a gap.
_PATIENCE = 3


def usual_interval(times: Floats) -> float:
    steps = np.diff(np.unique(times[~np.isnan(times)]))
    return float(np.median(steps)) if len(steps) else 1.0


def latest_readings(times: Floats, values: Floats, moments: Floats, interval: float) -> Integers:
    """For each moment, the row of the last value that was read by then, or −1 if none is recent."""
    read = np.flatnonzero(~np.isnan(times + values))
    read = np.append(-1, read[np.argsort(times[read], kind="stable")])
    rows = read[np.searchsorted(times[read[1:]], moments, side="right")]
    return np.where(moments - times[rows] <= _PATIENCE * interval, rows, -1)


@dataclass(frozen=True)
class Window:
    """The mean of an input from `first` to `last` steps ago. For a plain delay, the two are equal."""

    source: str
    first: int
    last: int
    interval: float  # Between the source's own readings.

    @property
    def name(self) -> str:
        steps = f"lag {self.first}" if self.first == self.last else f"mean of lags {self.first}-{self.last}"
        return f"{self.source} ({steps})"

    def values(self, times: Floats, readings: Floats, step: float) -> Floats:
        """NaN where half of the window, or its start, has no reading."""
        lags, padded = range(self.first, self.last + 1), np.append(readings, np.nan)
        total, count = np.zeros((2, len(times)))
        for lag in lags:
            # Half a step late, so that a clock's jitter picks no other reading.
            earlier = padded[
                latest_readings(times, readings, times - max(0, lag - 0.5) * step, self.interval)
            ]
            total, count = total + np.nan_to_num(earlier), count + ~np.isnan(earlier)
        return np.where((2 * count > len(lags)) & ~np.isnan(earlier), total / np.maximum(count, 1), np.nan)


@dataclass(frozen=True)
class Lags:
    windows: tuple[Window, ...]
    clock: "tuple[Input, ...]"  # One column, or a date and a time of day. With none, each row is a step.
    step: float

    def columns(self, numbers: dict[str, Floats]) -> dict[str, Floats]:
        """From the sources and the clock, by name, with NaN for gaps."""
        times = np.arange(len(numbers[self.windows[0].source]), dtype=float)
        if self.clock:
            in_days = len(self.clock) > 1
            parts = [
                numbers[each.name] / (24 if in_days and each.kind == "time" else 1) for each in self.clock
            ]
            times = np.sum(parts, axis=0)
        return {each.name: each.values(times, numbers[each.source], self.step) for each in self.windows}
