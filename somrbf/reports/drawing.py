"""The look that all plots share. matplotlib is imported only when something is drawn.

Each panel is an SVG image of its own, so a page can wrap them. Their text stays text, so the reader's browser
finds a font for any script.
"""

import io
import math
import re
import warnings
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any, TypeVar

from somrbf.reports.document import Figure, Picture
from somrbf.tables.description import format_value

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, RED, GREY = "#0072b2", "#e69f00", "#d55e00", "#7b8794"
COLOURS = (BLUE, ORANGE, "#009e73", RED, "#cc79a7", "#56b4e9", "#000000", "#8c6d31")
MOST_PANELS = 30
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    # An explicit place saves measuring every label to find one.
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
    # A column named "$ per $" is text.
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "somrbf",
}
_LONGEST_LABEL = 32
# In inches. A phone shows no wider panel legibly, so long labels narrow the frame.
_WIDEST, _NARROWEST_FRAME = 4.0, 1.9
_FOR_LABELS, _GAP = 0.55, 0.06
_PIXELS_PER_INCH, _LETTERS_IN_A_ROW = 96, 56
# More dots or cells than this are smaller, and quicker to draw, as a bitmap.
_MOST_SHAPES = 300
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# matplotlib's style is global.
_drawing = Lock()

T = TypeVar("T")


def label(text: object, longest: int = _LONGEST_LABEL) -> str:
    shown = " ".join(str(text).split())
    return shown if len(shown) <= longest else f"{shown[: longest - 1]}…"


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _mark_log_scale(axis: Any) -> None:
    """Say so in the label, and put plain numbers at a few ticks unless they were chosen."""
    from matplotlib import ticker

    axis.set_label_text(f"{axis.get_label_text()}, log scale")
    axis.set_minor_locator(ticker.NullLocator())
    if isinstance(axis.get_major_locator(), ticker.FixedLocator):
        return
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high / low)
    steps = (1, 2, 5) if decades < 1.3 else (1, 3) if decades < 2.3 else (1,)
    locator = (
        ticker.MaxNLocator(4, steps=[1, 2, 5, 10])
        if decades < 0.8
        else ticker.LogLocator(subs=steps, numticks=5)
    )
    axis.set_major_locator(locator)
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))


def moment_ticks(low: float, high: float, kind: str) -> tuple[list[float], list[str]]:
    """Two ticks for a range of dates or times, on whole days or hours where the range allows."""
    ticks = [low + share * (high - low) for share in (0.15, 0.85)]
    ticks = [float(round(tick)) for tick in ticks] if high - low > 4 else ticks
    return ticks, [format_value(tick, kind) for tick in ticks]


def panels(
    caption: str,
    items: Sequence[T],
    draw: Callable[[Any, T], object],
    *,
    size: tuple[float, float] = (2.25, 2.1),
    main: bool = False,
    sharex: bool = False,
    sharey: bool = False,
) -> Figure:
    """A panel for each item, of about `size` inches. Labelled lines get one legend, and log scales a mark."""
    from matplotlib import rc_context
    from matplotlib.transforms import Bbox

    if len(items) > MOST_PANELS:
        caption += f" The first {MOST_PANELS} of {len(items):,} are shown."
    frame = min(size[0], _WIDEST) - _FOR_LABELS, size[1] - _FOR_LABELS
    with _drawing, rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        grid: list[Any] = []
        entries: dict[str, Any] = {}
        for item in items[:MOST_PANELS]:
            shared = {name: grid[0] for name, on in (("sharex", sharex), ("sharey", sharey)) if on and grid}
            grid.append(axes := _canvas(frame).add_axes((0, 0, 1, 1), **shared))
            draw(axes, item)
            entries |= {name: line for line, name in zip(*axes.get_legend_handles_labels(), strict=True)}
        # One box for all, so that their frames line up.
        box = Bbox.union([_finished(axes) for axes in grid])
        if (excess := min(box.width - _WIDEST, frame[0] - _NARROWEST_FRAME)) > 2 * _GAP:
            for axes in grid:
                axes.figure.set_figwidth(frame[0] - excess)
            box = Bbox.union([_extent(axes.figure) for axes in grid])
        pictures = [_picture(axes.figure, box) for axes in grid]
        return Figure(caption, pictures, _legend(entries) if entries else None, main)


def _canvas(inches: tuple[float, float]) -> Any:
    from matplotlib.figure import Figure as Canvas

    return Canvas(inches, dpi=72)


def _extent(canvas: Any) -> Any:
    """The box around all that is drawn, in inches."""
    from matplotlib.backends.backend_svg import RendererSVG

    return canvas.get_tightbbox(RendererSVG(1, 1, io.StringIO()))


def _finished(axes: Any) -> Any:
    """The panel's extent, once it has its last touches."""
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            _mark_log_scale(axis)
    for line in axes.lines:
        line.set_rasterized(line.get_marker() != "None" and len(line.get_xydata()) > _MOST_SHAPES)
    for each in axes.collections:
        each.set_rasterized(max(len(each.get_paths()), len(each.get_offsets())) > _MOST_SHAPES)
    return _extent(axes.figure)


def _legend(entries: dict[str, Any]) -> Picture:
    canvas, columns = _canvas((1, 1)), max(1, _LETTERS_IN_A_ROW // (6 + max(map(len, entries))))
    canvas.legend(entries.values(), entries, loc="center", ncols=columns, columnspacing=1.2, borderpad=0)
    return _picture(canvas, _extent(canvas))


def _picture(canvas: Any, box: Any) -> Picture:
    box, svg = box.padded(_GAP), io.StringIO()
    unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    canvas.savefig(svg, format="svg", dpi=2 * _PIXELS_PER_INCH, bbox_inches=box, metadata=unsigned)
    width, height = (round(_PIXELS_PER_INCH * inches) for inches in box.size)
    return Picture(_NOT_XML.sub("", svg.getvalue()), width, height)
