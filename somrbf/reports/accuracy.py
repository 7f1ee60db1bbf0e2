"""The part of a fit's report that says how accurate the model is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.evaluation.calibration import COVERAGE, NORMAL_QUANTILE
from somrbf.evaluation.sample import HeldOut, Labels
from somrbf.model.calibration import HeldOutRows
from somrbf.reports.document import Figure, Section, Table, number, p_value
from somrbf.reports.drawing import BLUE, GREY, label, panels, with_unit
from somrbf.reports.errors import Contest

_MOST_POINTS, _MOST_MISSES = 4000, 10


@dataclass(frozen=True)
class Tested:
    """What a fit's folds have shown."""

    kind: str  # as in "RMSE 2 on …"
    contests: list[Contest]
    labels: list[Labels]
    outcomes: list[HeldOut]
    groups: int | None
    self_calibrated: bool  # Whether the saved model keeps the predictor's own intervals.

    @cached_property
    def by_target(self) -> list[HeldOutRows]:
        return HeldOutRows.by_target(self.labels, self.outcomes)

    def margins(self, target: int) -> Floats:
        """Half of each row's interval, sized without that row."""
        rows = self.by_target[target]
        return NORMAL_QUANTILE * rows.stds if self.self_calibrated else rows.crossed_margins(self.groups)


def accuracy_section(model: str, tested: Tested, units: list[str]) -> Section:
    rows = []
    for target, contest in enumerate(tested.contests):
        misses, margins = tested.by_target[target].misses, tested.margins(target)
        rows.append(
            [
                with_unit(contest.target, units[target]),
                contest.figure(model),
                contest.figure("mean"),
                p_value(contest.test(model, "mean")["p"]) if model != "mean" else "",
                number(float(np.median(misses))),
                f"± {number(float(np.median(margins)))}",
                f"{np.mean(misses <= margins + contest.rounding**0.5):.0%}",
            ]
        )
    interval = f"usual {COVERAGE:.0%} interval"
    header = [
        "target",
        f"RMSE of {model}",
        "RMSE of the mean",
        "significance",
        "median miss",
        interval,
        "rows inside",
    ]
    caption = (
        f"Measured on {tested.kind}, by models that never saw them. The saved model learned from all rows. "
        "RMSE is the root mean squared error, and p says how easily chance would give such a gap to the mean."
    )
    names = [row[0] for row in rows]
    short = [
        with_unit(label(each.target, 24), unit) for each, unit in zip(tested.contests, units, strict=True)
    ]
    parts: list[Any] = [_scatter(short, units, tested.by_target), _worst(names, tested.by_target)]
    return Section("How accurate is it?", [Table(caption, header, rows, main=True), *parts])


def _worst(names: list[str], by_target: list[HeldOutRows]) -> Table:
    rows = [
        [name, f"{each.rows[at] + 1:,}", number(each.actual[at], 4), number(each.predicted[at], 4)]
        for name, each in zip(names, by_target, strict=True)
        for at in np.argsort(-each.misses, kind="stable")[: max(3, _MOST_MISSES // len(names))]
    ]
    caption = "The largest misses. Data rows count from 1, without headers and skipped rows."
    return Table(caption, ["target", "data row", "actual", "predicted"], rows)


def _scatter(names: list[str], units: list[str], by_target: list[HeldOutRows]) -> Figure:
    def draw(axes: Any, panel: tuple[int, str]) -> None:
        target, kind = panel
        name, truth, guess = names[target], by_target[target].actual, by_target[target].predicted
        residual = with_unit("actual − predicted", units[target])
        shown = np.random.default_rng(0).permutation(len(truth))[:_MOST_POINTS]
        alpha = float(np.clip(12 / len(shown) ** 0.5, 0.2, 0.8))
        dots = {"color": BLUE, "alpha": alpha, "markersize": 5, "markeredgewidth": 0}
        if kind == "Predicted against actual":
            axes.plot(truth[shown], guess[shown], ".", **dots)
            axes.plot(*[[truth.min(), truth.max()]] * 2, color=GREY, linewidth=1)
            axes.set(xlabel=f"actual {name}", ylabel=f"predicted {name}")
            if by_target[target].spans_decades and guess.min() > 0:
                axes.set(xscale="log", yscale="log")
        elif kind == "Residuals":
            axes.plot(guess[shown], (truth - guess)[shown], ".", **dots)
            axes.axhline(0, color=GREY, linewidth=1)
            axes.set(xlabel=f"predicted {name}", ylabel=residual)
        else:
            axes.hist(truth - guess, bins=int(np.clip(len(truth) ** 0.5, 5, 50)), color=BLUE)
            axes.set(xlabel=residual, ylabel="rows")
        axes.set_title(kind)

    grid = [
        (target, kind)
        for target in range(len(names))
        for kind in ("Predicted against actual", "Residuals", "Spread of the residuals")
    ]
    caption = "Held-out predictions. A pattern in the residuals is something that the model has not learned."
    return panels(caption, grid, draw, size=(3.6, 3.0), main=True)
