"""Targets far beyond the rest. Each may be a gross error, or the resonance that the study is about.

So no row is dropped. One that the others cannot explain is kept out of the smooth fit, where it would spoil
the rest, and gets a neuron of its own.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from somrbf.auto.effort import FEW_ROWS, POWERS
from somrbf.auto.held_out import held_out
from somrbf.auto.powers import Poles
from somrbf.auto.recipes import learn_recipe, learn_scales
from somrbf.auto.replicates import Correction, gaps_to
from somrbf.core.arrays import Flags, Floats, tree_of
from somrbf.core.scaling import Scaling
from somrbf.core.training_set import TrainingSet
from somrbf.network.basis import Basis
from somrbf.network.neurons import Neurons

# In distances from the median to the outer decile on the same side: 5.1 deviations of a normal target.
_FENCE = 4.0
_NEIGHBOURS = 10
# A value is borne out if two of its neighbours go this share as far from the median.
_SUPPORT = 1 / 3
_LEARNING_ROWS, _STEPS = 1500, 8
# In median absolute deviations of the held-out errors: about 7 deviations of a normal error.
_UNEXPLAINED = 10.0
# A lone peak's neuron adds to the squared error around it no more than this share of the usual one.
_HARM = 0.1
# Widths, in distances to the nearest ordinary row: of a peak that two rows agree on, of the widest lone
# peak, and of the region in which nobody can say which it is.
_AGREED_WIDTH, _LONE_WIDTH, _UNSURE_WIDTH = 0.4, 0.2, 0.35


def suspects(y: Floats) -> Flags:
    low, middle, high = np.quantile(y, [0.1, 0.5, 0.9], method="nearest")
    # A target that mostly takes one value has no scale to judge the others by.
    if high == low or len(y) <= _NEIGHBOURS:
        return np.zeros(len(y), bool)
    spans = np.where(y > middle, high - middle, middle - low).clip((high - low) / 2)
    return np.abs(y - middle) / _FENCE > spans


def find_far_rows(training: TrainingSet, input_poles: Floats) -> tuple[Flags, Flags]:
    """The far targets that no neighbours bear out, and those of them that no power of the target explains.

    The rows are scaled and in a random order, and the targets are not scaled.
    """
    y, far = training.targets, suspects(training.targets)
    # Nearness is judged by a distance that was learned with the suspects' targets clipped.
    clipped = replace(training, targets=y.clip(y[~far].min(), y[~far].max())).head(_LEARNING_ROWS)
    if not (plain := learn_scales(_standardised(clipped)[0], "columns", _STEPS)):
        return far, far
    places = plain.distance.coordinates.apply(training.rows) @ plain.distance.covariance.chart
    near = tree_of(places).query(places[far], _NEIGHBOURS + 1)[1]
    excess = y - np.median(y)
    # The row itself is among its nearest, so the third largest is its neighbours' second.
    far[far] = np.sort(excess[near] / excess[far, None], axis=1)[:, -3] < _SUPPORT
    if not far.any():
        return far, far

    scaled, pole = _standardised(training, ~far)
    # They are left out all at once, or two that agree would vouch for each other.
    sample = scaled.subset(~far).head(FEW_ROWS)
    if not np.ptp(sample.targets):
        return far, far
    distance = learn_recipe(sample, plain.distance, POWERS, Poles(input_poles, pole), _STEPS).distance
    known, asked = distance.place(sample), distance.place(scaled.subset(far))
    factor = distance.covariance.factor(known)
    weights = lapack.dpotrs(factor, known.targets, lower=True)[0]
    misses = asked.targets - distance.covariance.between(asked.rows, known.rows) @ weights
    errors = held_out(factor, weights, None)[0]
    usual, heights = np.median(errors), distance.bend(scaled).targets
    unusual = np.abs(misses - usual) > _UNEXPLAINED * np.median(np.abs(errors - usual))
    isolated = far.copy()
    isolated[far] = unusual & (np.abs(misses) > np.abs(heights[far] - np.median(heights)) / 2)
    return far, isolated


def _standardised(training: TrainingSet, on: Flags | slice = slice(None)) -> tuple[TrainingSet, Floats]:
    """Also gives the place of the targets' zero."""
    units = Scaling.of(training.targets[on, None], standardize=True)
    return replace(training, targets=units.apply(training.targets)), units.apply(np.zeros(1))


@dataclass(frozen=True)
class Peaks:
    """A neuron for each far row, which makes up what the blend misses there."""

    correction: Correction
    gaps: Floats  # From each to the nearest ordinary row.

    @classmethod
    def of(cls, rows: Floats, misses: Floats, ordinary: Floats, usual_error: float) -> "Peaks":
        gaps = gaps_to(rows, ordinary)
        apart = np.sqrt(Neurons.at(rows).distances(rows)) + np.diag(np.full(len(rows), np.inf))
        nearest = apart.argmin(axis=1)
        ratios = misses[nearest] / np.where(misses, misses, np.inf)
        agreed = (apart.min(axis=1) < gaps) & (ratios > _SUPPORT) & (ratios < 1 / _SUPPORT)
        shares = np.sqrt(_HARM) * usual_error / (np.abs(misses) + 1e-100)
        lone = (_LONE_WIDTH * shares.clip(max=1) ** (2 / min(rows.shape[1], 2))).clip(1e-6)
        widths = np.where(agreed, _AGREED_WIDTH * gaps, lone * np.minimum(gaps, apart.min(axis=1)))
        neurons = Neurons(Basis("gaussian"), rows, widths.clip(1e-12))
        return cls(Correction.of(neurons, np.linalg.lstsq(neurons.activations(rows), misses)[0]), gaps)

    def predict(self, rows: Floats) -> Floats:
        return self.correction.predict(rows)

    def gradient(self, rows: Floats) -> Floats:
        return self.correction.gradient(rows)

    def std(self, rows: Floats) -> Floats:
        return self.envelope.predict(rows)

    @cached_property
    def envelope(self) -> Correction:
        network = self.correction.network
        wide = replace(network.layer.neurons, widths=_UNSURE_WIDTH * self.gaps)
        return Correction.of(wide, np.abs(self.predict(wide.centres)))
