"""Held-out errors for any smoothing, in closed form, from one decomposition.

A fit leaves the residuals M y, with M = M₀ + U diag(λ / (s + λ)) Uᵀ in rows scaled by √weight. Refitting
without a set of rows g would leave the errors (M_gg)⁻¹ (M y)_g on them; for one row, (M y)_i / M_ii.
"""

from dataclasses import dataclass

import numpy as np

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.training_set import TrainingSet
from somrbf.network.interpolation import deflated_kernel
from somrbf.network.least_squares import ridge_modes, whitening
from somrbf.network.network import Layer
from somrbf.network.polynomial import orthonormalise

# Eigenvalues below this share of the largest are mostly rounding.
RESOLUTION = 1e-13
# The floor on M's diagonal, which is 1 − leverage, as a share of its largest entry.
_LEAST_DIAGONAL = 1e-12


@dataclass(frozen=True)
class Spectrum:
    training: TrainingSet
    modes: Floats  # U
    strengths: Floats  # s
    spanned: Floats | None  # Orthonormal columns B with M₀ = I − BBᵀ. None where M₀ = 0.
    scale: float  # The size of the matrix, which sets its rounding errors.

    def held_out_errors(self, smoothings: Floats) -> Floats:
        """y minus the prediction made without its row or group, as (smoothings, rows, targets)."""
        roots = np.sqrt(self.training.weights)[:, None]
        targets, modes = self.training.targets * roots, self.modes
        totals = self.strengths + smoothings[:, None]
        if self.spanned is None:
            # Any multiple of M gives the same errors. This one stays finite as λ goes to 0.
            totals = np.maximum(totals, RESOLUTION * self.scale)
            left = totals.min(axis=1, keepdims=True, initial=np.inf) / totals
            unreached = np.zeros_like(targets)
        else:
            left = smoothings[:, None] / totals
            unreached = targets - self.spanned @ (self.spanned.T @ targets)
        parts = left[:, None, :] * (targets.T @ modes)
        flat = parts.reshape(len(smoothings) * targets.shape[1], -1) @ modes.T
        residuals = flat.reshape(len(smoothings), targets.shape[1], -1).transpose(0, 2, 1)
        residuals += unreached
        if self.training.groups is not None:
            return self._without_groups(residuals, left, self.training.groups) / roots
        diagonal = left @ (modes**2).T
        if self.spanned is not None:
            diagonal += 1 - (self.spanned**2).sum(axis=1)
        floor = _LEAST_DIAGONAL * diagonal.max(initial=1e-200)
        residuals /= np.maximum(diagonal, floor)[:, :, None] * roots
        return residuals

    def _without_groups(self, residuals: Floats, left: Floats, groups: Integers) -> Floats:
        order = np.argsort(groups, kind="stable")
        _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
        for size in np.unique(sizes):
            members = order[starts[sizes == size, None] + np.arange(size)]
            modes, identity, base = self.modes[members], np.eye(size), np.zeros(())
            if self.spanned is not None:
                base = (1 + _LEAST_DIAGONAL) * identity - self.spanned[members] @ self.spanned[members].mT
            for errors, shares in zip(residuals, left, strict=True):
                blocks = base + (modes * shares) @ modes.mT
                # A block is singular where the other rows cannot fix the polynomial.
                floors = _LEAST_DIAGONAL * blocks.max(axis=(1, 2), keepdims=True, initial=1e-200)
                errors[members] = np.linalg.solve(blocks + floors * identity, errors[members])
        return residuals

    def resolves(self, smoothings: Floats) -> Flags:
        """Whether the system can be solved at each smoothing."""
        weakest = self.strengths.min(initial=np.inf) if self.spanned is None else np.inf
        return weakest + smoothings >= RESOLUTION * self.scale / 2


def interpolation_spectrum(layer: Layer, training: TrainingSet) -> Spectrum:
    """For a layer whose centres are the training rows."""
    roots = np.sqrt(training.weights)
    polynomials, _ = orthonormalise(layer.terms(training.rows) * roots[:, None])
    lower, along, size = deflated_kernel(layer, training.rows, roots, polynomials, sign=-1)
    strengths, modes = np.linalg.eigh(lower)  # scipy's would hold the GIL
    terms = polynomials.shape[1]
    scale = max(size, strengths[-1], float(np.linalg.norm(along)))
    return Spectrum(training, modes[:, terms:], strengths[terms:], None, scale)


def least_squares_spectrum(layer: Layer, training: TrainingSet) -> Spectrum:
    roots = np.sqrt(training.weights)[:, None]
    polynomials, _ = orthonormalise(layer.terms(training.rows) * roots)
    modes, singular, _ = ridge_modes(layer.outputs(training.rows) @ whitening(layer) * roots, polynomials)
    scale = singular[0] ** 2 if len(singular) else 1.0
    return Spectrum(training, modes, singular**2, np.hstack([polynomials, modes]), scale)


def descent_errors(layer: Layer, training: TrainingSet, steps: int) -> Floats:
    """Held-out errors after gradient descent, as (rows, targets).

    So many steps learn the modes down to about 1 / steps of the strongest, much as a penalty on ‖w‖² does.
    """
    roots = np.sqrt(training.weights)[:, None]
    terms, outputs = layer.terms(training.rows) * roots, layer.outputs(training.rows) * roots
    polynomials, _ = orthonormalise(terms)
    modes, singular, _ = ridge_modes(outputs, polynomials)
    strongest = float(np.linalg.norm(np.hstack([terms, outputs]), 2)) ** 2
    spectrum = Spectrum(training, modes, singular**2, np.hstack([polynomials, modes]), strongest)
    return spectrum.held_out_errors(np.array([strongest / steps]))[0]
