"""The centre selection stage."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from somrbf.core.arrays import Floats, Integers
from somrbf.core.kmeans import kmeans
from somrbf.core.threads import single_thread
from somrbf.core.training_set import TrainingSet
from somrbf.network.blueprint import Centres
from somrbf.network.neurons import Neurons
from somrbf.network.support_vectors import support_vectors

WIDTH_PER_DIAMETER = 0.16
# For 20 nodes that share a square evenly, this gives about the width of the rule above.
WIDTH_PER_SPREAD = 3.0
_OUTERMOST_ROWS = 1000
_SUPPORT_VECTOR_ROWS = 2000
_CLUSTERING_ROWS, _ROWS_PER_CLUSTER = 20_000, 20


@dataclass(frozen=True)
class Placement:
    """How to place centres. It holds only what the method uses, so equal work has an equal cache key."""

    method: str
    count: int = 0
    seed: int = 0
    constant_term: bool = False


def place_centres(training: TrainingSet, placement: Placement) -> list[Centres]:
    """One set of centres for all targets or, where they depend on the target, a set for each."""
    if placement.method == "all":
        return given_centres(training, None)
    with single_thread():
        return METHODS[placement.method](training, placement, min(placement.count, len(training)))


def given_centres(training: TrainingSet, points: Floats | None) -> list[Centres]:
    return [Centres(points, np.array([usual_width(training.rows)]))]


def usual_width(rows: Floats) -> float:
    return WIDTH_PER_DIAMETER * diameter(rows) or 1.0


def diameter(rows: Floats) -> float:
    """The largest distance between two rows; in a large table, between two of the outermost."""
    order = np.argsort(((rows - rows.mean(axis=0)) ** 2).sum(axis=1), kind="stable")
    outermost = rows[order[-_OUTERMOST_ROWS:]]
    return float(np.sqrt(_squared_distances(outermost).max()))


def _squared_distances(points: Floats) -> Floats:
    return Neurons.at(points).distances(points)


def _filled_up(chosen: Integers, rows: int, count: int, seed: int) -> Integers:
    """The chosen rows, and seeded random others up to the count."""
    order = np.random.default_rng(seed).permutation(rows)
    return np.concatenate([chosen, order[~np.isin(order, chosen)]])[:count]


def _random(training: TrainingSet, placement: Placement, count: int) -> list[Centres]:
    chosen = _filled_up(np.empty(0, np.intp), len(training), count, placement.seed)
    return given_centres(training, training.rows[chosen])


def _svm(training: TrainingSet, placement: Placement, count: int) -> list[Centres]:
    width = usual_width(training.rows)
    training = training.thinned(max(_SUPPORT_VECTOR_ROWS, count))
    return [
        Centres(training.rows[_filled_up(chosen, len(training), count, placement.seed)], np.array([width]))
        for chosen in support_vectors(training, width, count, placement.constant_term)
    ]


def _kmeans(training: TrainingSet, placement: Placement, count: int) -> list[Centres]:
    """Each neuron is as wide as its cluster's diameter, and reaches at least to the next centre."""
    training = training.thinned(max(_CLUSTERING_ROWS, _ROWS_PER_CLUSTER * count))
    points, labels = kmeans(training.rows, training.weights, count, placement.seed)
    clusters = (training.rows[labels == label] for label in range(count))
    spans = [diameter(rows) if len(rows) else 0.0 for rows in clusters]
    gaps = np.sqrt(np.sort(_squared_distances(points), axis=1)[:, min(1, count - 1)])
    widths = np.maximum(spans, gaps)
    return [Centres(points, np.where(widths > 0, widths, 1.0))]


def _bsom(training: TrainingSet, placement: Placement, count: int) -> list[Centres]:
    from somrbf.projection.bayesian_som import BayesianSOM

    mixture = BayesianSOM(count, random_state=placement.seed).fit(
        training.rows, sample_weight=training.weights
    )
    spreads = np.sqrt(np.trace(mixture.covariances_, axis1=1, axis2=2) / training.rows.shape[1])
    return [Centres(mixture.means_, WIDTH_PER_SPREAD * spreads)]


METHODS: dict[str, Callable[[TrainingSet, Placement, int], list[Centres]]] = {
    "random": _random,
    "kmeans": _kmeans,
    "svm": _svm,
    "bsom": _bsom,
}
