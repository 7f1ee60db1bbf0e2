"""Run the retrain flow on simulated streams, and measure each promoted model against the true function."""

import argparse
import os
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from somrbf.flows.server.launcher import ensure_server
from somrbf.jobs.registry import JobStore, find_model

FIRST_ROWS, BATCH_ROWS, BATCHES, EVENT, NOISE = 200, 60, 6, 3, 0.1
JOB = 'flow = "retrain"\ntable = "rows.csv"\ntarget = "y"\nmodel = "rbf-full"\nfolds = 2'


class Stream(NamedTuple):
    """How far the function has moved by each batch, and what befalls the targets of batch EVENT."""

    moved: Callable[[int], float] = lambda batch: 0
    spoil: Callable[[np.ndarray, np.random.Generator], np.ndarray] = lambda y, random: y


STREAMS = {
    "steady": Stream(),
    "abrupt drift": Stream(moved=lambda batch: batch >= EVENT),
    "gradual drift": Stream(moved=lambda batch: batch / BATCHES),
    "shuffled targets": Stream(spoil=lambda y, random: random.permutation(y)),
    "wild targets": Stream(
        spoil=lambda y, random: y + random.normal(0, 5, len(y)) * (random.random(len(y)) < 0.2)
    ),
}


def draw(rows: int, moved: float, random: np.random.Generator) -> pd.DataFrame:
    a, b, c = random.uniform(-1, 1, (3, rows))
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": np.sin(3 * a) + b**2 + a * c + moved * (b + 0.5)})


def simulate(stream: Stream, seed: int, job: str) -> pd.DataFrame:
    """For each batch, the true RMSE of the first model, and of the current one before and after the run."""
    from somrbf.flows.retrain import retrain

    Path("somrbf.toml").write_text(f"[jobs.{job}]\n{JOB}", "utf-8")
    random, models, records = np.random.default_rng(seed), [], []
    for batch in range(BATCHES + 1):
        rows = draw(BATCH_ROWS if batch else FIRST_ROWS, stream.moved(batch), random)
        noisy = rows.y.to_numpy() + random.normal(0, NOISE, len(rows))
        rows["y"] = stream.spoil(noisy, random) if batch == EVENT else noisy
        rows.to_csv("rows.csv", mode="a" if batch else "w", header=not batch, index=False)
        versions = JobStore(job).state().lineage
        retrain(job=job)
        models.append(find_model(job)[0])
        if batch:
            truth = draw(2000, stream.moved(batch), np.random.default_rng(1000))
            errors = [np.sqrt(np.mean((models[at].predict(truth) - truth.y) ** 2)) for at in (0, -2, -1)]
            records.append([batch, JobStore(job).state().lineage != versions, *errors])
    return pd.DataFrame(records, columns=["batch", "promoted", "first", "before", "after"])


def main(seeds: int) -> None:
    print("| stream | runs | promoted in batch 1, 2, … | worse promoted | first model | current model |")
    for number, (name, stream) in enumerate(STREAMS.items()):
        runs = pd.concat(simulate(stream, seed, f"stream-{number}-{seed}") for seed in range(seeds))
        promoted = ", ".join(map(str, runs.groupby("batch").promoted.sum()))
        last, worse = runs[runs.batch == BATCHES].mean(), (runs.after > runs.before).sum()
        print(
            f"| {name} | {len(runs)} | {promoted} | {worse} | {last['first']:.3f} | {last.after:.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    count = parser.parse_args().seeds
    with TemporaryDirectory(prefix="somrbf-") as folder, chdir(folder):
        os.environ |= {"SOMRBF_HOME": folder, "PREFECT_LOGGING_LEVEL": "ERROR"}
        ensure_server()
        main(count)
