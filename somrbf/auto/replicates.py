"""What repeated measurements prove about their own inputs.

Members are weighed by how well they predict an input that was left out. A design of a few settings or
categories, each measured many times, can defeat them all, and yet its means are known well.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import chdtrc, fdtrc, gammaln

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.distinct_rows import varies
from somrbf.core.training_set import TrainingSet
from somrbf.network.basis import Basis
from somrbf.network.network import Layer, Network
from somrbf.network.neurons import Neurons

_LEVEL = 0.01
# Fewer rows that agree exactly may be copies of one measurement.
_LEAST_AGREEING = 5
_MOST_INPUTS = 2500
_STRENGTHS = np.logspace(0, 6, 19)
# A neuron this narrow is silent at the next input, so no system needs solving.
_WIDTH_PER_GAP = 0.2


@dataclass(frozen=True)
class Correction:
    """A narrow neuron on each of some rows."""

    network: Network

    @classmethod
    def of(cls, neurons: Neurons, weights: Floats) -> Self:
        return cls(_network(neurons, weights[:, None]))

    def predict(self, rows: Floats) -> Floats:
        return self.network.predict(rows)[:, 0]

    def gradient(self, rows: Floats) -> Floats:
        return self.network.gradient(rows)[:, :, 0]


def _network(neurons: Neurons, weights: Floats) -> Network:
    layer = Layer(neurons, averaged=False, degree=-1, origin=np.zeros(neurons.centres.shape[1]))
    return Network(layer, weights, np.zeros((0, weights.shape[1])), 0.0)


def _narrow_neurons(some: Floats, rows: Floats) -> Neurons:
    return Neurons(Basis("gaussian"), some, _WIDTH_PER_GAP * gaps_to(some, rows, rank=2))


def _most_repeated(counts: Floats, replicated: Flags) -> Integers:
    return np.argsort(-counts * replicated, kind="stable")[: min(replicated.sum(), _MOST_INPUTS)]


def correct_replicates(
    training: TrainingSet,
    y: Floats,
    places: Integers,
    groups: Integers | None,
    predict: Callable[[Floats], Floats],
) -> Correction | None:
    """Make up what the blend misses of the replicates' means, if their own scatter cannot explain it.

    The table's row i has the target y[i], and is row places[i] of `training`.
    """
    training = replace(training, weights=np.bincount(places).astype(float))
    replicated = varies(y, places) | (training.weights >= _LEAST_AGREEING)
    if groups is not None:
        # Within one group, a miss may be that group's offset.
        replicated &= varies(groups, places)
    own = _most_repeated(training.weights, replicated)
    if not len(own) or len(training) < 2:
        return None
    inputs = training.subset(own)
    freedom = float(np.sum(inputs.weights - 1))
    noise = np.bincount(places, (y - training.targets[places]) ** 2)[own].sum() / freedom + 1e-20
    misses = inputs.targets - predict(inputs.rows)
    # The F test for lack of fit, then the share of each miss that is no noise.
    ratio = np.mean(inputs.weights * misses**2) / noise
    if fdtrc(len(own), freedom, ratio) > _LEVEL or ratio <= 1:
        return None
    bias = (ratio - 1) / inputs.weights.mean()
    weights = misses * bias / (bias + 1 / inputs.weights)
    return Correction.of(_narrow_neurons(inputs.rows, training.rows), weights)


def replicated_classes(rows: Floats, counts: Floats, predict: Callable[[Floats], Floats]) -> Network | None:
    """The classes seen at replicates, as far as they outweigh the model. `counts` are (rows, classes).

    The model's probabilities are the mean of a Dirichlet prior, with the strength that is likeliest.
    """
    totals = counts.sum(axis=1)
    replicated = (np.count_nonzero(counts, axis=1) > 1) | (totals >= _LEAST_AGREEING)
    own = _most_repeated(totals, replicated)
    if not len(own) or len(rows) < 2:
        return None
    counts, totals, priors = (
        counts[own],
        totals[own],
        _STRENGTHS[:, None, None] * predict(rows[own]).clip(1e-12),
    )
    evidence = (gammaln(priors + counts) - gammaln(priors)).sum(axis=(1, 2))
    evidence -= (gammaln(_STRENGTHS[:, None] + totals) - gammaln(_STRENGTHS[:, None])).sum(axis=1)
    if chdtrc(1, 2 * (evidence.max() - evidence[-1])) > _LEVEL:
        return None
    return _network(
        _narrow_neurons(rows[own], rows), counts / (totals + _STRENGTHS[evidence.argmax()])[:, None]
    )


def gaps_to(some: Floats, rows: Floats, rank: int = 1) -> Floats:
    """The distance from each of some points to the nearest of the rows, or the second nearest."""
    from somrbf.projection.nearest import NearestPoints

    return np.maximum(NearestPoints(rows)(some, rank)[0][:, -1], 1e-9)
