"""The report of a fit: one page to send to a colleague."""

from typing import Any

import numpy as np

from somrbf.analysis.importance import importances, response
from somrbf.core.arrays import Floats, Integers
from somrbf.core.predictor import MANY_TARGETS
from somrbf.evaluation.sample import Sample
from somrbf.model.table_model import TableModel
from somrbf.projection.drawing import label_colours
from somrbf.reports import findings
from somrbf.reports.accuracy import Tested, accuracy_section
from somrbf.reports.classes import class_accuracy_section, class_cautions
from somrbf.reports.curves import curves_report
from somrbf.reports.document import Figure, Report, Section, joined
from somrbf.reports.drawing import BLUE, GREY, label, moment_ticks, panels, with_unit
from somrbf.reports.errors import Contest
from somrbf.reports.importance import draw_effects, panel_size
from somrbf.reports.maps import targets_over_map
from somrbf.reports.reading import reading_section, warnings_in
from somrbf.tables.description import Description

_MOST_CURVES, _MOST_CLASSES = 6, 10
# An input with less than this share of the leading one's effect is no main input.
_MAIN_SHARE = 0.05


def fit_report(
    model: TableModel,
    description: Description,
    tested: Tested,
    far_rows: tuple[Integers, ...],
    subjects: tuple[str, list[Contest]] | None,
    whole: Sample,
    positions: Floats,
) -> Report:
    """`subjects` are a column that names them, and the contests on new ones."""
    labels = whole.labels
    if len(labels.names) >= MANY_TARGETS:
        return curves_report(model, description, tested, subjects, whole)
    X = whole.inputs.train[labels.labelled]
    effects = importances(model, X)
    caption = "The target over a map of the inputs, on which similar rows lie close together."
    names = list(map(with_unit, labels.names, model.encoding.target_units))
    curves: list[Any]
    if labels.classes:
        accuracy = class_accuracy_section(
            model.name, tested.contests[0], tested.kind, tested.labels, tested.outcomes
        )
        effects = np.linalg.norm(effects, axis=1, keepdims=True) / np.sqrt(2)
        curves = [_responses(model, X, effects[:, 0], 0, np.array([0.0, 1.0]))]
    else:
        accuracy = accuracy_section(model.name, tested, list(model.encoding.target_units))
        curves = [
            _responses(model, X, effects[:, at], at, each.actual) for at, each in enumerate(tested.by_target)
        ]
    sections = [
        accuracy,
        Section("Which inputs matter?", [_importances(model, effects)]),
        Section("How does the prediction respond?", curves),
        Section("The map", [targets_over_map(positions, labels, names, caption)]),
        reading_section(description),
    ]
    verdict = findings.headlines(model.name, tested.contests, tested.kind)
    if subjects:
        verdict += findings.on_new_subjects(model.name, subjects[1], subjects[0])
    if labels.classes:
        verdict += class_cautions(tested.labels, tested.outcomes)
    else:
        verdict += _about_numbers(model, X, tested, far_rows)
    verdict += warnings_in(description)
    return Report(f"A model of {joined(labels.names)}", verdict, sections)


def _about_numbers(model: TableModel, X: Floats, tested: Tested, far_rows: tuple[Integers, ...]) -> list[str]:
    lines = findings.between_design_levels(model, X, tested.contests)
    for target, (contest, rows) in enumerate(zip(tested.contests, tested.by_target, strict=True)):
        far = findings.far_rows(contest.target, far_rows[target]) if far_rows else []
        lines += findings.relative_error(contest.target, rows)
        lines += far or findings.concentrated_error(model.name, contest, rows)
    return lines


def _importances(model: TableModel, effects: Floats) -> Figure:
    def draw(axes: Any, target: int) -> None:
        name = with_unit(label(model.targets[target], 24), model.encoding.target_units[target])
        draw_effects(
            axes,
            model,
            effects[:, target],
            "change in probability" if model.encoding.classes else f"change in predicted {name}",
        )

    caption = (
        "How far the prediction typically moves when one input is shuffled. Inputs that move together "
        "share, or inflate, their effect."
    )
    return panels(caption, range(len(model.targets)), draw, size=panel_size(len(effects)), main=True)


def _responses(model: TableModel, X: Floats, effects: Floats, target: int, actual: Floats) -> Figure:
    # A curve well outside the target's range describes rows that cannot occur.
    lowest, highest = np.array([actual.min(), actual.max()]) + np.array([-0.1, 0.1]) * (np.ptp(actual) or 1)

    name = with_unit(label(model.targets[target], 20), model.encoding.target_units[target])
    lines: list[tuple[int, dict[str, Any]]] = [(target, {"color": BLUE})]
    if classes := model.encoding.classes:
        name, looks = "probability", zip(label_colours(len(classes)), classes[:_MOST_CLASSES], strict=False)
        lines = [
            (at, {"color": colour, "label": f" {label(each, 20)}"}) for at, (colour, each) in enumerate(looks)
        ]

    def draw(axes: Any, at: int) -> None:
        each = model.encoding.inputs[at]
        values, predictions = response(model, X, each)
        if predictions[:, target].min() < lowest or predictions[:, target].max() > highest:
            note = "tied to other inputs:\nmoved alone, it leaves the data"
            axes.text(0.5, 0.5, note, transform=axes.transAxes, ha="center", va="center", color=GREY)
            axes.set(xticks=[], ylim=(lowest, highest))
        elif each.kind == "category":
            for column, look in lines:
                axes.plot(values, predictions[:, column], "o", **look)
            names = [label(name or "(missing)", 14) for name in each.labels[: len(values)]]
            axes.set_xticks(values, names, rotation=30 if len(values) > 3 else 0)
            axes.margins(x=0.2)
        else:
            for column, look in lines:
                axes.plot(values, predictions[:, column], ".-", **look)
            if each.kind != "number":
                axes.set_xticks(*moment_ticks(values[0], values[-1], each.kind))
        axes.set(xlabel=with_unit(label(each.name), each.unit), ylabel=f"predicted\n{name}")
        axes.grid(axis="y")

    order = np.argsort(-effects, kind="stable")[:_MOST_CURVES]
    main = [at for at in order if effects[at] >= _MAIN_SHARE * effects.max()]
    caption = (
        f"Predicted {model.targets[target]} as one input moves and the others keep their values, averaged "
        f"over the rows{'' if classes else ' nearby'}. Dots lie closer where there are more rows. It "
        "shows the model, not cause and effect."
    )
    return panels(caption, main, draw, size=(3.4, 2.4), sharey=True)
