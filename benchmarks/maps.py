"""The map that `somrbf map` chooses beside MiniSom, and its anomaly score beside scikit-learn's."""

import argparse
import math

import numpy as np
from auto_problems import heading, real_table, show
from minisom import MiniSom
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.ensemble import IsolationForest
from sklearn.manifold import trustworthiness
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, LocalOutlierFactor
from sklearn.preprocessing import scale

from somrbf.model.anomalies import Anomalies
from somrbf.projection.clusters import find_clusters
from somrbf.settings import TableMapSettings
from somrbf.training.maps import projection_to_explore

CLEAN, MOST_ROWS = ("abalone", "concrete", "cpu_act", "parkinsons", "wine_red"), 2000
FOLDS = KFold(10, shuffle=True, random_state=0)


def tables(folder):
    for name in ("digits", "wine", "breast_cancer"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, scale(X), y
    for name in CLEAN:
        yield name, scale(real_table(folder, name, most=MOST_ROWS).X), None


def judged(X, prototypes, positions):
    """The trustworthiness of the winners' positions, and the topographic error."""
    first, second = np.argsort(cdist(X, prototypes), axis=1)[:, :2].T
    apart = np.abs(positions[first] - positions[second]).max(axis=1) > 1
    return float(trustworthiness(X, positions[first], n_neighbors=10)), float(apart.mean())


def minisom(X):
    """5 √rows nodes, as its manual advises."""
    side = math.ceil(math.sqrt(5 * math.sqrt(len(X))))
    som = MiniSom(side, side, X.shape[1], sigma=side / 4, learning_rate=0.5, random_seed=0)
    som.pca_weights_init(X)
    som.train(X, 10 * len(X), random_order=True)
    return som.get_weights().reshape(side * side, -1), np.indices((side, side)).reshape(2, -1).T


def planted(X, random):
    """With 3% more rows: a third with a wild column, a third with mixed-up columns, a third uniform."""
    count = max(2, len(X) // 100)
    wild = random.choice(X, count)
    wild[np.arange(count), random.integers(X.shape[1], size=count)] += random.choice([-5, 5], count)
    mixed = np.column_stack([random.choice(column, count) for column in X.T])
    odd = np.vstack([wild, mixed, random.uniform(X.min(axis=0), X.max(axis=0), wild.shape)])
    return scale(np.vstack([X, odd])), np.arange(len(X) + len(odd)) >= len(X)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds clean/*.parquet")
    heading(
        "table",
        "trustworthiness",
        "MiniSom's",
        "topographic error",
        "MiniSom's",
        "10 neighbours right",
        "clusters",
        "AUC",
        "IsolationForest's",
        "LocalOutlierFactor's",
        "new rows flagged",
    )
    random = np.random.default_rng(0)
    for name, X, y in tables(parser.parse_args().folder):
        som = projection_to_explore(TableMapSettings(table=name), len(X), seed=0).fit(X)
        ours, theirs = judged(X, som.prototypes_, som.nodes_.positions), judged(X, *minisom(X))
        right = (
            ""
            if y is None
            else f"{cross_val_score(KNeighborsClassifier(10), som.transform(X), y, cv=FOLDS).mean():.1%}"
        )
        clusters = len(find_clusters(som.prototypes_, som.hit_counts(X).ravel(), X, None))
        rows, is_odd = planted(X, random)
        scores = (
            Anomalies.of(rows).score(rows),
            -IsolationForest(random_state=0).fit(rows).score_samples(rows),
            -LocalOutlierFactor().fit(rows).negative_outlier_factor_,
        )
        folds = random.integers(5, size=len(X))
        flagged = np.concatenate([Anomalies.of(X[folds != at]).score(X[folds == at]) > 1 for at in range(5)])
        areas = (float(roc_auc_score(is_odd, each)) for each in scores)
        show(name, ours[0], theirs[0], ours[1], theirs[1], right, clusters, *areas, f"{flagged.mean():.1%}")


if __name__ == "__main__":
    main()
