"""PCA, MDS, Isomap and LLE, as replacements for the SOM and as starts for it.

scikit-learn's versions of the last three keep rows × rows matrices, and its MDS cannot place new rows.
"""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.utils import check_random_state
from sklearn.utils.extmath import randomized_svd, svd_flip

from somrbf.core.arrays import Floats
from somrbf.core.errors import check_choice, check_number
from somrbf.core.threads import row_chunks, single_thread
from somrbf.projection.base import Projection
from somrbf.projection.dimension import choose_dimensions
from somrbf.projection.rows import distinct, subsample, validate_rows
from somrbf.projection.surface import Plane, Surface

PROJECTIONS = ("som", "pca", "mds", "isomap", "lle")
_MAX_EXACT_COLUMNS = 300
_LANDMARKS = 200
_STRESS_STEPS = 50
_LLE_RIDGE, _LLE_SHIFT = 1e-3, 1e-10


def make_projection(name: str, n_dimensions: int | None = None, random_state: Any = None) -> Projection:
    """Make a projection that gives continuous positions.

    Parameters
    ----------
    name : {"som", "pca", "mds", "isomap", "lle"}
    n_dimensions : int or None
        None takes the rows' intrinsic dimension, from 1 to 5.
    random_state : int, RandomState or None

    Returns
    -------
    Projection
        An unfitted transformer.

    Examples
    --------
    >>> make_projection("pca", 2)
    PCA(n_dimensions=2)
    """
    from somrbf.projection.som import SOM  # the SOM starts from the embeddings below

    check_choice("projection", name, PROJECTIONS)
    if name == "som":
        return SOM(n_dimensions=n_dimensions, init="isomap", interpolate=True, random_state=random_state)
    return EMBEDDINGS[name](n_dimensions, random_state=random_state)


def principal_plane(rows: Floats, count: int, random: np.random.RandomState) -> Plane:
    """The mean and the first `count` axes. Those along which nothing varies are zero."""
    chunks = row_chunks(len(rows), 4 * rows.shape[1])
    mean = rows.mean(axis=0)
    with single_thread():
        if rows.shape[1] > _MAX_EXACT_COLUMNS:
            _, lengths, axes = randomized_svd(rows - mean, count, random_state=random)
            variances = lengths**2
        else:
            products = sum((centred := rows[chunk] - mean).T @ centred for chunk in chunks)
            _, variances, axes = np.linalg.svd(products, hermitian=True)
    axes = axes[variances > 1e-14 * variances[0]][:count]
    _, axes = svd_flip(None, axes, u_based_decision=False)
    return Plane(mean, np.pad(axes, ((0, count - len(axes)), (0, 0))))


def _principal_coordinates(points: Floats, count: int, random: np.random.RandomState) -> Floats:
    return principal_plane(points, count, random).place(points)


class PCA(Projection):
    """The flat subspace that holds the most variance.

    Parameters
    ----------
    n_dimensions : int or None
        None takes the rows' intrinsic dimension, from 1 to 5.
    random_state : int, RandomState or None
        Seeds the solver for wide tables.

    Attributes
    ----------
    n_dimensions_ : int
    surface_ : Plane
        The rows' `mean`, and the principal `axes`.

    References
    ----------
    K. Pearson, "On Lines and Planes of Closest Fit to Systems of Points in Space", 1901.

    Examples
    --------
    >>> PCA(1).fit_transform([[0, 0], [3, 4], [6, 8]]).round(6).ravel().tolist()
    [-5.0, 0.0, 5.0]
    """

    def __init__(self, n_dimensions: int | None = None, *, random_state: Any = None) -> None:
        self.n_dimensions = n_dimensions
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the principal axes.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : ignored

        Returns
        -------
        self
        """
        rows = validate_rows(X, self)
        self.n_dimensions_ = choose_dimensions(rows, self.n_dimensions)
        self.surface_ = principal_plane(rows, self.n_dimensions_, check_random_state(self.random_state))
        return self


class _Embedding(Projection, ABC):
    """Embeds a sample of the distinct rows, and places every row among its nearest in that sample."""

    def __init__(
        self,
        n_dimensions: int | None = None,
        *,
        n_neighbours: int | None = None,
        max_rows: int = 5000,
        random_state: Any = None,
    ) -> None:
        self.n_dimensions = n_dimensions
        self.n_neighbours = n_neighbours
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Embed a sample of the distinct rows.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : ignored

        Returns
        -------
        self
        """
        rows = validate_rows(X, self)
        check_number("max_rows", self.max_rows, at_least=2, whole=True)
        if self.n_neighbours is not None:
            check_number("n_neighbours", self.n_neighbours, at_least=2, at_most=100, whole=True)
        random = check_random_state(self.random_state)
        self.n_dimensions_ = choose_dimensions(rows, self.n_dimensions)
        self.n_neighbours_ = int(self.n_neighbours or 6 + 2 * self.n_dimensions_)
        sample = subsample(distinct(rows), self.max_rows, random)
        # So few rows lie in a flat space of this dimension, where no method has anything to unfold.
        flat = len(sample) <= self.n_dimensions_ + 2
        with single_thread():
            embedded = sample if flat else self._embed(sample, random)
            positions = _principal_coordinates(embedded, self.n_dimensions_, random)
        self.surface_ = Surface(sample, positions, self.n_neighbours_)
        return self

    @abstractmethod
    def _embed(self, rows: Floats, random: np.random.RandomState) -> Floats: ...


class Isomap(_Embedding):
    """Positions whose distances match the distances along the manifold.

    This is landmark Isomap, after which the distances between neighbours are restored.

    Parameters
    ----------
    n_dimensions : int or None
        None takes the rows' intrinsic dimension, from 1 to 5.
    n_neighbours : int or None
        How many rows are a row's neighbours. None is 6 + 2 × the dimension.
    max_rows : int
        The size of the sample that is embedded and kept.
    random_state : int, RandomState or None

    Attributes
    ----------
    n_dimensions_, n_neighbours_ : int
    surface_ : Surface
        The sample as `points`, and its embedding as `positions`.

    References
    ----------
    V. de Silva and J. Tenenbaum, "Global versus Local Methods in Nonlinear Dimensionality Reduction", 2002.

    Examples
    --------
    >>> angle = np.linspace(0, 5, 200)
    >>> arc = Isomap(random_state=0).fit_transform(np.c_[np.cos(angle), np.sin(angle)])
    >>> round(np.ptp(arc))
    5
    """

    def _embed(self, rows: Floats, random: np.random.RandomState) -> Floats:
        from scipy.sparse.csgraph import dijkstra

        from somrbf.projection.graph import neighbour_graph, relax, with_second_neighbours

        graph = with_second_neighbours(neighbour_graph(rows, self.n_neighbours_), rows)
        landmarks = random.permutation(len(rows))[:_LANDMARKS]
        paths = dijkstra(graph, indices=landmarks).T
        unit = paths.max()
        products = -0.5 * (paths / unit) ** 2
        products -= products[landmarks].mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        values, vectors = np.linalg.eigh(products[landmarks])
        kept = np.flatnonzero(values > 1e-10 * values[-1])[-self.n_dimensions_ :]
        # Long paths rule that solution, and their errors blur the manifold's short axes.
        return relax(unit * products @ (vectors[:, kept] / np.sqrt(values[kept])), graph)


class MDS(_Embedding):
    """Positions whose distances match the straight distances, by least squares (metric scaling).

    Parameters
    ----------
    n_dimensions, n_neighbours, max_rows, random_state
        As for `Isomap`. Neighbours serve only to place rows.

    Attributes
    ----------
    n_dimensions_, n_neighbours_, surface_
        As for `Isomap`.

    References
    ----------
    J. de Leeuw, "Applications of Convex Analysis to Multidimensional Scaling", 1977.

    Examples
    --------
    >>> MDS(2, random_state=0).fit_transform(np.eye(6)).shape
    (6, 2)
    """

    def _embed(self, rows: Floats, random: np.random.RandomState) -> Floats:
        landmarks = random.permutation(len(rows))[:_LANDMARKS]
        wanted = cdist(rows, rows[landmarks])
        positions = _principal_coordinates(rows, self.n_dimensions_, random)
        # Guttman's transform: each row goes to the mean of where the landmarks would have it.
        for _ in range(_STRESS_STEPS):
            positions -= positions[landmarks].mean(axis=0)
            anchors = positions[landmarks]
            actual = cdist(positions, anchors)
            ratios = np.divide(wanted, actual, out=np.zeros_like(actual), where=actual > 0) / len(anchors)
            positions = positions * ratios.sum(axis=1, keepdims=True) - ratios @ anchors
        return positions


class LLE(_Embedding):
    """Positions in which each row is the same blend of its neighbours as in the data space.

    The embedding has unit variance along each axis.

    Parameters
    ----------
    n_dimensions, n_neighbours, max_rows, random_state
        As for `Isomap`.

    Attributes
    ----------
    n_dimensions_, n_neighbours_, surface_
        As for `Isomap`.

    References
    ----------
    S. Roweis and L. Saul, "Nonlinear Dimensionality Reduction by Locally Linear Embedding", 2000.

    Examples
    --------
    >>> angle = np.linspace(0, 5, 200)
    >>> arc = LLE(random_state=0).fit_transform(np.c_[np.cos(angle), np.sin(angle)])
    >>> bool(abs(np.corrcoef(arc[:, 0], angle)[0, 1]) > 0.99)
    True
    """

    def _embed(self, rows: Floats, random: np.random.RandomState) -> Floats:
        from scipy.sparse import eye_array
        from scipy.sparse.linalg import LinearOperator, eigsh, splu

        from somrbf.projection.graph import neighbour_graph

        blends = neighbour_graph(rows, self.n_neighbours_)
        degrees = np.diff(blends.indptr)
        for degree in np.unique(degrees):
            own = np.flatnonzero(degrees == degree)
            for chunk in row_chunks(len(own), degree * max(degree, rows.shape[1])):
                edges = blends.indptr[own[chunk], None] + np.arange(degree)
                gaps = rows[blends.indices[edges]] - rows[own[chunk], None]
                blends.data[edges] = _blend_weights(gaps / blends.data[edges].max(axis=1)[:, None, None])
        misfit = eye_array(len(rows)) - blends
        # The shift keeps the matrix invertible, for the constant vector has no misfit.
        matrix = (misfit.T @ misfit + _LLE_SHIFT * eye_array(len(rows))).tocsc()
        # It is positive definite, so it needs no pivoting, and its factors stay much sparser without.
        factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        inverse = LinearOperator(matrix.shape, factors.solve, dtype=float)
        _, vectors = eigsh(inverse, self.n_dimensions_ + 1, v0=random.randn(len(rows)))
        return vectors * np.sqrt(len(rows))


def _blend_weights(gaps: Floats) -> Floats:
    """For gaps to neighbours as (rows, neighbours, columns), the weights of sum 1 that best cancel them."""
    products = gaps @ gaps.mT
    sizes = np.trace(products, axis1=1, axis2=2).clip(1)
    products += _LLE_RIDGE * sizes[:, None, None] * np.eye(gaps.shape[1])
    weights = np.linalg.solve(products, np.ones(gaps.shape[1]))
    return weights / weights.sum(axis=1, keepdims=True)


EMBEDDINGS: dict[str, type[PCA] | type[_Embedding]] = {"pca": PCA, "mds": MDS, "isomap": Isomap, "lle": LLE}
