"""Surfaces to sample. Each takes points ψ in [−10, 10]^d to rows."""

from collections.abc import Callable

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError
from somrbf.synthetic.functions import roll_angle, roll_height

EXTENT = 10.0
_BEND_HEIGHT, _BEND_LENGTH = 5.0, 6.0


def double_swiss_roll(latent: Floats) -> Floats:
    """The paper's surface in six columns. It lies on a sphere, and passes through itself."""
    a, b = latent.T
    norm = np.hypot(a, b)
    shrink = np.divide(np.tanh(norm**2 / 2), norm, out=np.zeros_like(norm), where=norm > 0)
    rows = np.column_stack([a * np.cos(a), b, a * np.sin(a), b * np.cos(b), a, b * np.sin(b)])
    return rows * (10 / np.sqrt(5) * shrink)[:, None]


def _roll(angle: Floats, b: Floats) -> Floats:
    return np.column_stack([angle * np.cos(angle), roll_height(b), angle * np.sin(angle)])


def swiss_roll(latent: Floats) -> Floats:
    """The classic roll of one and a half turns."""
    return _roll(np.pi * (3 + 0.15 * latent[:, 0]), latent[:, 1])


def long_roll(latent: Floats) -> Floats:
    return _roll(roll_angle(latent[:, 0]), latent[:, 1])


def s_curve(latent: Floats) -> Floats:
    angle = 0.15 * np.pi * latent[:, 0]
    return 5 * np.column_stack([np.sin(angle), latent[:, 1] / EXTENT, np.sign(angle) * (np.cos(angle) - 1)])


def sphere(latent: Floats) -> Floats:
    """Longitude and height, which cover it evenly. A function of ψ may jump where its edges meet."""
    longitude, height = np.pi * latent[:, 0] / EXTENT, latent[:, 1]
    radius = np.sqrt(EXTENT**2 - height**2)
    return np.column_stack([radius * np.cos(longitude), radius * np.sin(longitude), height])


def torus(latent: Floats) -> Floats:
    around, across = np.pi * latent.T / EXTENT
    radius = 7 + 3 * np.cos(across)
    return np.column_stack([radius * np.cos(around), radius * np.sin(around), 3 * np.sin(across)])


def curved(latent: Floats, columns: int) -> Floats:
    """ψ itself, and a smooth wave of it in each further column, so that it never meets itself."""
    dimension = latent.shape[1]
    shapes = np.random.default_rng([dimension, columns])
    directions = shapes.normal(size=(dimension, columns - dimension))
    directions /= np.linalg.norm(directions, axis=0) * _BEND_LENGTH / 2
    phases = shapes.uniform(0, 2 * np.pi, columns - dimension)
    height = _BEND_HEIGHT * np.sqrt(dimension / max(dimension, columns - dimension))
    return np.hstack([latent, height * np.sin(latent @ directions + phases)])


SURFACES: dict[str, Callable[[Floats], Floats]] = {
    surface.__name__: surface
    for surface in (double_swiss_roll, swiss_roll, long_roll, s_curve, sphere, torus)
}
MANIFOLDS = (*SURFACES, "curved")


def embed(manifold: str, latent: Floats, columns: int | None) -> Floats:
    """Rows on a manifold. With `columns`, it is turned into that many, the same way for every sample."""
    dimension = latent.shape[1]
    if manifold == "curved":
        columns = columns or 3 * dimension
        rows = curved(latent, max(columns, dimension))
    elif dimension == 2:
        rows = SURFACES[manifold](latent)
    else:
        raise InputError(f"The {manifold} manifold has 2 dimensions, not {dimension}. Use the curved one.")
    if columns is None:
        return rows
    if columns < rows.shape[1]:
        raise InputError(f"The {manifold} manifold needs at least {rows.shape[1]} columns, not {columns}.")
    rotation, _ = np.linalg.qr(np.random.default_rng(columns).normal(size=(columns, rows.shape[1])))
    return rows @ rotation.T
