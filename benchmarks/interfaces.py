"""The same work through the estimator, the flow and the command, with a Prefect server already running."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
from problems import roll, surface
from som import plain

from somrbf import SOM, AutoRBFRegressor, load
from somrbf.flows.server import new_password, start_server, stop_server, use_server

PYTHON = [sys.executable, "-P"]
SOMRBF = [*PYTHON, "-m", "somrbf.flows.cli"]
EMPTY_FLOW = "from prefect import flow\n@flow\ndef empty(): pass\nempty()"


def command(*words: object, **environment: str) -> tuple[float, float]:
    """Seconds, and the peak memory in megabytes."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        list(map(str, words)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | environment,
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"{words} failed")
    return time.perf_counter() - started, peak / 2**20


def call(work: Callable[[], object]) -> tuple[float, None]:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started, None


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


def _table(rows: int, file: Path) -> tuple[np.ndarray, np.ndarray]:
    X = surface(rows, 10)
    y = np.sin(X[:, 0] / 3) + X[:, 1] * X[:, 2] / 20 + np.random.default_rng(0).normal(0, 0.1, rows)
    pyarrow.csv.write_csv(pa.table([*X.round(5).T, y], [*(f"x{at}" for at in range(10)), "y"]), file)
    return X, y


def interface_timings() -> Iterator[tuple[str, tuple[float, Any]]]:
    yield "`somrbf --help`", min(command(*SOMRBF, "--help") for _ in range(5))
    with _served() as home:
        from somrbf.flows.fit import fit
        from somrbf.flows.map import map as map_table

        def fresh() -> str:
            return mkdtemp(dir=home)

        # Kernels are compiled once per install, and not in these times.
        command(*SOMRBF, "study", "--repetitions", 2, "--cache", fresh())
        rows = roll(1000)
        start = rows[np.arange(10_000) % 1000]
        plain(rows, start, (100, 100), 1, 14.0)
        yield (
            "Two of the study's maps by the plain loop",
            call(lambda: [plain(rows, start, (100, 100), 1000, 14.0) for _ in range(2)]),
        )
        yield "`somrbf study`, cold", command(*SOMRBF, "study")
        yield "`somrbf study`, cached", min(command(*SOMRBF, "study") for _ in range(3))
        yield "An empty Prefect flow", min(command(*PYTHON, "-c", EMPTY_FLOW) for _ in range(3))
        yield "`somrbf study`, cached, on a temporary server", command(*SOMRBF, "study", PREFECT_API_URL="")
        _table(200, file := home / "table.csv")
        for flow in (fit, map_table):
            command(*SOMRBF, flow.name, file, "--target", "y")
            flow(table=str(file), target="y", cache=fresh())
        for rows in (500, 50_000):
            X, y = _table(rows, file)
            table, size = {"table": str(file), "target": "y"}, f"{rows:,} × 10"
            yield (
                f"fit, {size}: estimator, with no validation",
                call(lambda X=X, y=y: AutoRBFRegressor().fit(X, y)),
            )
            yield f"fit, {size}: flow", call(lambda table=table: fit(**table, cache=fresh()))
            yield (
                f"fit, {size}: command",
                command(*SOMRBF, "fit", file, "--target", "y", "--cache", fresh(), "--out", home / "fit"),
            )
            yield f"predict, {size}: estimator", call(lambda X=X: load(home / "fit").columns(X))
            yield (
                f"predict, {size}: command",
                command(*SOMRBF, "predict", home / "fit", file, "--out", home / "out.csv"),
            )
            yield (
                f"map, {size}: estimator",
                call(lambda X=X: SOM(n_dimensions=2, init="isomap", interpolate=True).fit_transform(X)),
            )
            yield f"map, {size}: flow", call(lambda table=table: map_table(**table, cache=fresh()))
            yield f"map, {size}: command", command(*SOMRBF, "map", file, "--target", "y", "--cache", fresh())
            yield (
                f"compare, {size}: command",
                command(*SOMRBF, "compare", file, "--target", "y", "--cache", fresh()),
            )
            yield f"describe, {size}: command", command(*SOMRBF, "describe", file)
