"""Accuracy and interval coverage on real tables, beside the best of the peers in baselines.csv."""

import argparse
import csv
from pathlib import Path

import numpy as np
from auto_problems import auto, geometric_mean, heading, real_table, show, warm_up


def best_peers(folder):
    """Each table's least RMSE on split 0, and whose it is."""
    best = {}
    with (Path(folder) / "baselines.csv").open() as file:
        for row in csv.DictReader(file):
            if row["rmse"] and row["model"] != "prototype":
                entry = float(row["rmse"]), row["model"]
                best[row["dataset"]] = min(best.get(row["dataset"], entry), entry)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds baselines.csv and clean/*.parquet")
    parser.add_argument("--effort", type=int, default=2)
    options = parser.parse_args()
    warm_up()
    heading(
        "table", "rows × columns", "best peer", "its RMSE", "auto's", "gain", "90% intervals cover", "CPU s"
    )
    gains = []
    for name, (peer_error, peer) in best_peers(options.folder).items():
        problem, model = real_table(options.folder, name), auto(options.effort)
        error, seconds, _ = problem.fit(model)
        lower, upper = model.predict_interval(problem.X_test)
        covered = f"{np.mean((lower <= problem.y_test) & (problem.y_test <= upper)):.1%} of {len(lower):,}"
        gains.append(peer_error**2 / error)
        shape = "{:,} × {:,}".format(*problem.X.shape)
        show(
            name, shape, peer, f"{peer_error:.4g}", f"{error**0.5:.4g}", f"{gains[-1]:.2f}", covered, seconds
        )
    overall = geometric_mean(np.clip(gains, 1 / 4, 4))
    print(f"\nGain: geometric mean {overall:.3f}, median {np.median(gains):.3f}")


if __name__ == "__main__":
    main()
