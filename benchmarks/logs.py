"""A retrain job on real logs, beside always refitting. Each batch is predicted before it is learned from."""

import argparse
import os
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from auto_problems import heading, show

from somrbf import AutoRBFRegressor, load
from somrbf.flows.server.launcher import ensure_server

JOB = 'flow = "retrain"\ntable = "rows.csv"\ntarget = "y"\ntime = "t"\neffort = 1\nfolds = 2'


def logs(folder):
    """Each log's name, its rows with `t` and `y`, the rows that it starts with, and those in a batch."""
    air = pd.read_csv(folder / "AirQualityUCI.csv", sep=";", decimal=",", na_values=["-200", "-200,0"])
    sensors = [*air.filter(like="PT08"), "T", "RH", "AH"]

    def labelled(target, inputs=sensors):
        return air[inputs].assign(t=air.index, y=air[target]).dropna()

    for gas in ("NO2", "NOx", "CO"):
        rows = labelled(f"{gas}(GT)")
        yield f"{gas}, dense", rows[::5], 300, 30
        yield f"{gas}, daily", rows[air.Time[rows.index] == "10:00:00"], 60, 30
    # These played no part in the design.
    yield "temperature from the gas sensors", labelled("T", sensors[:5])[::11], 200, 50
    yield "NMHC", labelled("NMHC(GT)")[::2], 150, 30
    column = pd.read_csv(folder / "debutanizer_data.txt", sep=r"\s+")
    yield "debutanizer", column.assign(t=column.index)[::3], 200, 40


def follow(log, first, batch, job):
    """For each later row: the job's miss, that of a refit on all rows, and whether the interval held."""
    from somrbf.flows.retrain import retrain

    Path("somrbf.toml").write_text(f"[jobs.{job}]\n{JOB}", "utf-8")
    inputs = log.columns.drop(["t", "y"])
    for end in range(first, len(log), batch):
        past, new = log[:end], log[end : end + batch]
        past.to_csv("rows.csv", index=False)
        retrain(job=job)
        model, refit = load(job), AutoRBFRegressor(effort=1, random_state=0).fit(past[inputs], past.y)
        misses = new.y - model.predict(new), new.y - refit.predict(new[inputs])
        yield np.column_stack([*misses, new.y.between(*model.predict_interval(new))])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds AirQualityUCI.csv and debutanizer_data.txt")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the logs' names")
    arguments = parser.parse_args()
    chosen = [each for each in logs(arguments.folder) if any(part in each[0] for part in arguments.only)]
    with TemporaryDirectory(prefix="somrbf-") as folder, chdir(folder):
        os.environ |= {"SOMRBF_HOME": folder, "PREFECT_LOGGING_LEVEL": "ERROR"}
        ensure_server()
        heading("log", "the job", "refit on all rows", "ratio", "coverage")
        for at, (name, *log) in enumerate(chosen):
            found = np.vstack(list(follow(*log, f"log-{at}")))
            job, refit = np.sqrt(np.mean(found[:, :2] ** 2, axis=0)).tolist()
            show(name, job, refit, job / refit, f"{found[:, 2].mean():.0%}")


if __name__ == "__main__":
    main()
