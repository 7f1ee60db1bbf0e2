"""The part of a fit's report that says how accurate the model is."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.evaluation.coverage import COVERAGE
from somrbf.evaluation.sample import HeldOut, Labels
from somrbf.model.calibration import crossed_coverage, margins_of, scaled_errors
from somrbf.reports.comparison import rmse
from somrbf.reports.document import Figure, Section, Table, number, p_value
from somrbf.reports.drawing import BLUE, GREY, label, panels
from somrbf.reports.errors import Contest
from somrbf.tables.names import counted

_MOST_POINTS, _MOST_MISSES = 4000, 10
# The RMSE says little about the other rows where so few hold so much of the squared error.
_FEW_ROWS, _MOST_OF_THE_ERROR = 0.03, 0.8


@dataclass(frozen=True)
class Tested:
    """The held-out rows of all folds."""

    kind: str  # as in "RMSE 2 on …"
    rows: Integers
    actual: Floats
    predicted: Floats
    coverage: Floats
    margins: Floats  # Of a usual row's interval.

    @classmethod
    def of(cls, kind: str, labels: list[Labels], outcomes: list[HeldOut], groups: int | None) -> Self:
        errors = scaled_errors(labels, outcomes)
        return cls(
            kind,
            np.concatenate([each.test_rows for each in labels]),
            np.concatenate([each.test for each in labels]),
            np.concatenate([each.predictions for each in outcomes]),
            crossed_coverage(errors if len(errors) > 1 else np.array_split(errors[0], 5), groups),
            margins_of(errors, groups),
        )

    def misses(self, target: int) -> tuple[Integers, Floats]:
        """The places and the sizes of the errors, the largest first."""
        sizes = np.abs(self.actual[:, target] - self.predicted[:, target])
        order = np.argsort(-sizes, kind="stable")
        return order, sizes[order]


def accuracy_findings(model: str, contests: list[Contest], tested: Tested) -> list[str]:
    """A failure to beat the mean comes first."""
    ordered = sorted(contests, key=lambda contest: contest.beats_mean(model))
    lines = [_finding(contest, model, tested.kind) for contest in ordered]
    for target, contest in enumerate(contests):
        order, sizes = tested.misses(target)
        if contest.error(model) <= contest.rounding:
            continue
        shares = np.cumsum(sizes**2) / np.sum(sizes**2)
        count = int(np.searchsorted(shares, _MOST_OF_THE_ERROR)) + 1
        # Beside a nearly perfect fit, the largest errors are no sign of a mistake in the table.
        if count <= _FEW_ROWS * len(sizes) and contest.error(model) > 0.01 * contest.error("mean"):
            lines.append(
                f"{shares[count - 1]:.0%} of the squared error in {contest.target} comes from "
                f"{counted(count, 'row')}, most from data row {tested.rows[order[0]] + 1:,}, while half of "
                f"all rows are within {number(float(np.median(sizes)))}. Check those that the report lists."
            )
    return lines


def accuracy_section(model: str, contests: list[Contest], tested: Tested) -> Section:
    rows = [
        [
            contest.target,
            rmse(contest, model),
            rmse(contest, "mean"),
            p_value(contest.test(model, "mean")["p"]) if model != "mean" else "",
            number(float(np.median(tested.misses(target)[1]))),
            f"± {number(tested.margins[target])}",
            f"{tested.coverage[target]:.0%}",
        ]
        for target, contest in enumerate(contests)
    ]
    interval = f"usual {COVERAGE:.0%} interval"
    header = [
        "target",
        f"RMSE of {model}",
        "RMSE of the mean",
        "difference",
        "median miss",
        interval,
        "rows inside",
    ]
    caption = (
        f"Measured on {tested.kind}, by models that never saw them. The saved model learned from all rows."
    )
    names = [contest.target for contest in contests]
    scatter = _scatter(names, tested.actual, tested.predicted)
    return Section(
        "How accurate is it?", [Table(caption, header, rows, main=True), scatter, _worst(names, tested)]
    )


def _worst(names: list[str], tested: Tested) -> Table:
    rows = [
        [
            name,
            f"{tested.rows[at] + 1:,}",
            *(number(each[at, target], 4) for each in (tested.actual, tested.predicted)),
        ]
        for target, name in enumerate(names)
        for at in tested.misses(target)[0][: max(3, _MOST_MISSES // len(names))]
    ]
    caption = "The largest misses. Data rows count from 1, without headers and skipped rows."
    return Table(caption, ["target", "data row", "actual", "predicted"], rows)


def _finding(contest: Contest, model: str, tested_on: str) -> str:
    errors = f"RMSE {rmse(contest, model)} on {tested_on}, against {rmse(contest, 'mean')} for the mean"
    if not contest.varies:
        return f"{contest.target} is constant, so no model can beat its mean."
    if not contest.beats_mean(model):
        clearly = "clearly " if contest.error(model) < contest.error("mean") else ""
        return f"{model} does not {clearly}beat the mean of {contest.target}: {errors}."
    # Rounded down, so that an imperfect model never reads 100%.
    explained = math.floor(1000 * (1 - contest.error(model) / contest.error("mean"))) / 10
    return f"{model} predicts {contest.target} with {errors}: it explains {explained:g}% of the variance."


def _scatter(names: list[str], actual: Floats, predicted: Floats) -> Figure:
    shown = np.random.default_rng(0).permutation(len(actual))[:_MOST_POINTS]
    dots = {
        "color": BLUE,
        "alpha": float(np.clip(12 / len(shown) ** 0.5, 0.2, 0.8)),
        "markersize": 5,
        "markeredgewidth": 0,
    }

    def draw(axes: Any, panel: tuple[int, str]) -> None:
        target, kind = panel
        name, truth, guess = label(names[target]), actual[:, target], predicted[:, target]
        if kind == "Predicted against actual":
            axes.plot(truth[shown], guess[shown], ".", **dots)
            axes.plot(*[[truth.min(), truth.max()]] * 2, color=GREY, linewidth=1)
            axes.set(xlabel=f"actual {name}", ylabel="predicted")
        elif kind == "Residuals":
            axes.plot(guess[shown], (truth - guess)[shown], ".", **dots)
            axes.axhline(0, color=GREY, linewidth=1)
            axes.set(xlabel=f"predicted {name}", ylabel="actual − predicted")
        else:
            axes.hist(truth - guess, bins=int(np.clip(len(truth) ** 0.5, 5, 50)), color=BLUE)
            axes.set(xlabel="actual − predicted", ylabel="rows")
        axes.set_title(kind)

    grid = [
        (target, kind)
        for target in range(len(names))
        for kind in ("Predicted against actual", "Residuals", "Their spread")
    ]
    caption = "Held-out predictions. A pattern in the residuals is something that the model has not learned."
    return panels(caption, grid, draw, columns=3, size=(3.6, 3.0), main=True)
