"""Estimating a table's dimension, and the projections other than the SOM."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import skdim
from problems import surface
from sklearn import decomposition, manifold, mixture
from timing import OURS, Race

from somrbf import BayesianSOM, intrinsic_dimension
from somrbf.projection.embeddings import LLE, MDS, PCA, Isomap

ESTIMATORS = {"twonn": skdim.id.TwoNN, "mle": skdim.id.MLE, "correlation": skdim.id.CorrInt}
# In three dimensions, with equally many neighbours. Each has its sizes, since a peer's cost differs widely.
EMBEDDINGS = {
    PCA: (partial(decomposition.PCA, 3), (1000, 20_000, 400_000)),
    Isomap: (partial(manifold.Isomap, n_neighbors=12, n_components=3), (300, 1000, 4000)),
    LLE: (partial(manifold.LocallyLinearEmbedding, n_neighbors=12, n_components=3), (300, 1000, 4000)),
    MDS: (partial(manifold.MDS, 3, init="classical_mds", n_init=1), (300, 1000, 2000)),
}


def dimension_races() -> Iterator[Race]:
    for rows, columns in ((1000, 10), (5000, 50), (10_000, 500)):
        X = surface(rows, columns)
        for method, peer in ESTIMATORS.items():
            contenders = {
                OURS: partial(intrinsic_dimension, X, method, max_rows=None),
                "scikit-dimension": lambda peer=peer, X=X: peer().fit(X).dimension_,
            }
            name = f"Dimension, {method}, {rows:,} × {columns}"
            yield Race(name, contenders, 2, lambda found: "{:.2f} and {:.2f}".format(*found.values()))
    X = surface(1_000_000, 10)
    for name, most in (("a sample", 5000), ("every row", None)):
        work = partial(intrinsic_dimension, X, "twonn", max_rows=most)
        yield Race(
            f"Dimension, twonn, 1,000,000 × 10, {name}", {OURS: work}, None, lambda r: f"{r[OURS]:.2f}"
        )


def _trustworthiness(X: np.ndarray, positions: dict[str, np.ndarray]) -> str:
    scores = (manifold.trustworthiness(X[:1000], each[:1000]) for each in positions.values())
    return "trustworthiness {:.3f} and {:.3f}".format(*scores)


def _likelihood(mixtures: dict) -> str:
    new = surface(2000, 6, seed=1)
    return "log likelihood {:.2f} and {:.2f}".format(*(each.score(new) for each in mixtures.values()))


def projection_races() -> Iterator[Race]:
    for ours, (peer, sizes) in EMBEDDINGS.items():
        for rows in sizes:
            X = surface(rows, 30)
            models = {OURS: ours(3, random_state=0), "scikit-learn": peer()}
            contenders = {name: partial(model.fit_transform, X) for name, model in models.items()}
            yield Race(f"{ours.__name__}, {rows:,} × 30", contenders, None, partial(_trustworthiness, X))
    for rows in (1000, 5000, 25_000):
        models = {
            OURS: BayesianSOM(20, random_state=0),
            "GaussianMixture": mixture.GaussianMixture(20, random_state=0),
        }
        contenders = {name: partial(model.fit, surface(rows, 6)) for name, model in models.items()}
        yield Race(f"Bayesian SOM, {rows:,} × 6", contenders, None, _likelihood)
