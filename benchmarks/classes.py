"""`AutoRBFClassifier` beside a searched SVC and boosting, by the Brier score on test rows.

python benchmarks/classes.py FOLDER [NAME ...]

FOLDER holds Parquet tables whose last column is a number, which is cut into three classes of equal size.
The peers' results are kept in build/benchmarks/classes, and are not measured again.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy.stats import gmean
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

BUNDLED = ("digits", "wine", "breast_cancer")
# These had no part in the design.
SET_ASIDE = {"air_quality_co", "auto_mpg", "isomap_faces", "parkinsons", "protein"}
KEPT = Path("build/benchmarks/classes")


def split(folder, name, seed=0):
    if name in BUNDLED:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    else:
        values = np.column_stack(pq.read_table(folder / f"{name}.parquet").columns).astype(float)
        X, y = values[:, :-1], values[:, -1]
    order = np.random.default_rng(seed).permutation(len(y))
    count = min(len(y) // 5, 2000)
    test, train = order[:count], order[count : count + 5000]
    if name not in BUNDLED:
        y = np.unique(np.searchsorted(np.quantile(y[train], [1 / 3, 2 / 3]), y), return_inverse=True)[1]
    return X[train], y[train], X[test], y[test]


def svc(X, y, new):
    scaler = StandardScaler().fit(X)
    X, grid = scaler.transform(X), {"C": [1, 10, 100, 1000], "gamma": np.array([0.2, 1, 5]) / X.shape[1]}
    best = GridSearchCV(SVC(), grid, cv=3, refit=False).fit(X, y).best_params_
    # On the votes of one class against another, Platt's scaling is at its best.
    return SVC(**best, probability=True, random_state=0).fit(X, y).predict_proba(scaler.transform(new))


def boosting(X, y, new):
    return HistGradientBoostingClassifier(random_state=0).fit(X, y).predict_proba(new)


def ours(X, y, new):
    from somrbf import AutoRBFClassifier

    return AutoRBFClassifier(random_state=0).fit(X, y).predict_proba(new)


def measured(method, X, y, new, truth):
    started = time.process_time()
    with threadpool_limits(1):
        chances = method(X, y, new)
    return {
        "brier": float(((chances - np.eye(chances.shape[1])[truth]) ** 2).sum(axis=1).mean()),
        "accuracy": float(np.mean(chances.argmax(axis=1) == truth)),
        "confidence": float(chances.max(axis=1).mean()),
        "seconds": time.process_time() - started,
    }


def peers(folder, name, seed=0):
    if not (file := KEPT / f"{name}.{seed}.json").exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps([measured(each, *split(folder, name, seed)) for each in (svc, boosting)]))
    return json.loads(file.read_text())


def main(folder, names):
    gains = {}
    warnings.simplefilter("ignore", FutureWarning)
    ours(*split(folder, "wine")[:3])
    print("| table | ours | SVC | boosting | gain | right, % | stated, % | seconds | SVC's |")
    for name in names or [*sorted(each.stem for each in folder.glob("*.parquet")), *BUNDLED]:
        found = [measured(ours, *split(folder, name)), *peers(folder, name)]
        briers = [each["brier"] for each in found]
        gains[name] = np.clip(min(briers[1:]) / briers[0], 1 / 4, 4)
        cells = [f"{each:.3g}" for each in briers] + [f"{gains[name]:.2f}"]
        cells += [f"{100 * found[0][key]:.1f}" for key in ("accuracy", "confidence")]
        cells += [f"{each['seconds']:.1f}" for each in found[:2]]
        print(f"| {name}{' †' * (name in SET_ASIDE)} | {' | '.join(cells)} |", flush=True)
    print(f"Gain {gmean([*gains.values()]):.2f}, the lowest {min(gains.values()):.2f}.")
    if aside := [gain for name, gain in gains.items() if name in SET_ASIDE]:
        print(f"On the tables set aside: {gmean(aside):.2f}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
