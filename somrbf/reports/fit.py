"""The report of a fit: one page to send to a colleague."""

import math
from typing import Any

import numpy as np

from somrbf.arrays import Floats
from somrbf.evaluation.influence import importances, response
from somrbf.evaluation.intervals import COVERAGE
from somrbf.evaluation.sample import Labels
from somrbf.reports.comparison import rmse
from somrbf.reports.document import Figure, Report, Section, Table, joined, p_value
from somrbf.reports.drawing import BLUE, GREY, label, panels
from somrbf.reports.errors import Contest
from somrbf.reports.maps import values_over_map
from somrbf.reports.reading import reading_section, warnings_in
from somrbf.table_model import TableModel
from somrbf.tables.description import Description, format_value

_MOST_POINTS, _MOST_BARS, _MOST_CURVES = 4000, 15, 6
# An input with less than this share of the leading one's effect is no main input.
_MAIN_SHARE = 0.05


def fit_report(
    model: TableModel,
    description: Description,
    tested_on: str,
    contests: list[Contest],
    actual: Floats,
    predicted: Floats,
    coverage: Floats,
    X: Floats,
    positions: Floats,
    labels: Labels,
) -> Report:
    ordered = sorted(contests, key=lambda contest: contest.beats_mean(model.name))
    verdict = [_finding(contest, model.name, tested_on) for contest in ordered]
    rows = [
        [
            c.target,
            rmse(c, model.name),
            rmse(c, "mean"),
            p_value(c.test(model.name, "mean")["p"]) if model.name != "mean" else "",
            f"{share:.0%}",
        ]
        for c, share in zip(contests, coverage, strict=True)
    ]
    header = [
        "target",
        f"RMSE of {model.name}",
        "RMSE of the mean",
        "difference",
        f"inside the {COVERAGE:.0%} interval",
    ]
    caption = (
        f"Measured on {tested_on}, by models that never saw them. The saved model then learned from all rows."
    )
    sections = [
        Section(
            "How accurate is it?",
            [Table(caption, header, rows, main=True), _accuracy(labels.names, actual, predicted)],
        )
    ]
    effects = importances(model, X)
    sections.append(Section("Which inputs matter?", [_importances(model, effects)]))
    curves: list[Any] = [
        _responses(model, X, effects[:, target], target, actual[:, target])
        for target in range(len(labels.names))
    ]
    sections.append(Section("How does the prediction respond?", curves))
    caption = "The target over a map of the inputs, on which similar rows lie close together."
    sections.append(Section("The map", [values_over_map(positions, labels.train, labels.names, caption)]))
    title = f"A model of {joined(labels.names)}"
    return Report(title, [*verdict, *warnings_in(description)], [*sections, reading_section(description)])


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


def _accuracy(names: list[str], actual: Floats, predicted: Floats) -> Figure:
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


def _importances(model: TableModel, effects: Floats) -> Figure:
    def draw(axes: Any, target: int) -> None:
        order = np.argsort(-effects[:, target], kind="stable")[:_MOST_BARS]
        axes.barh(range(len(order)), effects[order, target], color=BLUE)
        axes.set_yticks(range(len(order)), [label(model.encoding.inputs[at].name) for at in order])
        axes.set(xlabel=f"change in predicted {label(model.targets[target])}", ylim=(len(order) - 0.5, -0.5))

    caption = (
        "How far the prediction typically moves when one input is shuffled. Inputs that move together "
        "share, or inflate, their effect."
    )
    height = 0.7 + 0.17 * min(len(effects), _MOST_BARS)
    return panels(caption, range(len(model.targets)), draw, columns=2, size=(5.4, height), main=True)


def _responses(model: TableModel, X: Floats, effects: Floats, target: int, actual: Floats) -> Figure:
    # A curve well outside the target's range describes rows that cannot occur.
    lowest, highest = np.array([actual.min(), actual.max()]) + np.array([-0.1, 0.1]) * (np.ptp(actual) or 1)

    def draw(axes: Any, at: int) -> None:
        each = model.encoding.inputs[at]
        values, predictions = response(model, X, each)
        if predictions[:, target].min() < lowest or predictions[:, target].max() > highest:
            note = "tied to other inputs:\nmoved alone, it leaves the data"
            axes.text(0.5, 0.5, note, transform=axes.transAxes, ha="center", va="center", color=GREY)
            axes.set(xticks=[], ylim=(lowest, highest))
        elif each.kind == "category":
            axes.plot(values, predictions[:, target], "o", color=BLUE)
            names = [label(name or "(missing)", 14) for name in each.labels[: len(values)]]
            axes.set_xticks(values, names, rotation=30 if len(values) > 3 else 0)
            axes.margins(x=0.2)
        else:
            axes.plot(values, predictions[:, target], ".-", color=BLUE)
            if each.kind != "number":
                ends = np.interp([0.15, 0.85], [0, 1], values[[0, -1]])
                axes.set_xticks(
                    ends,
                    [format_value(round(end) if each.kind == "date" else end, each.kind) for end in ends],
                )
        axes.set_xlabel(label(each.name, 44))
        axes.grid(axis="y")

    order = np.argsort(-effects, kind="stable")[:_MOST_CURVES]
    main = [at for at in order if effects[at] >= _MAIN_SHARE * effects.max()]
    caption = (
        f"Predicted {model.targets[target]} as one input moves and the others keep their values, averaged "
        "over the rows nearby. Dots lie closer where there are more rows. It shows the model, not cause "
        "and effect."
    )
    return panels(caption, main, draw, columns=3, size=(3.6, 2.3), sharey=True)
