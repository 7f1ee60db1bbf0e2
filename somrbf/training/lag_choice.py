"""A model's delayed and averaged inputs: those that --lags lists, or that its training rows favour."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.core.scaling import Scaling
from somrbf.model.encoding import Encoding, fit_encoding
from somrbf.model.lags import Lags, Window, usual_interval
from somrbf.tables.names import match_names, quoted

AUTO = "auto"
# The further back, the wider a window, as a process's response spreads out with its delay.
_EDGES = (0, 1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64)
_ROWS_PER_LAG, _LONGEST_LAG, _MOST_ROWS = 10, 10_000, 5000
_MOST_CHOSEN, _BLOCKS, _LEAST_GAIN, _SMOOTHING = 12, 5, 0.03, 1e-3


def with_lags(
    plain: Encoding, table: pa.Table, targets: Floats, times: Floats, texts: list[str], clock: list[str]
) -> Encoding:
    """The encoding of a table of training rows, with inputs added for its lags."""
    encoded = plain.encode(table)
    readings = {
        each.name: np.where(gaps, np.nan, encoded.values[:, span.start])
        for each, span, gaps in zip(plain.inputs, plain.spans.values(), encoded.filled.T, strict=True)
        if each.kind == "number"
    }
    if not readings:
        raise InputError("--lags needs an input that holds numbers.")
    windows = _listed_windows([text for text in texts if text != AUTO], readings, times)
    if AUTO in texts:
        windows += _chosen_windows(readings, times, targets)
    if not (windows := list(dict.fromkeys(windows))):
        return plain
    # A later time is no overload.
    ticking = tuple(replace(each, fences=(-np.inf, np.inf)) for each in fit_encoding(table, clock).inputs)
    lags = Lags(tuple(windows), ticking, usual_interval(times))
    past = pa.table({each.name: each.values(times, readings[each.source], lags.step) for each in windows})
    return replace(plain, inputs=plain.inputs + fit_encoding(past, past.column_names).inputs, lags=lags)


def _listed_windows(texts: list[str], readings: dict[str, Floats], times: Floats) -> list[Window]:
    """Each text is like 3 or 1-8, for every input, or like flow=3 for one."""
    windows = []
    for text in texts:
        column, _, steps = text.rpartition("=")
        if not (found := re.fullmatch(r"(\d+)(?:-(\d+))?", steps.strip())):
            raise InputError(f"--lags takes auto, or steps such as 3, 1-8 or flow=3, but not {quoted(text)}.")
        first, last = int(found[1]), int(found[2] or found[1])
        if not (first <= last and 0 < last < min(len(times), _LONGEST_LAG)):
            raise InputError(f"--lags {text} must reach back at least one step, and less far than the table.")
        sources = match_names([column], list(readings), "The list of numeric inputs") if column else readings
        windows += [_window(source, first, last, readings, times) for source in sources]
    return windows


def _window(source: str, first: int, last: int, readings: dict[str, Floats], times: Floats) -> Window:
    return Window(source, first, last, usual_interval(times[~np.isnan(readings[source])]))


def _chosen_windows(readings: dict[str, Floats], times: Floats, targets: Floats) -> list[Window]:
    """Add windows one by one, while they lower a linear model's error on held-out stretches of time."""
    step, reach = usual_interval(times), len(times) // _ROWS_PER_LAG
    spans = [(before + 1, last) for before, last in pairwise(_EDGES) if last <= reach]
    windows = [_window(source, *span, readings, times) for source in readings for span in spans]
    order = np.argsort(times, kind="stable")
    latest = [order[~np.isnan(target[order])][-_MOST_ROWS:] for target in targets.T]
    rows = np.unique(np.concatenate(latest))
    past = (each.values(times, readings[each.source], step)[rows] for each in windows)
    X = np.column_stack([*(each[rows] for each in readings.values()), *past])
    X = np.where(np.isnan(X), np.ma.masked_invalid(X).mean(axis=0).filled(0), X)
    X = np.column_stack([np.ones(len(X)), Scaling.of(X, standardize=True).apply(X)])
    chosen, present = set[int](), 1 + len(readings)
    for target, own in zip(targets.T, latest, strict=True):
        if len(own) >= _BLOCKS * _ROWS_PER_LAG:
            chosen |= {*_Blocks.of(X[np.searchsorted(rows, own)], target[own]).select(present)}
    return [windows[at - present] for at in sorted(chosen)]


@dataclass(frozen=True)
class _Blocks:
    """The products of the columns and the target with each other, within each stretch of time."""

    products: Floats

    @classmethod
    def of(cls, X: Floats, y: Floats) -> "_Blocks":
        parts = np.array_split(np.column_stack([X, y - y.mean()]), _BLOCKS)
        return cls(np.stack([part.T @ part for part in parts]))

    def errors(self, columns: list[int]) -> Floats:
        """Each stretch's squared error, when the others train."""
        own = self.products.take([*columns, -1], axis=1).take([*columns, -1], axis=2)
        others = own.sum(axis=0) - own
        penalty = _SMOOTHING * others[:, :1, :1] * np.eye(len(columns))
        slopes = np.linalg.solve(others[:, :-1, :-1] + penalty, others[:, :-1, -1:])[..., 0]
        weights = np.column_stack([slopes, -np.ones(_BLOCKS)])
        return np.einsum("bi,bij,bj->b", weights, own, weights)

    def select(self, present: int) -> list[int]:
        """Of the columns after the first `present`. One must help in most stretches, and not by chance."""
        columns, rest = list(range(present)), list(range(present, self.products.shape[1] - 1))
        least_gain = max(_LEAST_GAIN, 3 * np.log(len(rest) + 1) / self.products[:, 0, 0].sum())
        while rest and len(columns) < present + _MOST_CHOSEN:
            now, tried = self.errors(columns), np.array([self.errors([*columns, each]) for each in rest])
            totals = np.where((tried < now).mean(axis=1) > 0.5, tried.sum(axis=1), np.inf)
            if totals.min() >= (1 - least_gain) * now.sum():
                break
            columns.append(rest.pop(int(totals.argmin())))
        return columns[present:]
