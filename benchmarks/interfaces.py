"""The same work through the estimator, the flow and the command, with a Prefect server already running."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from importlib import import_module
from itertools import count, product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
from problems import surface
from timing import CORES, Measured, on_cores, once

from somrbf import SOM, AutoRBFRegressor, load, read_table
from somrbf.flows.server.launcher import new_password, start_server, stop_server, use_server

PYTHON = [sys.executable, "-P"]
SOMRBF = [*PYTHON, "-m", "somrbf.flows.cli"]
EMPTY_FLOW = "from prefect import flow\n@flow\ndef empty(): pass\nempty()"
TABLE_ROWS, STUDY_ROWS = (200, 2000, 20_000), (300, 1000, 3000)
_JOBS = count()

# How to measure one piece of work through each of its interfaces.
Ways = dict[str, Callable[[], Measured]]


def command(*words: object, **environment: str) -> Measured:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, words)), env=os.environ | environment, **quiet)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{words} failed")
    return Measured(time.perf_counter() - started, peak / 2**20)


@contextmanager
def _served() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        os.environ |= {"SOMRBF_HOME": folder, "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "ERROR"}
        process, address = start_server(Path(folder), 0, password := new_password(), temporary=False)
        use_server(address, password)
        yield Path(folder)
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        APILogWorker.drain_all()
        EventsWorker.drain_all()
        stop_server(process)


def _fresh() -> str:
    return mkdtemp(dir=os.environ["SOMRBF_HOME"])


def _flow_and_command(name: str, settings: Callable[[], dict[str, Any]]) -> Ways:
    """`settings` is asked anew for each run, so that it can give an empty cache."""

    def flow() -> Measured:
        return once(partial(getattr(import_module(f"somrbf.flows.{name}"), name), **settings()))

    def typed() -> Measured:
        words = []
        for key, value in settings().items():
            words += [value] if key in ("table", "job") else [f"--{key}", value]
        return command(*SOMRBF, name, *words)

    return {"flow": flow, "command": typed}


def _cold(name: str, **settings: Any) -> Ways:
    return _flow_and_command(name, lambda: settings | {"cache": _fresh()})


def _job(flow: str, **settings: str) -> Ways:
    """A job that has never run."""

    def declared() -> dict[str, str]:
        job = f"job-{next(_JOBS)}"
        own = {"flow": flow, "cache" if flow == "retrain" else "out": _fresh(), **settings}
        lines = [f"[jobs.{job}]", *(f"{key} = {json.dumps(value)}" for key, value in own.items())]
        Path("somrbf.toml").write_text("\n".join(lines))
        return {"job": job}

    return _flow_and_command(flow, declared)


def _table_work(rows: int) -> dict[str, Ways]:
    X, file = surface(rows, 10), Path(_fresh(), "table.csv")
    y = np.sin(X[:, 0] / 3) + X[:, 1] * X[:, 2] / 20 + np.random.default_rng(0).normal(0, 0.1, rows)
    pyarrow.csv.write_csv(pa.table([*X.round(5).T, y], [*(f"x{at}" for at in range(10)), "y"]), file)
    table, model = {"table": str(file), "target": "y"}, _fresh()
    som = SOM(n_dimensions=2, init="isomap", interpolate=True)
    return {
        "describe": {
            "estimator": partial(once, partial(read_table, file)),
            "command": partial(command, *SOMRBF, "describe", file),
        },
        "fit": {
            "estimator": partial(once, partial(AutoRBFRegressor().fit, X, y)),
            **_cold("fit", **table, out=model),
        },
        "predict": {
            "estimator": partial(once, lambda: load(model).columns(X)),
            "command": partial(command, *SOMRBF, "predict", model, file, "--out", Path(_fresh(), "out.csv")),
        },
        "map": {"estimator": partial(once, partial(som.fit_transform, X)), **_cold("map", **table)},
        "compare": _cold("compare", **table),
        "retrain": _job("retrain", **table),
        "score": _job("score", model=model, folder=str(file.parent)),
    }


def _study_work(rows: int) -> dict[str, Ways]:
    few = {"rows": rows, "repetitions": 4}
    return {"study": _cold("study", **few), "sweep": _cold("sweep", **few, vary="n_centres=10,20,40")}


def _start_up_work() -> dict[str, Ways]:
    def best(*words: object) -> Ways:
        return {"command": lambda: min(command(*words) for _ in range(3))}

    return {
        "`--help`": best(*SOMRBF, "--help"),
        "an empty Prefect flow": best(*PYTHON, "-c", EMPTY_FLOW),
        "the paper's study": _cold("study"),
        "the paper's study, cached": best(*SOMRBF, "study"),
        "the paper's study, cached, with no server running": {
            "command": partial(command, *SOMRBF, "study", PREFECT_API_URL="")
        },
    }


def interface_timings() -> Iterator[dict[str, Any]]:
    with _served() as home, chdir(home):
        # Loops are compiled once per install, and flows are imported once, so neither is in these times.
        for ways in (_table_work(150) | _study_work(150)).values():
            for way in ways.values():
                way()
        work = {f"{name}, {rows:,} rows": ways for name, rows, ways in _by_size()}
        for name, ways in (_start_up_work() | work).items():
            for (interface, way), cores in product(ways.items(), CORES):
                with on_cores(cores):
                    seconds, megabytes, _ = way()
                yield {"work": name, "interface": interface, "seconds": seconds, "megabytes": megabytes}


def _by_size() -> Iterator[tuple[str, int, Ways]]:
    for make, sizes in ((_study_work, STUDY_ROWS), (_table_work, TABLE_ROWS)):
        made = {rows: make(rows) for rows in sizes}
        for name, rows in product(made[sizes[0]], sizes):
            yield name, rows, made[rows][name]
