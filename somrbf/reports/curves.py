"""The report of a fit to many targets, such as the points of a curve, which speaks of them as a whole."""

import math
from typing import Any

import numpy as np

from somrbf.analysis.importance import importances
from somrbf.core.arrays import Floats
from somrbf.evaluation.calibration import COVERAGE
from somrbf.evaluation.sample import Sample
from somrbf.model.table_model import TableModel
from somrbf.reports.accuracy import Tested
from somrbf.reports.curve_plots import curve_axes, error_along, span_of
from somrbf.reports.document import Figure, Report, Section, number
from somrbf.reports.drawing import BLUE, ORANGE, panels
from somrbf.reports.errors import Contest
from somrbf.reports.findings import percent_explained
from somrbf.reports.importance import draw_effects, panel_size
from somrbf.reports.reading import reading_section, warnings_in
from somrbf.tables.description import Description
from somrbf.tables.names import listed, quoted


def curves_report(
    model: TableModel,
    description: Description,
    tested: Tested,
    subjects: tuple[str, list[Contest]] | None,
    whole: Sample,
) -> Report:
    names = list(model.targets)
    units, what = list(model.encoding.target_units), span_of(names)
    places, axes_names = curve_axes(names, units)
    rows = np.unique(np.concatenate([each.rows for each in tested.by_target]))
    actual, predicted, margins = np.full((3, len(rows), len(names)), np.nan)
    for at, each in enumerate(tested.by_target):
        own = np.searchsorted(rows, each.rows)
        actual[own, at], predicted[own, at], margins[own, at] = (
            each.actual,
            each.predicted,
            tested.margins(at),
        )
    misses = np.abs(actual - predicted)
    inside = np.mean((misses <= margins + 1e-12 * np.abs(actual))[~np.isnan(actual)])
    held = f"Its {COVERAGE:.0%} intervals hold {inside:.0%} of those values."
    verdict = [f"{_headline(model.name, what, tested)} {held}"]
    if subjects:
        ours, means = (number(_rmse(subjects[1], each)) for each in (model.name, "mean"))
        verdict.append(
            f"On new values of {quoted(subjects[0])}, it has RMSE {ours}, against {means} for the mean."
        )
    figures: list[Any] = [
        _held_out_curves(places, rows, actual, predicted, margins, axes_names),
        error_along(tested.contests, ["mean", model.name], units),
    ]
    X = whole.inputs.train[whole.labels.labelled]
    sections = [
        Section("How accurate is it?", figures),
        Section("Which inputs matter?", [_importances(model, X, axes_names["ylabel"])]),
        reading_section(description),
    ]
    return Report(f"A model of {what}", [*verdict, *warnings_in(description)], sections)


def _rmse(contests: list[Contest], model: str) -> float:
    return math.sqrt(np.mean([each.error(model) for each in contests]))


def _headline(model: str, what: str, tested: Tested) -> str:
    ours, means = _rmse(tested.contests, model), _rmse(tested.contests, "mean")
    errors = f"RMSE {number(ours)} on {tested.kind}, against {number(means)} for their means"
    varying = [each for each in tested.contests if each.varies]
    lost = [each.target for each in varying if not each.beats_mean(model)]
    if 2 * len(lost) >= len(varying) or ours >= means:
        return f"{model} does not clearly beat the means of most of the {what}: {errors}."
    explained = percent_explained((ours / means) ** 2)
    but = f", but does not clearly beat the mean of {listed(lost, most=2)}" if lost else ""
    return f"{model} predicts the {what} with {errors}: it explains {explained:g}% of the variance{but}."


def _held_out_curves(
    places: Floats, rows: Any, actual: Floats, predicted: Floats, margins: Floats, names: dict[str, str]
) -> Figure:
    errors = np.sqrt(np.nanmean((actual - predicted) ** 2, axis=1))
    order = np.argsort(errors, kind="stable")

    def draw(axes: Any, panel: tuple[str, int]) -> None:
        title, at = panel
        band = predicted[at] - margins[at], predicted[at] + margins[at]
        axes.fill_between(places, *band, color=BLUE, alpha=0.2, linewidth=0, label=f"{COVERAGE:.0%} interval")
        axes.plot(places, actual[at], color=ORANGE, label="actual")
        axes.plot(places, predicted[at], "--", color=BLUE, label="predicted")
        axes.set(title=f"{title}: data row {rows[at] + 1:,}, RMSE {number(errors[at])}", **names)

    shown = [("Best", order[0]), ("Typical", order[len(order) // 2]), ("Worst", order[-1])]
    return panels("Rows that the model had not seen.", shown, draw, size=(3.7, 3.0), main=True)


def _importances(model: TableModel, X: Floats, name: str) -> Figure:
    effects = np.sqrt(np.mean(importances(model, X) ** 2, axis=1))

    def draw(axes: Any, _: int) -> None:
        draw_effects(axes, model, effects, f"change in predicted {name}")

    caption = "How far the predictions typically move when one input is shuffled."
    return panels(caption, [0], draw, size=panel_size(len(effects)))
