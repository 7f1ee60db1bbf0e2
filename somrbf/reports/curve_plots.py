"""Many targets as the points of a curve."""

import re
from itertools import cycle, takewhile
from operator import eq
from typing import Any

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.reports.document import Figure
from somrbf.reports.drawing import COLOURS, GREY, label, panels, with_unit
from somrbf.reports.errors import Contest


def span_of(names: list[str]) -> str:
    return f"{len(names):,} targets from {names[0]} to {names[-1]}"


def curve_axes(names: list[str], units: list[str]) -> tuple[Floats, dict[str, str]]:
    """Where each target lies along the curve, and the labels of the two axes."""
    stem, places = _stem_and_places(names)
    across = "target, counted from 1" if places is None else "number in the target's name"
    up = with_unit(label(stem), units[0] if len(set(units)) == 1 else "")
    return np.arange(1.0, len(names) + 1) if places is None else places, {"xlabel": across, "ylabel": up}


def _stem_and_places(names: list[str]) -> tuple[str, Floats | None]:
    """What the names start with, and the numbers that follow if they rise."""
    stem = "".join(
        first for first, _ in takewhile(lambda pair: eq(*pair), zip(min(names), max(names), strict=False))
    )
    stem = stem.rstrip("0123456789.")
    found = [re.fullmatch(r"(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)\D*", name[len(stem) :]) for name in names]
    numbers = np.array([float(each[1]) for each in found if each])
    rising = len(numbers) == len(names) and (np.diff(numbers) > 0).all()
    return stem.rstrip(" _-=@([") or "the targets", numbers if rising else None


def error_along(contests: list[Contest], models: list[str], units: list[str]) -> Figure:
    places, names = curve_axes([contest.target for contest in contests], units)

    def draw(axes: Any, _: int) -> None:
        colours = cycle(COLOURS)
        for each in models:
            errors = np.sqrt([contest.error(each) if contest.varies else np.nan for contest in contests])
            axes.plot(places, errors, color=GREY if each == "mean" else next(colours), label=label(each))
        axes.set(xlabel=names["xlabel"], ylabel=f"RMSE of {names['ylabel']}", yscale="log")

    return panels("The held-out error at each point.", [0], draw, size=(4.0, 2.8), main=True)
