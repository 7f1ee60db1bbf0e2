"""Projection: training a map without targets, and placing rows on it."""

from dataclasses import dataclass

from somrbf.core.arrays import Floats
from somrbf.evaluation.sample import Split
from somrbf.projection.base import Projection
from somrbf.projection.projector import Projector, fit_projection
from somrbf.tasks.caching import stage


@dataclass(frozen=True)
class Projected:
    projector: Projector
    positions: Split


@stage("projection")
def project(rows: Split, projection: Projection, standardize: bool, float32: bool) -> Projected:
    """Fit the projection to the training rows, and place all rows."""
    projector = fit_projection(rows.train, projection, standardize, float32)
    train = projector.place(rows.train)
    return Projected(projector, Split(train, projector.place(rows.test) if len(rows.test) else train[:0]))


@stage("projection")
def fading_of(projector: Projector, rows: Split, noise: float) -> Floats:
    """The factor on each test row's prediction, by its distance from the manifold."""
    return projector.fading(rows.test, noise)
