"""Accuracy and interval coverage on real tables, beside the best peer or a leaderboard's published errors."""

import argparse
import csv
from pathlib import Path

import numpy as np
from auto_problems import arena_table, auto, geometric_mean, heading, real_table, show, warm_up


def best_peers(folder):
    """Each table's least RMSE on split 0, and whose it is."""
    best = {}
    with (Path(folder) / "baselines.csv").open() as file:
        for row in csv.DictReader(file):
            if row["rmse"] and row["model"] != "prototype":
                entry = float(row["rmse"]), row["model"]
                best[row["dataset"]] = min(best.get(row["dataset"], entry), entry)
    return best


def published(folder):
    with (Path(folder) / "arena" / "published.csv").open() as file:
        return {row["table"]: (float(row["tabpfn_3.5"]), "TabPFN-3.5") for row in csv.DictReader(file)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds baselines.csv, clean/ and arena/")
    parser.add_argument("--arena", action="store_true", help="the tables of TabArena")
    parser.add_argument("--effort", type=int, default=2)
    options = parser.parse_args()
    warm_up()
    heading(
        "table", "rows × columns", "best peer", "its RMSE", "auto's", "gain", "90% intervals cover", "CPU s"
    )
    gains = []
    peers, read = (published, arena_table) if options.arena else (best_peers, real_table)
    for name, (peer_error, peer) in peers(options.folder).items():
        problem, model = read(options.folder, name), auto(options.effort)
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
