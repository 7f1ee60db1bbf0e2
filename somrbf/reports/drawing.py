"""The look that all plots share. matplotlib is imported only when something is drawn."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any, TypeVar

from somrbf.reports.document import Figure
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
}
_LONGEST_LABEL = 32
# matplotlib's style is global.
_drawing = Lock()

T = TypeVar("T")


def label(text: object, longest: int = _LONGEST_LABEL) -> str:
    shown = " ".join(str(text).split())
    return shown if len(shown) <= longest else f"{shown[: longest - 1]}…"


def log_axis(axis: Any) -> None:
    """Plain numbers at a few ticks of an axis that is logarithmic."""
    from matplotlib import ticker

    low, high = axis.get_view_interval()
    decades = math.log10(high / low)
    steps = (1, 2, 5) if decades < 1.5 else (1,)
    locator = (
        ticker.MaxNLocator(4, steps=[1, 2, 5, 10])
        if decades < 0.8
        else ticker.LogLocator(subs=steps, numticks=5)
    )
    axis.set_major_locator(locator)
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(ticker.NullLocator())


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
    columns: int = 5,
    size: tuple[float, float] = (2.25, 2.1),
    main: bool = False,
    **sharing: bool,
) -> Figure:
    """A grid with a panel for each item. Labelled lines get one legend, above it."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure as Canvas

    if len(items) > MOST_PANELS:
        caption += f" The first {MOST_PANELS} of {len(items):,} are shown."
        items = items[:MOST_PANELS]
    columns = min(columns, len(items))
    rows = math.ceil(len(items) / columns)
    # A few panels can afford to be larger.
    zoom = min(1.7, max(1.0, 9 / (columns * size[0])))
    with _drawing, rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Canvas((columns * size[0] * zoom, rows * size[1] * zoom**0.7), dpi=125, layout="constrained")
        grid = canvas.subplots(rows, columns, squeeze=False, **sharing).ravel()  # type: ignore[call-overload]
        entries: dict[str, Any] = {}
        for axes, item in zip(grid, items, strict=False):
            draw(axes, item)
            entries |= {name: line for line, name in zip(*axes.get_legend_handles_labels(), strict=True)}
        for axes in grid[len(items) :]:
            axes.remove()
        if entries:
            place: Any = "outside upper center"
            canvas.legend(entries.values(), entries, loc=place, ncols=min(len(entries), 2 + columns))
        # Laid out here, so that saving draws once and not twice.
        canvas.get_layout_engine().execute(canvas)  # type: ignore[union-attr]
        canvas.set_layout_engine(None)
        png = io.BytesIO()
        canvas.savefig(png, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    return Figure(caption, png.getvalue(), main)
