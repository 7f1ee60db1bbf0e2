"""The report of a sweep."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import stdtrit

from somrbf.core.arrays import Floats
from somrbf.evaluation.scores import LEVEL, RESOLUTION, Record, grouped, values_of
from somrbf.evaluation.significance import paired_test
from somrbf.reports.document import Report, Section, Table, joined, number
from somrbf.reports.drawing import COLOURS, GREY, label, panels
from somrbf.reports.generated import data_of, question, surface_of
from somrbf.training.catalogue import ORACLE

_ALL = "all functions"
_ROOM_FOR_ORACLE = 5
_QUALITY = "On the training rows, with 95% intervals. For an error 0 is best, and for the others 1."
# The values along the axis, and for each of them a number per repetition.
Curve = dict[Any, Floats]


def sweep_report(
    settings: dict[str, Any], varied: list[str], columns: int, scores: pa.Table, quality: pa.Table | None
) -> Report:
    """Curves run along the first varied setting, with a section per protocol and value of the others."""
    axis, others = varied[0], varied[1:]
    bounds = (
        {"columns": columns, "manifold's dimensions": settings["manifold_dimensions"]}
        if axis == "n_centres"
        else {}
    )
    verdict, sections = (
        [],
        [question(settings, [each for each in scores["model"].unique().to_pylist() if each != "zero"])],
    )
    for own in grouped(scores.to_pylist(), "protocol", *others).values():
        title = ", ".join(
            [f"{own[0]['protocol']} protocol", *(f"{name} = {own[0][name]}" for name in others)]
        )
        curves = _error_curves(own, axis)
        headline = curves.get(_ALL) or next(iter(curves.values()))
        what = "MSE as a share of the mean's, over all functions" if _ALL in curves else "MSE"
        first, *others_found = _findings(axis, headline, what)
        verdict += [f"Under the {title}, {first}", *others_found]
        caption = "Held-out mean squared error (MSE), as geometric means with 95% intervals."
        if ORACLE in headline:
            caption += f" {ORACLE} is cut off where it lies far below the rest."
        if bounds:
            caption += (
                " Grey lines have the slope of the error bound, (2n)^(−2/m) in MSE, at an arbitrary height."
            )
        figure = panels(
            caption,
            list(curves.items()),
            lambda axes, item: _draw_errors(axes, *item, axis, bounds),
            size=(2.6, 2.2) if len(curves) > 1 else (4.0, 3.0),
            main=True,
        )
        sections.append(
            Section(
                f"Under the {title}",
                [_table(f"{what}: geometric means, with 95% intervals.", axis, headline, log=True), figure],
            )
        )
    for own in grouped(quality.to_pylist(), *others).values() if quality else ():
        measures = [name for name, value in own[0].items() if name not in (*varied, "repetition")]
        points = grouped(own, axis)
        curves_of = {
            name: {at: values_of(rows, name).round(9) for at, rows in points.items()} for name in measures
        }
        if len({repr([row[name] for row in rows for name in measures]) for rows in points.values()}) == 1:
            continue  # The varied setting does not touch the map.
        title = ", ".join(["Map quality", *(f"{name} = {own[0][name]}" for name in others)])
        figure = panels(
            "Means, with 95% intervals.",
            list(curves_of.items()),
            lambda axes, item: _draw_quality(axes, *item, axis),
        )
        sections.append(
            Section(
                title,
                [
                    _table(
                        _QUALITY,
                        axis,
                        curves_of,
                        log=False,
                    ),
                    figure,
                ],
            )
        )
    # A sweep may vary the very settings that describe the data.
    data = (
        "The data is generated."
        if {"rows", "labels", "test_rows", "manifold"} & set(varied)
        else data_of(settings)
    )
    where = "" if "manifold" in varied else f" on {surface_of(settings)}"
    return Report(f"How the error depends on {joined(varied)}{where}", [*verdict, data], sections)


def _error_curves(records: list[Record], axis: str) -> dict[str, dict[str, Curve]]:
    """By target and model. A constant target has no error to speak of, and is left out."""
    curves = {}
    for target, own in grouped(records, "target").items():
        floor = max((RESOLUTION * values_of(own, "target_rms").max()) ** 2, 1e-300)
        curves[target] = {
            model: {at: np.maximum(values_of(each, "mse"), floor) for at, each in grouped(rows, axis).items()}
            for model, rows in grouped(own, "model").items()
            if model != "zero"
        }
        if all(errors.max() <= floor for errors in curves[target]["mean"].values()) and len(curves) > 1:
            del curves[target]
    if len(curves) == 1:
        return curves
    first = next(iter(curves.values()))
    overall = {
        model: {
            at: np.exp(np.mean([np.log(c[model][at] / c["mean"][at]) for c in curves.values()], axis=0))
            for at in curve
        }
        for model, curve in first.items()
    }
    return {_ALL: overall, **curves}


def _interval(values: Floats, log: bool) -> Floats:
    """The mean and the ends of its 95% interval."""
    values = np.log(values) if log else values
    reach = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    ends = values.mean() + np.array([0, -reach, reach])
    return np.exp(ends) if log else ends


def _findings(axis: str, curves: dict[str, Curve], unit: str) -> list[str]:
    """The learner that reaches the lowest error, and how that changes along the axis."""
    means = {
        model: {at: _interval(errors, log=True)[0] for at, errors in curve.items()}
        for model, curve in curves.items()
    }
    learners = [model for model in means if model not in ("mean", ORACLE)] or list(means)
    best = min(learners, key=lambda model: min(means[model].values()))
    lowest, highest = (
        min(means[best], key=means[best].__getitem__),
        max(means[best], key=means[best].__getitem__),
    )
    steps = ", ".join(f"{number(error)} at {at}" for at, error in means[best].items())
    test, count = paired_test(curves[best][highest], curves[best][lowest], log=True), len(means[best])
    if test.gain:
        lead = f"{best} with {axis} = {lowest} has the lowest error. Its {unit}: {steps}."
        # The two ends were picked from all pairs of values.
        if test.p * count * (count - 1) / 2 >= LEVEL:
            lead += f" {len(curves[best][lowest])} repetitions are too few to tell these apart."
        return [lead]
    lead = f"{best} has the lowest error, whatever {axis} is. Its {unit}: {number(means[best][lowest])}."
    moving = {model: curves[model] for model in learners if len(set(means[model].values())) > 1}
    moving.pop(best, None)
    return [lead, f"Of the models that it changes, {_findings(axis, moving, unit)[0]}"] if moving else [lead]


def _table(caption: str, axis: str, curves: dict[str, Curve], log: bool) -> Table:
    def cell(values: Floats) -> str:
        return "" if np.isnan(values).any() else "{} ({} to {})".format(*map(number, _interval(values, log)))

    shown = {name: curve for name, curve in curves.items() if name != "mean"} or curves
    rows = [[str(at), *(cell(curve[at]) for curve in shown.values())] for at in next(iter(shown.values()))]
    return Table(caption, [axis, *(name.replace("_", " ") for name in shown)], rows, main=log)


def _draw_curve(axes: Any, curve: Curve, axis: str, log: bool, **style: Any) -> None:
    numeric = all(isinstance(at, int | float) and not isinstance(at, bool) for at in curve)
    points = sorted(curve) if numeric else list(curve)
    places = np.array(points if numeric else range(len(points)), float)
    mean, low, high = np.transpose([_interval(curve[at], log) for at in points])
    if numeric:
        axes.plot(places, mean, marker=".", **style)
        axes.fill_between(places, low, high, color=style["color"], alpha=0.15, linewidth=0)
    else:
        axes.errorbar(
            places, mean, [mean - low, high - mean], marker="o", markersize=4, **style | {"linestyle": ""}
        )
    if numeric and places[0] > 0 and places[-1] >= 8 * places[0]:
        axes.set_xscale("log")
    stride = 1 + (len(points) - 1) // 6 if numeric else 1
    axes.set_xticks(
        places[::stride], [label(at, 12) for at in points[::stride]], rotation=0 if numeric else 30
    )
    axes.minorticks_off()
    axes.set_xlabel(axis)


def _draw_errors(axes: Any, title: str, curves: dict[str, Curve], axis: str, bounds: dict[str, int]) -> None:
    for index, (model, curve) in enumerate(curves.items()):
        colour, dashes = (GREY, "--") if model == "mean" else (COLOURS[(index - 1) % len(COLOURS)], "-")
        _draw_curve(axes, curve, axis, log=True, color=colour, linestyle=dashes, label=label(model))
    real = [curve for model, curve in curves.items() if model != ORACLE]
    if bounds and all(isinstance(at, int) for at in curves["mean"]):
        counts = np.array(sorted(curves["mean"]), float)
        start = min(_interval(curve[counts[0]], log=True)[0] for curve in real)
        for (name, dimension), dashes in zip(bounds.items(), (":", "-."), strict=True):
            shape = start * (counts / counts[0]) ** (-2 / dimension)
            axes.plot(
                counts, shape, dashes, color=GREY, linewidth=1, label=f"bound, m = {dimension} ({name})"
            )
    axes.set(title=label(title), yscale="log", ylabel="MSE / the mean's" if title == _ALL else "MSE")
    if ORACLE in curves:
        # The oracle can be better by many decades, which would squeeze the other models into a line.
        others = [errors for curve in real for errors in curve.values()]
        floor = np.min(others) / _ROOM_FOR_ORACLE
        if axes.get_ylim()[0] < floor:
            axes.set_ylim(floor, 1.5 * np.max(others))


def _draw_quality(axes: Any, name: str, curve: Curve, axis: str) -> None:
    _draw_curve(axes, curve, axis, log=False, color=COLOURS[0])
    axes.set_ylabel(name.replace("_", " "))
