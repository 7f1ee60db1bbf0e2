"""Pictures and tables of runs and designs."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Flags, Floats
from somrbf.design.goal import Objective
from somrbf.design.runs import CHANCE
from somrbf.design.slices import Slice
from somrbf.design.space import Space, Variable
from somrbf.reports.document import Figure, Table, joined, number
from somrbf.reports.drawing import BLUE, GREY, ORANGE, RED, label, panels, with_unit

Units = dict[str, str]

_MOST_ROWS, _MOST_PAIRED, _MOST_DOTS = 200, 6, 1000
# Predictions that scatter by less than this share of their error explain under a fifth of the variance.
_FLAT = 0.5
_STAR = {
    "marker": "*",
    "markersize": 15,
    "color": ORANGE,
    "markeredgecolor": "black",
    "linestyle": "",
    "clip_on": False,
}


def cell(value: Any) -> str:
    return "" if value is None else number(value, 5) if isinstance(value, float) else str(value)


def shown(caption: str, table: pa.Table, main: bool = False) -> Table:
    """Without its empty columns, and with each prediction's interval in the prediction's own cell."""
    first = table[:_MOST_ROWS].to_pydict()
    columns = {name: list(map(cell, own)) for name, own in first.items() if set(own) - {None, ""}}
    headings = {CHANCE: "chance of being feasible"}
    for name in list(columns):
        ends = [f"{name}_lower", f"{name}_upper"]
        if name.startswith("prediction") and set(ends) <= set(columns):
            cells = zip(columns[name], *map(columns.pop, ends), strict=True)
            columns[name] = ["{}\n({} to {})".format(*each) for each in cells]
            headings[name] = name.replace("prediction_", "predicted ", 1)
    more = f" The first {_MOST_ROWS} of {len(table):,} rows are shown." * (len(table) > _MOST_ROWS)
    rows = list(map(list, zip(*columns.values(), strict=True)))
    return Table(caption + more, [headings.get(name, name) for name in columns], rows, main=main)


def spelled_out(row: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {cell(value)}" for name, value in row.items())


def axis_label(name: str, units: Units) -> str:
    return with_unit(label(name), units.get(name, ""))


def _name_axes(axes: Any, variables: tuple[Variable, ...], units: Units) -> None:
    for axis, scale, each in zip(
        (axes.xaxis, axes.yaxis), (axes.set_xscale, axes.set_yscale), variables, strict=False
    ):
        axis.set_label_text(axis_label(each.name, units))
        if each.log:
            scale("log")
        elif 0 < len(each.choices) <= 12:
            axis.set_ticks(range(len(each.choices)), [label(choice, 10) for choice in each.labels])
        elif each.is_whole:
            axis.get_major_locator().set_params(integer=True)


def pair_plots(space: Space, earlier: Floats, new: Floats, units: Units) -> list[Figure]:
    free = space.free[:_MOST_PAIRED]

    def draw(axes: Any, pair: tuple[int, ...]) -> None:
        for rows, colour, name in ((earlier, GREY, "earlier"), (new, BLUE, "new")):
            if len(rows := rows[:_MOST_DOTS]):
                heights = rows[:, pair[1]] if len(pair) > 1 else np.zeros(len(rows))
                axes.plot(rows[:, pair[0]], heights, "o", markersize=3.5, color=colour, label=name)
        _name_axes(axes, tuple(space.variables[at] for at in pair), units)
        axes.yaxis.set_visible(len(pair) > 1)

    which = f"the first {_MOST_PAIRED}" if len(space.free) > _MOST_PAIRED else "the"
    pairs = list(combinations(free, min(2, len(free))))
    return [panels(f"The runs, over each pair of {which} inputs.", pairs, draw, main=True)] if free else []


def contours(slices: list[Slice], through: str, dots: str, units: Units) -> list[Figure]:
    def draw(axes: Any, cut: Slice) -> None:
        across, runs = cut.grid[..., 0], cut.runs[:_MOST_DOTS]
        if len(cut.variables) == 1:
            axes.plot(across, cut.heights, color=GREY, linestyle=":")
            axes.plot(across, np.where(cut.allowed, cut.heights, np.nan), color=BLUE)
            axes.plot(runs[:, 0], np.full(len(runs), cut.heights.min()), "|", color="black", label=dots)
            axes.plot(cut.design, np.interp(cut.design, across, cut.heights), label=through, **_STAR)
            axes.set_ylabel(axis_label(cut.output, units))
        else:
            up = cut.grid[..., 1]
            # Levels at quantiles show the floor of a valley as well as its walls.
            levels = np.unique(np.quantile(cut.heights, np.linspace(0, 1, 13)))
            levels = levels if len(levels) > 1 else levels + np.array([-1, 1]) * (abs(levels[0]) or 1)
            colours = colormaps["viridis"](np.linspace(0, 1, len(levels) - 1))
            filled = axes.contourf(across, up, cut.heights, levels, colors=colours)
            bar = axes.figure.colorbar(filled, cax=axes.inset_axes((1.03, 0, 0.05, 1)))
            bar.set_ticks(levels[::2], labels=[number(level, 4) for level in levels[::2]])
            axes.set_title(f"predicted {axis_label(cut.output, units)}")
            if not cut.allowed.all():
                axes.contourf(across, up, cut.allowed, [-1, 0.5], colors="white", alpha=0.65)
            axes.plot(
                *runs.T, "o", markersize=3.5, color="white", markeredgecolor="black", mew=0.6, label=dots
            )
            axes.plot(*cut.design, label=through, **_STAR)
            axes.set(xlim=(across.min(), across.max()), ylim=(up.min(), up.max()))
        _name_axes(axes, cut.variables, units)

    from matplotlib import colormaps

    caption = (
        f"The prediction, with the other inputs held at the {through}. Pale parts are ruled out. "
        f"The {dots} are shown wherever their other inputs lie."
    )
    return [panels(caption, slices, draw, size=(3.2, 3.0), main=True)] if slices else []


def progress_plot(
    objectives: tuple[Objective, ...], columns: dict[str, Floats], solves: Flags, failed: Flags, units: Units
) -> Figure:
    numbers = np.arange(1, len(solves) + 1)

    def draw(axes: Any, objective: Objective) -> None:
        values = np.where(failed, np.nan, columns[objective.name])
        losses = np.where(solves, objective.loss(values), np.inf)
        leaders = np.maximum.accumulate(np.where(losses <= np.minimum.accumulate(losses), numbers - 1, 0))
        axes.step(
            numbers,
            np.where(solves[leaders], values[leaders], np.nan),
            ORANGE,
            where="post",
            label="best so far",
        )
        for rows, colour, name in (
            (solves, BLUE, "feasible"),
            (~solves & np.isfinite(values), GREY, "not feasible"),
        ):
            if rows.any():
                axes.plot(numbers[rows], values[rows], "o", markersize=4, color=colour, label=name)
        if failed.any():
            edge = axes.get_xaxis_transform()
            axes.plot(
                numbers[failed],
                0 * numbers[failed],
                "x",
                color=RED,
                transform=edge,
                clip_on=False,
                label="failed",
            )
        if np.nanmax(values) > 30 * np.nanmin(values) > 0:
            axes.set_yscale("log")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set(xlabel="run", ylabel=axis_label(objective.name, units))

    return panels("Each run's result, in order.", objectives, draw, size=(5.0, 2.5), main=True)


def front_plot(
    objectives: tuple[Objective, ...],
    front: dict[str, Floats],
    others: dict[str, Floats],
    dots: str,
    ends: dict[str, Floats],
    units: Units,
) -> Figure:
    """`ends` has the (2, designs) intervals of some objectives."""

    def draw(axes: Any, pair: tuple[str, str]) -> None:
        across, up = pair
        axes.plot(others[across], others[up], "o", markersize=3.5, color=GREY, alpha=0.5, label=dots)
        bars = [np.abs(ends[name] - front[name]) if name in ends else None for name in (up, across)]
        axes.errorbar(front[across], front[up], *bars, fmt="o", color=BLUE, elinewidth=0.7, label="front")
        axes.set(xlabel=axis_label(across, units), ylabel=axis_label(up, units))

    pairs = list(combinations([each.name for each in objectives], 2))
    caption = "The Pareto front: on it, one objective can gain only if another loses."
    return panels(caption + " Bars are 90% intervals." * bool(ends), pairs, draw, size=(3.7, 3.0), main=True)


def no_pattern(
    outputs: Sequence[str], means: Mapping[str, Floats], stds: Mapping[str, Floats], consequence: str
) -> list[str]:
    """A caution for the outputs whose predictions at the known rows vary far less than their errors."""
    flat = [name for name in outputs if means[name].std() < _FLAT * np.median(stds[name])]
    return [f"The model has found little or no pattern in {joined(flat)}, so {consequence}."] if flat else []
