"""Drawing a flat map's cells on a matplotlib axis, in their true proportions."""

from typing import Any

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.core.errors import InputError
from somrbf.projection.lattice import Lattice


def _places(lattice: Lattice) -> Floats:
    if len(lattice.shape) > 2:
        raise InputError(f"A map of {len(lattice.shape)} dimensions cannot be drawn. Fit one of 2.")
    return np.pad(lattice.positions, ((0, 0), (0, 1)))[:, :2]


def _reach(lattice: Lattice) -> float:
    """From a cell's middle to its corners."""
    return 3**-0.5 if lattice.is_hexagonal else 2**-0.5


def draw_cells(axes: Any, lattice: Lattice, values: Any, **look: Any) -> Any:
    """Colour each node's cell by its value. Masked ones stay blank. The result suits a colour bar."""
    from matplotlib.collections import PolyCollection

    count = 6 if lattice.is_hexagonal else 4
    angles = 2 * np.pi * (np.arange(count) + 0.5) / count
    corners = _places(lattice)[:, None] + _reach(lattice) * np.column_stack([np.cos(angles), np.sin(angles)])
    cells = PolyCollection(corners, array=np.ma.ravel(values), edgecolors="face", linewidths=0.3, **look)
    axes.add_collection(cells)
    (left, bottom), (right, top) = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    axes.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[])
    axes.set_aspect("equal" if len(lattice.shape) == 2 else "auto")
    axes.spines[:].set_visible(False)
    return cells


def draw_borders(axes: Any, lattice: Lattice, codes: Integers, colour: str = "black") -> None:
    """A line along each side between two cells of different codes."""
    from matplotlib.collections import LineCollection

    one, other = _places(lattice)[lattice.edges[np.ptp(codes[lattice.edges], axis=1) > 0].T]
    # The sides that join a torus's edges are not drawn.
    near = np.linalg.norm(other - one, axis=1) < 1.2
    middles, across = (one + other)[near] / 2, (other - one)[near][:, ::-1] * [1, -1]
    half = across * np.sqrt(_reach(lattice) ** 2 - 0.25)
    axes.add_collection(
        LineCollection([*np.stack([middles - half, middles + half], axis=1)], colors=colour, linewidths=1.3)
    )


def label_colours(count: int) -> Floats:
    from matplotlib import colormaps

    if count > 20:
        return colormaps["turbo"](np.linspace(0, 1, count))
    return colormaps["tab10" if count <= 10 else "tab20"](np.arange(count))


def draw_labels(axes: Any, lattice: Lattice, winners: Integers, codes: Integers, names: list[str]) -> Any:
    """Each cell in the colour of its commonest label, with an entry for a legend. Negative codes are gaps."""
    from matplotlib.colors import ListedColormap

    counts = np.zeros((len(lattice.positions), len(names)))
    np.add.at(counts, (winners[codes >= 0], codes[codes >= 0]), 1)
    colours = label_colours(len(names))
    commonest = np.ma.masked_where(~counts.any(axis=1), counts.argmax(axis=1))
    cells = draw_cells(axes, lattice, commonest, cmap=ListedColormap(colours), clim=(-0.5, len(names) - 0.5))
    for name, colour in zip(names, colours, strict=True):
        axes.plot([], [], "s", color=colour, label=name)
    return cells
