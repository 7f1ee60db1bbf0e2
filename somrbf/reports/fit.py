"""The report of a fit: one page to send to a colleague."""

from typing import Any

import numpy as np

from somrbf.analysis.importance import importances, response
from somrbf.core.arrays import Floats, Integers
from somrbf.core.predictor import MANY_TARGETS
from somrbf.evaluation.sample import Sample
from somrbf.model.table_model import TableModel
from somrbf.reports import findings
from somrbf.reports.accuracy import Tested, accuracy_section
from somrbf.reports.curves import curves_report
from somrbf.reports.document import Figure, Report, Section, joined
from somrbf.reports.drawing import BLUE, GREY, label, moment_ticks, panels, with_unit
from somrbf.reports.errors import Contest
from somrbf.reports.importance import draw_effects, panel_size
from somrbf.reports.maps import values_over_map
from somrbf.reports.reading import reading_section, warnings_in
from somrbf.tables.description import Description

_MOST_CURVES = 6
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
    curves: list[Any] = [
        _responses(model, X, effects[:, target], target, tested.by_target[target].actual)
        for target in range(len(labels.names))
    ]
    caption = "The target over a map of the inputs, on which similar rows lie close together."
    names = list(map(with_unit, labels.names, model.encoding.target_units))
    sections = [
        accuracy_section(model.name, tested, list(model.encoding.target_units)),
        Section("Which inputs matter?", [_importances(model, effects)]),
        Section("How does the prediction respond?", curves),
        Section("The map", [values_over_map(positions, labels.train, names, caption)]),
        reading_section(description),
    ]
    verdict = findings.headlines(model.name, tested.contests, tested.kind)
    if subjects:
        verdict += findings.on_new_subjects(model.name, subjects[1], subjects[0])
    verdict += findings.between_design_levels(model, X, tested.contests)
    for target, (contest, rows) in enumerate(zip(tested.contests, tested.by_target, strict=True)):
        far = findings.far_rows(contest.target, far_rows[target]) if far_rows else []
        verdict += findings.relative_error(contest.target, rows)
        verdict += far or findings.concentrated_error(model.name, contest, rows)
    verdict += warnings_in(description)
    return Report(f"A model of {joined(labels.names)}", verdict, sections)


def _importances(model: TableModel, effects: Floats) -> Figure:
    def draw(axes: Any, target: int) -> None:
        name = with_unit(label(model.targets[target], 24), model.encoding.target_units[target])
        draw_effects(axes, model, effects[:, target], f"change in predicted {name}")

    caption = (
        "How far the prediction typically moves when one input is shuffled. Inputs that move together "
        "share, or inflate, their effect."
    )
    return panels(caption, range(len(model.targets)), draw, size=panel_size(len(effects)), main=True)


def _responses(model: TableModel, X: Floats, effects: Floats, target: int, actual: Floats) -> Figure:
    # A curve well outside the target's range describes rows that cannot occur.
    lowest, highest = np.array([actual.min(), actual.max()]) + np.array([-0.1, 0.1]) * (np.ptp(actual) or 1)

    name = with_unit(label(model.targets[target], 20), model.encoding.target_units[target])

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
                axes.set_xticks(*moment_ticks(values[0], values[-1], each.kind))
        axes.set(xlabel=with_unit(label(each.name), each.unit), ylabel=f"predicted\n{name}")
        axes.grid(axis="y")

    order = np.argsort(-effects, kind="stable")[:_MOST_CURVES]
    main = [at for at in order if effects[at] >= _MAIN_SHARE * effects.max()]
    caption = (
        f"Predicted {model.targets[target]} as one input moves and the others keep their values, averaged "
        "over the rows nearby. Dots lie closer where there are more rows. It shows the model, not cause "
        "and effect."
    )
    return panels(caption, main, draw, size=(3.4, 2.4), sharey=True)
