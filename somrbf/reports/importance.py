"""The bars that show how much each input matters."""

from typing import Any

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.model.table_model import TableModel
from somrbf.reports.drawing import BLUE, label

_MOST_BARS = 15


def draw_effects(axes: Any, model: TableModel, effects: Floats, xlabel: str) -> None:
    """`effects` has a number for each input. The largest come first."""
    order = np.argsort(-effects, kind="stable")[:_MOST_BARS]
    axes.barh(range(len(order)), effects[order], color=BLUE)
    axes.set_yticks(range(len(order)), [label(model.encoding.inputs[at].name) for at in order])
    axes.set(xlabel=xlabel, ylim=(len(order) - 0.5, -0.5))


def panel_size(inputs: int) -> tuple[float, float]:
    return 4.0, 0.7 + 0.17 * min(inputs, _MOST_BARS)
