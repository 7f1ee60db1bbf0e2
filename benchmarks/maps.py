"""The map that `somrbf map` chooses beside MiniSom and R's kohonen, and its anomaly score beside others."""

import argparse
import io
import math
import subprocess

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
from somrbf.projection.lattice import Lattice
from somrbf.settings import TableMapSettings
from somrbf.training.maps import projection_to_explore

CLEAN, MOST_ROWS = ("abalone", "concrete", "cpu_act", "parkinsons", "wine_red"), 2000
# These played no part in choosing the map's size and schedule, or the score's threshold.
SET_ASIDE = ("airfoil", "auto_mpg", "kin8nm", "protein", "tecator")
SEEDS = range(3)
FOLDS = KFold(10, shuffle=True, random_state=0)


def tables(folder, names=CLEAN):
    for name in ("digits", "wine", "breast_cancer"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, scale(X), y
    for name in names:
        yield name, scale(real_table(folder, name, most=MOST_ROWS).X), None


def judged(X, prototypes, positions):
    """The trustworthiness of the winners' positions, and the topographic error."""
    first, second = np.argsort(cdist(X, prototypes), axis=1)[:, :2].T
    apart = np.abs(positions[first] - positions[second]).max(axis=1) > 1
    return float(trustworthiness(X, positions[first], n_neighbors=10)), float(apart.mean())


def usual_side(X):
    """For 5 √rows nodes, as MiniSom's manual advises."""
    return math.ceil(math.sqrt(5 * math.sqrt(len(X))))


def minisom(X, seed):
    side = usual_side(X)
    som = MiniSom(side, side, X.shape[1], sigma=side / 4, learning_rate=0.5, random_seed=seed)
    som.pca_weights_init(X)
    som.train(X, 10 * len(X), random_order=True)
    return som.get_weights().reshape(side * side, -1), Lattice((side, side)).positions


def kohonen(X, seed):
    """R's package, with its default schedule."""
    side, rows = usual_side(X), io.StringIO()
    np.savetxt(rows, X)
    program = (
        f"set.seed({seed}); X <- as.matrix(read.table(file('stdin'))); "
        f"map <- kohonen::som(X, kohonen::somgrid({side}, {side})); "
        "write.table(cbind(map$grid$pts, map$codes[[1]]), row.names=FALSE, col.names=FALSE)"
    )
    found = subprocess.check_output(["Rscript", "-e", program], input=rows.getvalue(), text=True)
    positions, prototypes = np.hsplit(np.loadtxt(io.StringIO(found)), [2])
    return prototypes, positions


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
        "table", "trustworthiness", "MiniSom's", "kohonen's", "topographic error", "MiniSom's", "kohonen's",
        "10 neighbours right", "clusters", "AUC", "IsolationForest's", "LocalOutlierFactor's",
        "new rows flagged",
    )  # fmt: skip
    random = np.random.default_rng(0)
    for name, X, y in tables(parser.parse_args().folder, CLEAN + SET_ASIDE):
        soms = [projection_to_explore(TableMapSettings(table=name), len(X), seed).fit(X) for seed in SEEDS]
        maps = [[(som.prototypes_, som.nodes_.positions) for som in soms]]
        maps += [[peer(X, seed) for seed in SEEDS] for peer in (minisom, kohonen)]
        quality = np.array([[judged(X, *each) for each in own] for own in maps]).mean(axis=1).T.ravel()
        right, som = "", soms[0]
        if y is not None:
            voters = KNeighborsClassifier(10)
            right = (
                f"{np.mean([cross_val_score(voters, each.transform(X), y, cv=FOLDS) for each in soms]):.1%}"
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
        show(name, *quality.tolist(), right, clusters, *areas, f"{flagged.mean():.1%}")


if __name__ == "__main__":
    main()
