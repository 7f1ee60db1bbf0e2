"""Run the retrain flow on simulated logs, and score each batch before the job learns from it."""

import argparse
import os
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from somrbf import AutoRBFRegressor
from somrbf.flows.server.launcher import ensure_server
from somrbf.jobs.registry import find_model

FIRST_ROWS, BATCH_ROWS, BATCHES, EVENT, NOISE = 200, 60, 8, 3, 0.1
JOB = 'flow = "retrain"\ntable = "rows.csv"\ntarget = "y"\ntime = "t"\neffort = 1\nfolds = 2'
INPUTS = ["a", "b", "c"]


class Stream(NamedTuple):
    """How far the function has moved by each batch, and what befalls the targets of batch EVENT."""

    moved: Callable[[np.ndarray], np.ndarray] = np.zeros_like
    spoil: Callable[[np.ndarray, np.random.Generator], np.ndarray] = lambda y, random: y


STREAMS = {
    "steady": Stream(),
    "abrupt": Stream(moved=lambda batch: batch >= EVENT + 0.5),
    "gradual": Stream(moved=lambda batch: batch / BATCHES),
    "seasonal": Stream(moved=lambda batch: np.sin(batch * 2 * np.pi / BATCHES) / 2),
    "shuffled": Stream(spoil=lambda y, random: random.permutation(y)),
    "wild": Stream(spoil=lambda y, random: y + random.normal(0, 5, len(y)) * (random.random(len(y)) < 0.2)),
}


def draw(stream: Stream, random: np.random.Generator) -> pd.DataFrame:
    """`y` is what the log holds, and `sound` what it would have held unspoiled."""
    t = np.arange(FIRST_ROWS + BATCHES * BATCH_ROWS)
    (a, b, c), batch = random.uniform(-1, 1, (3, len(t))), np.maximum(0, (t - FIRST_ROWS) / BATCH_ROWS + 1)
    sound = np.sin(3 * a) + b**2 + a * c + stream.moved(batch) * (b + 0.5) + random.normal(0, NOISE, len(t))
    y, event = sound.copy(), batch.astype(int) == EVENT
    y[event] = stream.spoil(y[event], random)
    return pd.DataFrame({"t": t, "a": a, "b": b, "c": c, "y": y, "sound": sound})


def simulate(log: pd.DataFrame, job: str) -> pd.DataFrame:
    """For each batch, the squared errors of the job and of two plain refits, and how the run ended."""
    from somrbf.flows.retrain import retrain

    Path("somrbf.toml").write_text(f"[jobs.{job}]\n{JOB}", "utf-8")
    records = []
    for end in range(FIRST_ROWS, len(log), BATCH_ROWS):
        past, batch = log[:end], log[end : end + BATCH_ROWS]
        past.drop(columns="sound").to_csv("rows.csv", index=False)
        state, model = retrain(job=job).state, find_model(job)[0]
        refits = (
            AutoRBFRegressor(effort=1, random_state=0).fit(rows[INPUTS], rows.y)
            for rows in (past, past[-FIRST_ROWS:])
        )
        predictions = [model.predict(batch), *(each.predict(batch[INPUTS]) for each in refits)]
        lower, upper = model.predict_interval(batch)
        errors = [np.mean((each - batch.sound) ** 2) for each in predictions]
        records.append([*errors, batch.sound.between(lower, upper).mean(), state == "Alarm"])
    return pd.DataFrame(records, columns=["job", "all", "latest", "coverage", "alarm"])


def main(names: list[str], seeds: int) -> None:
    print(f"| stream | the job | refit on all rows | on the last {FIRST_ROWS} | coverage | alarms |")
    for name in names:
        logs = (draw(STREAMS[name], np.random.default_rng(100 + seed)) for seed in range(seeds))
        runs = pd.concat(simulate(log, f"{name}-{seed}") for seed, log in enumerate(logs))
        errors = " | ".join(f"{runs[each].mean() ** 0.5:.3f}" for each in ("job", "all", "latest"))
        print(
            f"| {name} | {errors} | {runs.coverage.mean():.0%} | {runs.alarm.sum()} of {len(runs)} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", nargs="+", choices=STREAMS, default=list(STREAMS))
    parser.add_argument("--seeds", type=int, default=1)
    chosen = parser.parse_args()
    with TemporaryDirectory(prefix="somrbf-") as folder, chdir(folder):
        os.environ |= {"SOMRBF_HOME": folder, "PREFECT_LOGGING_LEVEL": "ERROR"}
        ensure_server()
        main(chosen.streams, chosen.seeds)
