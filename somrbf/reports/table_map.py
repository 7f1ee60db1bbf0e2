"""The report of a table's map."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.model.encoding import Encoding
from somrbf.model.map_model import MapModel
from somrbf.projection.clusters import nearest_centre
from somrbf.projection.drawing import draw_borders, draw_cells, draw_labels, label_colours
from somrbf.projection.nearest import NearestPoints
from somrbf.projection.quality import MapQuality
from somrbf.projection.som import SOM
from somrbf.reports.document import Figure, Report, Section, Table, number
from somrbf.reports.drawing import MOST_PANELS, ORANGE, label, panels
from somrbf.reports.map_findings import clusters_section, column_names, findings, odd_rows_section
from somrbf.reports.maps import add_colour_bar, values_over_map
from somrbf.reports.reading import reading_section
from somrbf.tables.kinds import as_floats, column_kind
from somrbf.tables.labels import as_labels, label_counts
from somrbf.tables.names import counted
from somrbf.training.maps import MapTable

_MOST_DOTS, _MOST_COLOURINGS, _MOST_CODES, _MOST_LABELS = 20_000, 8, 12, 20
_ESTIMATORS = {
    "auto": "maximum likelihood, corrected for noise; the default",
    "mle": "maximum likelihood on nearest neighbours",
    "twonn": "the ratio of the two nearest distances",
    "correlation": "how the count of close pairs grows with distance",
    "box_counting": "how the count of occupied boxes grows as they shrink; low unless rows are many",
    "pca": "the flat subspace that holds the rows; high for a curved surface",
    "mds": "the dimensions that keep the distances; high for a curved surface",
}
_MEASURES = {
    "injectivity": "distinct positions per distinct row; 1 is best",
    "distance_preservation": "how proportional the distances to a row's neighbours stay; 1 is best",
    "trustworthiness": "whether neighbours on the map are neighbours in the data; 1 is best",
    "quantisation_error": "the mean distance from a row to its winner; 0 is best",
    "topographic_error": "the share of rows whose two nearest nodes are not adjacent; 0 is best",
}


def map_report(
    table: MapTable,
    model: MapModel,
    dimensions: dict[str, float],
    quality: MapQuality,
    placed: pa.Table,
    chosen: bool,
) -> Report:
    """`placed` has each row's position, cluster and score. `chosen` says that no count was given."""
    encoding, projector, description = model.encoding, model.projector, table.description
    rows, som, estimate = table.rows.train, projector.projection, dimensions["auto"]
    positions = np.column_stack([placed[f"position_{at + 1}"] for at in range(som.n_dimensions_)])
    what = (
        f"a SOM of {' × '.join(map(str, som.shape_))} nodes"
        if isinstance(som, SOM)
        else f"a projection by {type(som).__name__}"
    )
    space = counted(len(encoding.inputs), "input")
    if rows.shape[1] > len(encoding.inputs):
        space += f" ({rows.shape[1]:,} columns, with one for each category)"
    verdict = [
        f"The map is {_judged(quality.trustworthiness)}. It is {what}, and its trustworthiness is "
        f"{quality.trustworthiness:.2f}, where 1 is best.",
        f"The {len(rows):,} rows lie near a surface of about {estimate:.1f} dimensions, in {space}.",
    ]
    if round(estimate) > positions.shape[1]:
        verdict[-1] += " The map has fewer, so some rows that are alike lie far apart on it."
    if table.n_gaps:
        treatment = "left out of the distances" if isinstance(som, SOM) else "filled in with usual values"
        verdict.append(f"Missing values are {treatment}: there are {table.n_gaps:,}.")
    verdict += findings(placed, chosen)
    estimates = [[name, f"{value:.2f}", _ESTIMATORS[name]] for name, value in dimensions.items()]
    measures = [
        [name.replace("_", " "), number(value), _MEASURES[name]]
        for name, value in asdict(quality).items()
        if value is not None
    ]
    is_flat_som = isinstance(som, SOM) and len(som.shape_) <= 2
    view = _OnLattice(model, rows) if is_flat_som else _OnPlane(positions, placed["cluster"].to_numpy() - 1)
    several = len(model.centres) > 1
    sections = [
        Section("The map", [view.overview(), *_colourings(view, table.shown)]),
        *([clusters_section(encoding, rows, table.gaps, placed)] if several else []),
        odd_rows_section(placed),
        Section("A plane for each column", _planes(encoding, view, rows, positions)),
        Section(
            "Intrinsic dimension",
            [Table("Estimates.", ["method", "dimension", "what it measures"], estimates, main=True)],
        ),
        Section(
            "Map quality",
            [Table("On the rows that trained it.", ["measure", "value", "meaning"], measures, main=True)],
        ),
        reading_section(description),
    ]
    return Report(f"Map of {description.headline}", verdict, sections)


def _judged(trustworthiness: float) -> str:
    if trustworthiness >= 0.95:
        return "good: rows that lie close on it are alike"
    if trustworthiness >= 0.85:
        return "fair: most rows that lie close on it are alike, but not all"
    return "poor: unlike rows often lie close on it, so read little into its details"


def _deepest(positions: Floats, inside: Flags) -> Floats:
    """The place of the node that lies furthest inside a region, from its borders and the map's edges."""
    own = positions[inside]
    to_edge = np.minimum(own - positions.min(axis=0), positions.max(axis=0) - own).min(axis=1) + 1
    to_border = NearestPoints(positions[~inside])(own, 1)[0][:, 0]
    return np.append(own[np.minimum(to_edge, to_border).argmax()], 0)[:2]


def _name_axes(axes: Any, dimensions: int) -> None:
    """As the columns of positions.parquet, so that a row can be found on the map."""
    from matplotlib.ticker import MaxNLocator

    for at, axis in enumerate((axes.xaxis, axes.yaxis)[:dimensions]):
        axis.set_label_text(f"position {at + 1}")
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


class _OnLattice:
    """A flat SOM's cells, with the clusters' borders."""

    def __init__(self, model: MapModel, rows: Floats) -> None:
        self.som, scaling = model.projector.projection, model.projector.scaling
        self.lattice, self.winners = self.som.nodes_.lattice, self.som.winners(scaling.apply(rows))
        self.codes, self.planes = (
            nearest_centre(self.som.prototypes_, model.centres),
            scaling.undo(self.som.prototypes_),
        )

    def show(
        self, axes: Any, values: Any, title: str, colours: str = "viridis", kind: str = "number"
    ) -> None:
        cells = draw_cells(axes, self.lattice, values, cmap=colours)
        add_colour_bar(axes, cells, np.ma.compressed(values), title, kind)
        draw_borders(axes, self.lattice, self.codes, "white" if colours == "viridis" else "black")
        _name_axes(axes, len(self.lattice.shape))

    def overview(self) -> Figure:
        def draw(axes: Any, title: str) -> None:
            if title == "U-matrix":
                self.show(axes, self.som.u_matrix(), title, "bone_r")
                for code in np.unique(self.codes) if np.ptp(self.codes) else ():
                    middle = _deepest(self.lattice.positions, self.codes == code)
                    axes.text(
                        *middle, str(code + 1), color=ORANGE, weight="bold", size=14, ha="center", va="center"
                    )
            else:
                self.show(axes, np.bincount(self.winners, minlength=len(self.codes)), title, "Blues")

        caption = (
            "The U-matrix is dark where neighbouring nodes lie far apart. Hits are the rows that each node "
            "wins. Lines and numbers mark any clusters."
        )
        return panels(caption, ["U-matrix", "Hits"], draw, size=(4.6, 3.6), main=True)

    def labels(self, axes: Any, codes: Integers, names: list[str]) -> None:
        draw_labels(axes, self.lattice, self.winners, codes, names)
        draw_borders(axes, self.lattice, self.codes)
        _name_axes(axes, len(self.lattice.shape))

    def values(self, axes: Any, values: Floats, title: str) -> None:
        known = ~np.isnan(values)
        sums, counts = (
            np.bincount(self.winners[known], each, len(self.codes)) for each in (values[known], None)
        )
        self.show(axes, np.ma.masked_where(counts == 0, sums / counts.clip(1)), title)


class _OnPlane:
    """The rows' first two coordinates."""

    def __init__(self, positions: Floats, clusters: Integers) -> None:
        self.step, self.dimensions = 1 + len(positions) // _MOST_DOTS, positions.shape[1]
        self.plane, self.clusters = np.pad(positions[:: self.step], ((0, 0), (0, 1)))[:, :2], clusters

    def overview(self) -> Figure:
        names = [f"cluster {code + 1}" for code in range(self.clusters.max() + 1)]
        return panels(
            "The rows' positions.",
            [0],
            lambda axes, _: self.labels(axes, self.clusters, names),
            size=(4.6, 3.6),
            main=True,
        )

    def labels(self, axes: Any, codes: Integers, names: list[str]) -> None:
        for code, (name, colour) in enumerate(zip(names, label_colours(len(names)), strict=True)):
            axes.plot(*self.plane[codes[:: self.step] == code].T, ".", color=colour, alpha=0.6, label=name)
        _name_axes(axes, self.dimensions)

    def values(self, axes: Any, values: Floats, title: str) -> None:
        dots = axes.scatter(*self.plane.T, c=values[:: self.step], s=8)
        add_colour_bar(axes, dots, values[~np.isnan(values)], title)
        _name_axes(axes, self.dimensions)


def _colourings(view: _OnLattice | _OnPlane, shown: pa.Table) -> Iterator[Figure]:
    for name in shown.column_names[:_MOST_COLOURINGS]:
        caption = f"{name} over the map, which it did not shape."
        yield panels(
            caption, [name], lambda axes, each: _colour(axes, view, shown, each), size=(4.6, 3.6), main=True
        )


def _colour(axes: Any, view: _OnLattice | _OnPlane, shown: pa.Table, name: str) -> None:
    """Whole numbers with few values are taken as class codes."""
    column = shown[name]
    if column_kind(column.type) == "category":
        labels = as_labels(column)
        commonest = label_counts(labels)["label"][:_MOST_LABELS].combine_chunks().drop_null()
        codes = pc.index_in(labels, commonest).fill_null(-1).to_numpy()
        view.labels(axes, codes, [label(each, 20) for each in commonest.to_pylist()])
        return
    values = as_floats(column)
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) > _MOST_CODES or (distinct % 1).any():
        view.values(axes, values, name)
    else:
        codes = np.where(np.isnan(values), -1, np.searchsorted(distinct, values))
        view.labels(axes, codes, [f"{each:g}" for each in distinct])


def _planes(encoding: Encoding, view: _OnLattice | _OnPlane, rows: Floats, positions: Floats) -> list[Any]:
    names, kinds = column_names(encoding)
    shown = np.unique(np.linspace(0, len(names) - 1, min(len(names), 2 * MOST_PANELS)).round().astype(int))
    caption = "Each column over the map, in its own units."
    if len(shown) < len(names):
        caption += f" These are {len(shown)} evenly spaced columns of {len(names):,}."
    pages = np.array_split(shown, -(-len(shown) // MOST_PANELS))
    if isinstance(view, _OnPlane):
        return [
            values_over_map(
                positions,
                rows[:, page],
                [names[at] for at in page],
                caption,
                kinds=[kinds[at] for at in page],
            )
            for page in pages
        ]

    def draw(axes: Any, column: int) -> None:
        view.show(axes, view.planes[:, column], names[column], kind=kinds[column])

    return [panels(caption, list(page), draw, size=(2.25, 1.9)) for page in pages]
