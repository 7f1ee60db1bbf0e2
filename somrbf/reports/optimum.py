"""The report of a saved model's best designs."""

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats
from somrbf.design.optimum import Optimiser
from somrbf.design.runs import CHANCE
from somrbf.design.slices import slices_through
from somrbf.model.table_model import FLAG
from somrbf.reports.design_plots import cell, contours, front_plot, no_pattern, shown, spelled_out
from somrbf.reports.document import Report, Section, number
from somrbf.tables.names import counted, listed

_LIKELY = 0.9


def optimum_report(optimiser: Optimiser, values: Floats, designs: pa.Table) -> Report:
    saved, goal, space = optimiser.saved, optimiser.goal, optimiser.domain.space
    inputs, targets, first = saved.table(values), saved.model.targets, designs.to_pylist()[0]
    bounds = np.reshape(saved.model.predict_interval(inputs), (2, len(values), -1))
    ends = {name: bounds[..., at] for at, name in enumerate(targets)}
    known = saved.values(saved.training_codes)
    predicted, training = (saved.named(each, saved.predict(saved.rows(each))) for each in (values, known))
    if len(goal.objectives) > 1:
        verdict = [f"Found {counted(len(values), 'design')} on the Pareto front, to {goal}."]
        plots, through = (
            [front_plot(goal.objectives, predicted, training, "training rows", ends, saved.units)],
            "middle design",
        )
    else:
        name, plots, through = goal.objectives[0].name, [], "best design"
        span = (
            f" (90% interval {number(ends[name][0, 0], 4)} to {number(ends[name][1, 0], 4)})"
            if name in ends
            else ""
        )
        verdict = [
            f"The best {name} is predicted to be {cell(float(predicted[name][0]))}{span}, "
            f"at {spelled_out(inputs.to_pylist()[0])}."
        ]
    errors = saved.named(known, saved.stds(saved.rows(known)))
    verdict += no_pattern(goal.outputs, training, errors, "these designs may be little better than any other")
    if goal.on_outputs and first[CHANCE] < min(_LIKELY, optimiser.confidence + 0.25):
        verdict.append(
            f"The first design's chance of keeping the constraints is {first[CHANCE]:.0%}; "
            "--confidence adds a margin."
        )
    if optimiser.surface:
        tied = listed([space.names[at] for at in optimiser.surface.columns])
        verdict.append(
            f"{tied} depended on each other in training, and the designs keep to that; --anywhere lifts it."
        )
    if first.get(FLAG):
        verdict.append(f"The first design needs care: {first[FLAG]}.")
    output = next((each.name for each in goal.objectives if each.name in targets), targets[0])
    centre, at = values[len(values) // 2 if plots else 0], targets.index(output)
    slices = slices_through(
        centre, space, output, lambda each: saved.predict(saved.rows(each))[:, at], optimiser.allows, known
    )
    sections = [
        Section(
            "The designs", [*plots, shown("With 90% intervals. Run one to confirm it.", designs, main=True)]
        )
    ]
    if pictures := contours(slices, through, "training rows", saved.units):
        sections.append(Section("Around the design", [*pictures]))
    return Report(f"Designs to {goal}", verdict, sections)
