"""The report of a table's map."""

from dataclasses import asdict
from typing import Any

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.evaluation.sample import Sample
from somrbf.model.encoding import Encoding
from somrbf.projection.projector import Projector
from somrbf.projection.quality import MapQuality
from somrbf.projection.som import SOM
from somrbf.reports.document import Figure, Report, Section, Table, number
from somrbf.reports.drawing import BLUE, MOST_PANELS, panels
from somrbf.reports.maps import show_image, values_over_map
from somrbf.reports.reading import reading_section
from somrbf.tables.description import Description
from somrbf.tables.names import counted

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
    description: Description,
    encoding: Encoding,
    dimensions: dict[str, float],
    quality: MapQuality,
    sample: Sample,
    projector: Projector,
    positions: Floats,
) -> Report:
    rows, som, estimate = sample.inputs.train, projector.projection, dimensions["auto"]
    what = (
        f"SOM of {' × '.join(map(str, som.shape_))} nodes"
        if isinstance(som, SOM)
        else f"{type(som).__name__} projection"
    )
    space = counted(len(encoding.inputs), "input")
    if rows.shape[1] > len(encoding.inputs):
        space += f" ({rows.shape[1]:,} columns, with one for each category)"
    verdict = [
        f"The {len(rows):,} rows lie near a surface of about {estimate:.1f} dimensions, in {space}.",
        f"The {what} has a trustworthiness of {quality.trustworthiness:.2f} and an injectivity of "
        f"{quality.injectivity:.2f}.",
    ]
    if round(estimate) > positions.shape[1]:
        verdict.append(
            "It has fewer dimensions than the rows, so it folds them; --dimensions auto follows the estimate."
        )
    estimates = [[name, f"{value:.2f}", _ESTIMATORS[name]] for name, value in dimensions.items()]
    measures = [
        [name.replace("_", " "), number(value), _MEASURES[name]]
        for name, value in asdict(quality).items()
        if value is not None
    ]
    pictures: list[Any] = [
        _lattice(som, projector.scaling.apply(rows)) if isinstance(som, SOM) else _scatter(positions)
    ]
    if sample.labels.names:
        caption = "The target over the map. Where no row lies, the nearest one's value is shown."
        pictures.append(
            values_over_map(positions, sample.labels.train, sample.labels.names, caption, main=True)
        )
    sections = [
        Section("The map", pictures),
        Section("A plane for each column", _planes(encoding, rows, projector, positions)),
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


def _flat(values: np.ndarray, reduce: Any) -> Floats:
    """A lattice as an image, with its first axis across; any axes past the second are reduced."""
    return np.atleast_2d(reduce(values, axis=tuple(range(2, values.ndim))).T)


def _lattice(som: SOM, rows: Floats) -> Figure:
    images = [
        ("U-matrix", _flat(som.u_matrix(), np.mean), "bone_r"),
        ("Hit counts", _flat(som.hit_counts(rows), np.sum), "Blues"),
    ]
    caption = (
        "The U-matrix is dark where neighbouring nodes lie far apart, between clusters. Hits are the rows "
        "that each node wins."
    )
    return panels(
        caption,
        images,
        lambda axes, each: show_image(axes, each[1], each[0], colours=each[2]),
        size=(4.6, 4.0),
        main=True,
    )


def _scatter(positions: Floats) -> Figure:
    plane = np.pad(positions[:: 1 + len(positions) // 20_000], ((0, 0), (0, 1)))[:, :2]
    return panels(
        "The rows' positions.",
        [plane],
        lambda axes, xy: axes.plot(*xy.T, ".", color=BLUE, alpha=0.4),
        size=(4.6, 3.0),
        main=True,
    )


def _planes(encoding: Encoding, rows: Floats, projector: Projector, positions: Floats) -> list[Any]:
    names = [
        f"{each.name} = {each.labels[at]}" if each.labels else each.name
        for each in encoding.inputs
        for at in range(len(each.fill))
    ]
    kinds = [each.kind for each in encoding.inputs for _ in each.fill]
    shown = np.unique(np.linspace(0, len(names) - 1, min(len(names), 2 * MOST_PANELS)).round().astype(int))
    caption = "Each column over the map, in its own units."
    if len(shown) < len(names):
        caption += f" These are {len(shown)} evenly spaced columns of {len(names):,}."
    pages = np.array_split(shown, -(-len(shown) // MOST_PANELS))
    if not isinstance(som := projector.projection, SOM):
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
    prototypes = projector.scaling.undo(som.prototypes_).reshape(*som.shape_, -1)

    def draw(axes: Any, column: int) -> None:
        show_image(axes, _flat(prototypes[..., column], np.mean), names[column], kind=kinds[column])

    return [panels(caption, list(page), draw, size=(2.25, 1.9)) for page in pages]
