"""The Bayesian self-organising map: a Gaussian mixture that is learned online."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.compiled.jit import compiled_loop
from somrbf.core.errors import InputError, check_number
from somrbf.core.kmeans import kmeans
from somrbf.core.threads import single_thread
from somrbf.core.training_set import merge_rows
from somrbf.core.validation import new_rows, validate_weights

MOST_COLUMNS = 256
_STEPS_PER_NODE = 2000
_STEPS_BETWEEN_FLOORS = 1000
# α = α₀ / (1 + α₀ t / (memory × nodes)): at any time a node remembers a fixed share of the rows so far.
_MEMORY = 4.0
# The least variance of a node, as a share of the variance that an even split would give it.
_COVARIANCE_FLOOR = 1e-4
# The least prior, as a share of an equal one.
_PRIOR_FLOOR = 0.2
# With a wider reach, a broad node can take all the rows of a narrow one.
_RADIUS_PER_SPACING = 1.5
_NEGLIGIBLE = 1e-6


class BayesianSOM(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A mixture of Gaussians whose nodes learn from one row at a time, with their neighbours.

    Each node has a fixed position, the k-means centre where it started, and a mean, covariance and prior that
    it learns.

    Parameters
    ----------
    n_nodes : int, default=20
        Never more than the distinct rows.
    epochs : int, optional
        Passes over the rows. By default enough for 2,000 rows per node.
    learning_rate : float, default=0.1
        The first α. It decays as 1 / t, without which a few nodes take every row.
    radius : float, optional
        Nodes whose position is nearer than this to the winner's learn with it. In the units of the rows; by
        default 1.5 times the usual distance between neighbouring nodes.
    radius_decay : float, default=1.0
        The factor on the radius after each epoch.
    random_state : int, RandomState or None
        Seeds the start and the order of the rows.

    Attributes
    ----------
    positions_, means_ : ndarray of shape (nodes, columns)
    covariances_ : ndarray of shape (nodes, columns, columns)
    priors_ : ndarray of shape (nodes,)

    References
    ----------
    H. Yin and N. M. Allinson's Bayesian SOM, as used by P. Andras, IEEE Trans. Neural Networks and Learning
    Systems 25(3), 2014.

    Examples
    --------
    >>> import numpy as np
    >>> from somrbf import BayesianSOM
    >>> X = np.random.default_rng(0).normal(size=(400, 1)) + np.repeat([[0], [10]], 200, axis=0)
    >>> np.sort(BayesianSOM(2, random_state=0).fit(X).means_.ravel()).round().astype(int)
    array([ 0, 10])
    """

    def __init__(
        self,
        n_nodes: int = 20,
        *,
        epochs: int | None = None,
        learning_rate: float = 0.1,
        radius: float | None = None,
        radius_decay: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.n_nodes = n_nodes
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.radius = radius
        self.radius_decay = radius_decay
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the mixture.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : ignored
        sample_weight : array-like of shape (rows,), optional
            How often each row is presented, relative to the others.

        Returns
        -------
        self
        """
        given = validate_data(self, X, dtype=np.float64)
        self._check_settings(given.shape[1])
        weights = validate_weights(sample_weight, len(given))
        distinct = merge_rows(given, np.zeros(len(given)), False, weights).training
        with single_thread():
            self._train(distinct.rows, distinct.weights, check_random_state(self.random_state))
        return self

    def _check_settings(self, columns: int) -> None:
        check_number("n_nodes", self.n_nodes, at_least=1, whole=True)
        check_number("learning_rate", self.learning_rate, above=0, at_most=0.5)
        check_number("radius_decay", self.radius_decay, above=0, at_most=1)
        if self.epochs is not None:
            check_number("epochs", self.epochs, at_least=1, whole=True)
        if self.radius is not None:
            check_number("radius", self.radius, above=0)
        if columns > MOST_COLUMNS:
            raise InputError(
                f"A Bayesian SOM keeps a full covariance per node, so it takes at most {MOST_COLUMNS} "
                f"columns, not {columns}. Project the rows first."
            )

    def _train(self, rows: Floats, weights: Floats, random: np.random.RandomState) -> None:
        from scipy.spatial.distance import cdist

        nodes, columns = min(self.n_nodes, len(rows)), rows.shape[1]
        positions, _ = kmeans(rows, weights, nodes, random)
        apart = cdist(positions, positions)
        to_nearest = np.sort(apart, axis=1)[:, min(1, nodes - 1)]
        spacing = float(to_nearest.mean() or np.ptp(rows, axis=0).max() or 1)
        variance = (spacing / 2) ** 2 / columns
        means, priors = positions.copy(), np.full(nodes, 1 / nodes)
        precisions = np.tile(np.eye(columns) / variance, (nodes, 1, 1))

        radius, step = self.radius or _RADIUS_PER_SPACING * spacing, 0
        length = len(rows) if self.epochs else min(len(rows), _STEPS_PER_NODE * nodes)
        for _ in range(self.epochs or math.ceil(_STEPS_PER_NODE * nodes / length)):
            order = _weighted_order(weights, length, random)
            for part in np.array_split(order, math.ceil(length / _STEPS_BETWEEN_FLOORS)):
                precisions, log_roots = _floored(precisions, _COVARIANCE_FLOOR * variance)
                times = step + np.arange(len(part))
                rates = 1 / (1 / self.learning_rate + times / (_MEMORY * nodes))
                scratch = np.empty((nodes, columns)), np.empty(nodes), np.empty(nodes)
                _learn(rows, part, rates, apart < radius, means, precisions, log_roots, priors, *scratch)
                step += len(part)
            radius *= self.radius_decay
        self.positions_, self.means_, self.priors_ = positions, means, priors / priors.sum()
        self.covariances_ = np.linalg.inv(_floored(precisions, _COVARIANCE_FLOOR * variance)[0])

    def _log_joint(self, X: ArrayLike) -> Floats:
        """log P_l N(z; m_l, C_l), as (rows, nodes)."""
        rows = new_rows(self, X)
        factors = np.linalg.cholesky(np.linalg.inv(self.covariances_))
        squares = [(((rows - m) @ f) ** 2).sum(axis=1) for m, f in zip(self.means_, factors, strict=True)]
        log_roots = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
        return (
            np.log(self.priors_)
            + log_roots
            - (np.transpose(squares) + rows.shape[1] * math.log(math.tau)) / 2
        )

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Find each node's responsibility for each row.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, nodes)
        """
        return softmax(self._log_joint(X), axis=1)

    def predict(self, X: ArrayLike) -> Integers:
        """Find each row's winner, the node with the most responsibility.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
            Indices into `means_`.
        """
        return self._log_joint(X).argmax(axis=1)

    def transform(self, X: ArrayLike) -> Floats:
        """Give each row its winner's position.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, columns)
        """
        winners = self.predict(X)
        return self.positions_[winners]

    def score_samples(self, X: ArrayLike) -> Floats:
        """Evaluate the mixture's log density.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
        """
        return logsumexp(self._log_joint(X), axis=1)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Score the rows, as `GaussianMixture.score` does.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : ignored

        Returns
        -------
        float
            The mean log likelihood.
        """
        return float(self.score_samples(X).mean())


def _weighted_order(weights: Floats, length: int, random: np.random.RandomState) -> Integers:
    """Rows in random order, each as often as its weight asks; with equal weights, a permutation."""
    marks = (np.arange(length) + random.uniform()) * (weights.sum() / length)
    return random.permutation(np.searchsorted(np.cumsum(weights)[:-1], marks))


def _floored(precisions: Floats, least_variance: float) -> tuple[Floats, Floats]:
    """The inverse covariances with no variance below the floor, and the logs of their determinants' roots."""
    values, vectors = np.linalg.eigh(precisions)
    values = np.clip(values, 1e-12 / least_variance, 1 / least_variance)
    return (vectors * values[:, None, :]) @ vectors.mT, np.log(values).sum(axis=1) / 2


@compiled_loop
def _learn(
    rows: Floats,
    order: Integers,
    rates: Floats,
    neighbours: Flags,
    means: Floats,
    precisions: Floats,
    log_roots: Floats,
    priors: Floats,
    pulls: Floats,
    squares: Floats,
    shares: Floats,
) -> None:
    """The online rules for m, C and P. C is kept as its inverse, which a rank-one change updates cheaply.

    Invariant: `log_roots` is half the log determinant of `precisions`.

    Parameters
    ----------
    rows : (rows, columns)
    order, rates : (steps,)
        The row and the learning rate α of each step.
    neighbours : (nodes, nodes)
        Whether the second node learns when the first wins.
    means : (nodes, columns)
    precisions : (nodes, columns, columns)
    log_roots, priors : (nodes,)
        These four are the mixture, which is updated in place.
    pulls : (nodes, columns)
    squares, shares : (nodes,)
        Scratch space: C⁻¹ (z − m), the squared Mahalanobis distance, and the responsibility.
    """
    nodes, columns = means.shape
    for step in range(len(order)):
        z, winner, top = rows[order[step]], 0, -np.inf
        for node in range(nodes):
            square = 0.0
            for i in range(columns):
                pull = 0.0
                for j in range(columns):
                    pull += precisions[node, i, j] * (z[j] - means[node, j])
                pulls[node, i] = pull
                square += pull * (z[i] - means[node, i])
            squares[node], shares[node] = square, log_roots[node] - square / 2
            top = max(top, shares[node])
        evidence = 0.0
        for node in range(nodes):
            shares[node] = priors[node] * math.exp(shares[node] - top) if shares[node] - top > -30 else 0.0
            evidence += shares[node]
            if shares[node] > shares[winner]:
                winner = node
        for node in range(nodes):
            share = shares[node] / evidence
            priors[node] = max(priors[node] + rates[step] * (share - priors[node]), _PRIOR_FLOOR / nodes)
            if share > _NEGLIGIBLE and neighbours[winner, node]:
                rate = rates[step] * share
                growth = 1 + rate / (1 - rate) * squares[node]
                for i in range(columns):
                    means[node, i] += rate * (z[i] - means[node, i])
                    for j in range(columns):
                        shrink = rate / (1 - rate) / growth * pulls[node, i] * pulls[node, j]
                        precisions[node, i, j] = (precisions[node, i, j] - shrink) / (1 - rate)
                log_roots[node] -= (columns * math.log1p(-rate) + math.log(growth)) / 2
