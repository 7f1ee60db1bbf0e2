"""The report of a sensitivity study."""

from typing import Any

import numpy as np

from somrbf.analysis.sensitivity import Sensitivity
from somrbf.core.arrays import Floats
from somrbf.design.saved_model import SavedModel
from somrbf.reports.design_plots import axis_label, shown
from somrbf.reports.document import Figure, Report, Section, Table, joined, number
from somrbf.reports.drawing import BLUE, ORANGE, label, panels
from somrbf.tables.names import counted, listed

_MEASURES = {"sobol": {"total": "total", "first": "first order"}, "shapley": {"shapley": "Shapley effect"}}
_MEANINGS = {
    "sobol": (
        "A Sobol index is the share of an output's variance that is due to one input: alone for the first "
        "order, and together with any other inputs for the total."
    ),
    "shapley": "A Shapley effect is the share of an output's variance that is due to one input.",
}
_MOST_BARS, _MOST_NAMED, _MOST_TARGETS = 15, 3, 8
# Smaller shares go unmentioned.
_NOTABLE, _NOTABLE_ERROR = 0.01, 0.05
# With this share of an output's variance in the model's error, the model itself may have the wrong shape.
_GRAVE_ERROR = 0.25


def _share(row: dict[str, Any], name: str, form: str = ".3f") -> str:
    return f"{row[name]:{form}} ({row[f'{name}_lower']:{form}} to {row[f'{name}_upper']:{form}})"


def sensitivity_report(saved: SavedModel, found: Sensitivity) -> Report:
    measures, targets = _MEASURES[found.method], saved.model.targets[_spread_along(saved)]
    leading, free = next(iter(measures)), [saved.space.names[at] for at in saved.space.free]
    ranked = sorted(
        (row for row in found.indices.to_pylist() if row["input"] in free), key=lambda row: -row[leading]
    )
    by_target = {target: [row for row in ranked if row["target"] == target] for target in targets}
    kind, verdict = "total Sobol indices" if found.method == "sobol" else "Shapley effects", []
    for target, rows in by_target.items():
        named = [
            f"{row['input']}, {_share(row, leading, '.2f')}"
            for row in rows[:_MOST_NAMED]
            if row[leading] >= _NOTABLE
        ]
        verdict.append(
            f"By {kind}, {target} depends most on {'; '.join(named)}."
            if named
            else f"The model shows no effect of these inputs on {target}."
        )
    risks = [
        [row["constraint"], _share(row, "probability", ".2%"), f"{row['probability_with_noise']:.2%}"]
        for row in found.risks.to_pylist()
    ]
    verdict += map(_risk, found.risks.to_pylist())
    rows_of_shares = [
        [target, row["input"], *(_share(row, name) for name in measures)]
        for target, own in by_target.items()
        for row in own
    ]
    caption = "Shares of the variance, with 90% intervals that include the model's error."
    shares = Table(caption, ["output", "input", *measures.values()], rows_of_shares, main=True)
    sections = [Section("What matters", [_MEANINGS[found.method], _bars(by_target, measures), shares])]
    pairs = sorted(found.interactions.to_pylist(), key=lambda row: -row["second"])
    if cells := [
        [row["target"], row["input"], row["other"], _share(row, "second")]
        for row in pairs
        if row["second"] >= _NOTABLE and row["target"] in targets
    ]:
        header = ["output", "input", "with", "second order"]
        sections.append(
            Section("Interactions", [Table("What two inputs cause only together.", header, cells, main=True)])
        )
    spread: list[Any] = [
        _histograms(
            [axis_label(each, saved.units) for each in targets], found.samples[:, _spread_along(saved)]
        ),
        shown("Means, deviations and percentiles.", found.distributions, main=True),
    ]
    if risks:
        spread.append(
            Table(
                "With 90% intervals.",
                ["constraint", "probability of breaking it", "with the noise"],
                risks,
                main=True,
            )
        )
    sections += [
        Section("How the outputs scatter", spread),
        Section("How the inputs were drawn", [_draws(saved, found)]),
    ]
    return Report(
        f"Sensitivity of {joined(list(targets))}", [*verdict, *_cautions(saved, found, free)], sections
    )


def _risk(row: dict[str, Any]) -> str:
    line = f"The probability of breaking {row['constraint']} is {_share(row, 'probability', '.2%')}."
    if row["probability_lower"] <= (noisy := row["probability_with_noise"]) <= row["probability_upper"]:
        return line
    return f"{line} With the noise that the inputs do not explain, it is {noisy:.2%}."


def _spread_along(saved: SavedModel) -> slice:
    """Of a curve's many points, a few that are spread along it."""
    step = -(-len(saved.model.targets) // _MOST_TARGETS)
    return slice(step // 2, None, step)


def _cautions(saved: SavedModel, found: Sensitivity, free: list[str]) -> list[str]:
    lines, some = [], _spread_along(saved)
    if more := len(saved.model.targets) - len(saved.model.targets[some]):
        lines.append(f"indices.parquet has {counted(more, 'more output')}.")
    if found.tied:
        effect = (
            "Sobol indices ignore that, and may mislead"
            if found.method == "sobol"
            else "Sobol indices would mislead"
        )
        lines.append(f"{listed(found.tied)} depend on each other in the training rows, so {effect}.")
    undeclared = [name for name in free if name not in saved.declared]
    if undeclared and any(each.sd for each in saved.space.variables):
        lines.append(
            f"The space leaves out {listed(undeclared)}, which vary as in training; --fix holds one."
        )
    if found.far_share >= _NOTABLE_ERROR:
        lines.append(f"{found.far_share:.0%} of the samples lie far from the training rows.")
    shares = dict(zip(saved.model.targets[some], found.error_shares[some], strict=True))
    if errors := [
        f"{f'{np.sqrt(share):.0%} of' if share < 1 else 'more than'} the scatter of {target}"
        for target, share in shares.items()
        if share >= _NOTABLE_ERROR
    ]:
        advice = "More runs would narrow the intervals."
        if grave := [target for target, share in shares.items() if share >= _GRAVE_ERROR]:
            advice = f"For {joined(grave)}, even the order and the intervals may be wrong. Add runs."
        lines.append(f"The model's error is {joined(errors)}. {advice}")
    return lines


def _bars(by_target: dict[str, list[dict[str, Any]]], measures: dict[str, str]) -> Figure:
    def draw(axes: Any, target: str) -> None:
        rows, height = by_target[target][:_MOST_BARS], 0.8 / len(measures)
        for at, (name, title) in enumerate(measures.items()):
            share, *ends = np.array([[row[name + end] for row in rows] for end in ("", "_lower", "_upper")])
            places = np.arange(len(rows)) + height * (at + 0.5) - 0.4
            axes.barh(places, share, height, xerr=np.abs(ends - share), color=(BLUE, ORANGE)[at], label=title)
        axes.set_yticks(range(len(rows)), [label(row["input"], 24) for row in rows])
        axes.set(
            title=label(target), xlabel="share of the variance", xlim=(0, None), ylim=(len(rows) - 0.5, -0.5)
        )

    size = (3.3, 1.3 + 0.22 * min(_MOST_BARS, max(map(len, by_target.values()))))
    return panels("Each input's share, with its 90% interval.", list(by_target), draw, size=size, main=True)


def _histograms(targets: list[str], outputs: Floats) -> Figure:
    def draw(axes: Any, at: int) -> None:
        samples = outputs[:, at]
        low, high = np.quantile(samples, [0.001, 0.999])
        room = 1e-9 * abs(low) + 1e-100
        axes.hist(samples, np.linspace(low - room, high + room, 61), color=BLUE)
        axes.set(xlabel=targets[at], ylabel="samples")

    return panels("The distribution of each predicted output.", range(len(targets)), draw, size=(3.5, 2.2))


def _draws(saved: SavedModel, found: Sensitivity) -> Table:
    rows = []
    for each in saved.space.variables:
        if each.low == each.high:
            how = f"held at {each.plain(each.low)}"
        elif each.name in found.tied and found.method == "shapley":
            how = "as in the training rows, with the inputs that it depends on"
        elif each.choices:
            how = f"evenly from {listed(each.labels)}"
        elif each.sd:
            how = f"normal, with mean {number(each.mean, 5)} and sd {number(each.sd)}"
        else:
            how = f"{'log-' * each.log}uniform from {number(each.low, 5)} to {number(each.high, 5)}"
        rows.append([each.name, how])
    return Table("The indices hold for these distributions.", ["input", "distribution"], rows)
