"""The plots of a SOM of one or two dimensions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from somrbf.core.errors import InputError
from somrbf.projection.drawing import draw_cells, draw_labels


def _axes(ax: Any) -> Any:
    from matplotlib import pyplot

    return pyplot.gca() if ax is None else ax


def _draw(som: Any, ax: Any, values: Any, title: str, colours: str) -> Any:
    ax = _axes(ax)
    ax.figure.colorbar(draw_cells(ax, som.nodes_.lattice, values, cmap=colours), ax=ax, shrink=0.8)
    ax.set_title(title, parse_math=False)
    return ax


class PlotsMixin:
    def plot_u_matrix(self: Any, ax: Any = None) -> Any:
        """Draw the U-matrix, which is dark between clusters.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default the current one.

        Returns
        -------
        matplotlib Axes
        """
        return _draw(self, ax, self.u_matrix(), "U-matrix", "bone_r")

    def plot_hits(self: Any, X: ArrayLike, ax: Any = None) -> Any:
        """Draw how many rows each node wins.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        return _draw(self, ax, self.hit_counts(X), "Hits", "Blues")

    def plot_plane(self: Any, column: int | str, ax: Any = None) -> Any:
        """Draw one column of the prototypes.

        Parameters
        ----------
        column : int or str
            Its place, or its name if the map was fitted to a data frame.
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        check_is_fitted(self)
        names = [*getattr(self, "feature_names_in_", (f"column {at}" for at in range(self.n_features_in_)))]
        if column not in (*names, *range(len(names))):
            raise InputError(
                f"column is {column!r}, but must be a name, or a place from 0 to {len(names) - 1}."
            )
        at = names.index(column) if isinstance(column, str) else column
        return _draw(self, ax, self.prototypes_[:, at], names[at], "viridis")

    def plot_labels(self: Any, X: ArrayLike, labels: ArrayLike, ax: Any = None) -> Any:
        """Colour each node by the commonest label of the rows that it wins.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        labels : array-like of shape (rows,)
            Text or class codes.
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        check_consistent_length(X, labels)
        winners, ax = self.winners(X), _axes(ax)
        names, codes = np.unique(np.ravel(labels), return_inverse=True)
        draw_labels(ax, self.nodes_.lattice, winners, codes, [*map(str, names)])
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        return ax
