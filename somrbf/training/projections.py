"""Training a map without targets, and placing rows on it."""

from dataclasses import dataclass
from typing import Any

from somrbf.core.plans import Call
from somrbf.evaluation.sample import Split
from somrbf.projection.base import Projection
from somrbf.projection.embeddings import make_projection
from somrbf.projection.projector import Projector, fit_projection
from somrbf.settings import MapSettings

_SOM_SETTINGS = [
    "epochs",
    "learning_rate",
    "radius",
    "radius_decay",
    "neighbourhood",
    "algorithm",
    "init",
    "interpolate",
    "max_rows",
]


@dataclass(frozen=True)
class Projected:
    projector: Projector
    positions: Split


def projection_of(settings: MapSettings, seed: int) -> Projection:
    dimensions = None if settings.dimensions == "auto" else settings.dimensions
    projection = make_projection(settings.projection, dimensions, seed)
    if settings.projection != "som":
        return projection
    chosen = {name: getattr(settings, name) for name in _SOM_SETTINGS} | {"n_nodes": settings.nodes}
    return projection.set_params(**{name: value for name, value in chosen.items() if value is not None})


def projection_call(rows: Any, settings: MapSettings, seed: int) -> Call:
    """The call that gives a `Projected`."""
    arguments = rows, projection_of(settings, seed), settings.standardizes, settings.float32
    return Call("projection", f"project by {settings.projection}", project, arguments)


def project(rows: Split, projection: Projection, standardize: bool, float32: bool) -> Projected:
    """Fit the projection to the training rows, and place all rows."""
    projector = fit_projection(rows.train, projection, standardize, float32)
    train = projector.place(rows.train)
    return Projected(projector, Split(train, projector.place(rows.test) if len(rows.test) else train[:0]))
