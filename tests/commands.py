"""Running somrbf as a user does, and reading what it wrote."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from somrbf.flows.cli import main

SOMRBF = [sys.executable, "-P", "-m", "somrbf.flows.cli"]
MARKUP = '<img src=x onerror="document.title=1">$x^$'
SMALL_STUDY = {
    "repetitions": 2,
    "nodes": 400,
    "epochs": 30,
    "rows": 150,
    "test_rows": 40,
    "functions": ["linear", "constant"],
}


def options(**settings):
    words = [
        [f"--{name.replace('_', '-')}", ",".join(value) if isinstance(value, list) else str(value)]
        for name, value in settings.items()
    ]
    return [word for pair in words for word in pair]


def somrbf(*arguments, **more):
    return subprocess.run(
        [*SOMRBF, *map(str, arguments)], capture_output=True, text=True, timeout=300, check=False, **more
    )


def printed_by(*arguments):
    """What a command that succeeds prints. It runs in this process, which saves seconds of imports."""
    with redirect_stdout(stream := io.TextIOWrapper(io.BytesIO(), "utf-8")), redirect_stderr(stream):
        status = main(list(map(str, arguments)))
    text = stream.detach().getvalue().decode()
    assert status == 0, text
    return text


def result(folder, table="scores"):
    return pd.read_parquet(Path(folder, f"{table}.parquet"))


def record(folder):
    return json.loads(Path(folder, "run.json").read_text())


def measurements(rows=120, seed=0, noise=0.05):
    """A small table whose `yield` depends smoothly on two numbers and a category."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "heat": random.uniform(20, 80, rows),
            "flow": random.uniform(0, 1, rows),
            "alloy": random.choice(["a", "b", "c"], rows),
        }
    )
    table["yield"] = (
        np.sin(table.heat / 15) + table.flow**2 + (table.alloy == "b") + random.normal(0, noise, rows)
    )
    return table


def fit_two_targets(folder):
    """The results of a fit on a table with a code for gaps, and markup in a name and a label."""
    from somrbf.flows.fit import fit

    table = measurements(200, noise=0.01)
    table = table.assign(cost=3 * table.heat, **{MARKUP: [MARKUP, "plain"] * 100})
    table.loc[:3, "heat"] = -200
    table.to_csv(folder / "runs.csv", index=False)
    chosen = {"target": ["yield", "cost"], "missing": ["-200"], "model": "rbf-full", "folds": 3}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOMRBF_HOME", str(folder))
        return fit(table=str(folder / "runs.csv"), **chosen).folder
