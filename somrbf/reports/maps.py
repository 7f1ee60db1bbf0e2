"""Drawing values over a map."""

from typing import Any

import numpy as np

from somrbf.core.arrays import Floats, tree_of
from somrbf.core.distinct_rows import distinct_rows
from somrbf.evaluation.sample import Labels
from somrbf.projection.drawing import label_colours
from somrbf.reports.document import Figure
from somrbf.reports.drawing import label, moment_ticks, panels

_PIXELS, _MOST_POINTS, _MOST_NAMED = 120, 4000, 20
# A map of more than two dimensions is seen along the others, so several rows stand behind a pixel.
_ROWS_BEHIND_A_PIXEL = 8


def filled_in(positions: Floats, values: Floats) -> tuple[Floats, tuple[float, ...]]:
    """An image of the values over the first two axes, with its extent. Each pixel takes the nearest row's."""
    known = ~np.isnan(values)
    plane = np.pad(positions, ((0, 0), (0, 1)))[:, :2]
    first, places = distinct_rows(plane[known])
    means = np.bincount(places, values[known]) / np.bincount(places)
    low, high = plane.min(axis=0), plane.max(axis=0)
    high = np.where(high > low, high, low + 1)
    pixels = np.stack(np.meshgrid(*np.linspace(low, high, _PIXELS).T), axis=-1)
    count = min(len(first), 1 if positions.shape[1] <= 2 else _ROWS_BEHIND_A_PIXEL)
    _, nearest = tree_of(plane[known][first]).query(pixels, k=range(1, count + 1))
    return means[nearest].mean(axis=-1), (low[0], high[0], low[1], high[1])


def add_colour_bar(axes: Any, shown: Any, image: Floats, title: str, kind: str = "number") -> None:
    from matplotlib.ticker import MaxNLocator

    low, high = _colour_range(image)
    shown.set_clim(low, high)
    axes.set(title=label(title, 26), xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    bar = axes.figure.colorbar(
        shown,
        cax=axes.inset_axes((1.03, 0, 0.05, 1)),
        ticks=MaxNLocator(3, integer=image.dtype.kind == "i"),
        extend=["neither", "min", "max", "both"][int(image.min() < low) + 2 * int(image.max() > high)],
    )
    if kind in ("date", "time"):
        ticks, names = moment_ticks(low, high, kind)
        bar.set_ticks(ticks, labels=names, fontsize=7)


def _colour_range(image: Floats) -> tuple[float, float]:
    """All values, unless a few lie so far out that the rest would share one colour."""
    least, low, high, most = np.quantile(image, [0, 0.02, 0.98, 1])
    room = 2 * (high - low) or np.inf
    return low if low - least > room else least, high if most - high > room else most


def values_over_map(
    positions: Floats,
    values: Floats,
    names: list[str],
    caption: str,
    main: bool = False,
    kinds: list[str] | None = None,
) -> Figure:
    def draw(axes: Any, column: int) -> None:
        image, extent = filled_in(positions, values[:, column])
        shown = axes.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="nearest")
        add_colour_bar(axes, shown, image, names[column], kinds[column] if kinds else "number")

    if (dimensions := positions.shape[1]) > 2:
        caption += f" The map has {dimensions} dimensions, and is seen along all but its first two."
    size = (2.1, 1.9) if len(names) > 3 else (3.4, 2.9)
    return panels(caption, range(len(names)), draw, size=size, main=main)


def targets_over_map(positions: Floats, labels: Labels, names: list[str], caption: str) -> Figure:
    if labels.classes:
        return _classes_over_map(positions, labels, caption)
    return values_over_map(positions, labels.train, names, caption)


def _classes_over_map(positions: Floats, labels: Labels, caption: str) -> Figure:
    random = np.random.default_rng(0)
    shown = random.permutation(np.flatnonzero(labels.labelled))[:_MOST_POINTS]
    plane, codes = np.pad(positions, ((0, 0), (0, 1)))[shown, :2], labels.train[shown].argmax(axis=1)
    # Rows that share a node would hide each other.
    plane += random.uniform(-0.01, 0.01, plane.shape) * np.ptp(plane, axis=0)
    colours = label_colours(len(labels.classes))

    def draw(axes: Any, _: None) -> None:
        axes.scatter(*plane.T, s=np.clip(9000 / len(plane), 4, 25), c=colours[codes], linewidths=0)
        for name, colour in zip(labels.classes[:_MOST_NAMED], colours, strict=False):
            axes.plot([], [], "o", color=colour, label=f" {label(name, 20)}")
        axes.set(title=label(labels.names[0]), xticks=[], yticks=[], xlabel="map axis 1", ylabel="map axis 2")

    return panels(caption, [None], draw, size=(4.0, 3.8))
