"""The same work through the estimator, the flow and the command, with a Prefect server already running.

This needs no peer, so it also runs alone: python benchmarks/interfaces.py [WORK ...] [--processor-time]
"""

import argparse
import inspect
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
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
import timing
from problems import surface
from results import INTERFACES, interface_table
from timing import CORES, Measured, on_cores, once

from somrbf import SOM, AutoRBFRegressor, export_onnx, load, read_table, sobol_indices, suggest
from somrbf.flows.server.launcher import new_password, start_server, stop_server, use_server

PYTHON = [sys.executable, "-P"]
SOMRBF = [*PYTHON, "-m", "somrbf.flows.cli"]
EMPTY_FLOW = "from prefect import flow\n@flow\ndef empty(): pass\nempty()"
TABLE_ROWS, STUDY_ROWS = (200, 2000, 20_000), (300, 1000, 3000)
DESIGN_RUNS, FINISHED_RUNS, BUDGETS = (30, 300, 3000), (25, 120, 600), (16, 32, 64)
INPUTS = [f"x{at}" for at in range(5)]
_POSITIONAL = {"campaign": "space", "design": "space", "optimize": "model", "sensitivity": "model"}
_JOBS = count()

# How to measure one piece of work through each of its interfaces.
Ways = dict[str, Callable[[], Measured]]


def command(*words: object, **environment: str) -> Measured:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started, peak = timing.clock(), 0
    process = psutil.Popen(list(map(str, words)), env=os.environ | environment, **quiet)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{words} failed")
    return Measured(timing.clock() - started, peak / 2**20)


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
            words += [value] if key in ("table", "job", _POSITIONAL.get(name)) else [f"--{key}", value]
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
    table, model, saved_map = {"table": str(file), "target": "y"}, _fresh(), _fresh()
    bounds = np.column_stack([X.min(axis=0), X.max(axis=0)])

    def writing(*words: object, ending: str) -> Callable[[], Measured]:
        return lambda: command(*SOMRBF, *words, "--out", Path(_fresh(), f"out{ending}"))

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
            "command": writing("predict", model, file, ending=".csv"),
        },
        "export": {
            "estimator": partial(once, lambda: export_onnx(load(model), Path(_fresh(), "out.onnx"))),
            "command": writing("export", model, ending=".onnx"),
        },
        "export --compact 100": {"command": writing("export", model, "--compact", 100, ending="")},
        "optimize": _cold("optimize", model=model, minimize="y"),
        "sensitivity": {
            "estimator": partial(once, lambda: sobol_indices(load(model), bounds)),
            **_cold("sensitivity", model=model, method="sobol"),
        },
        "map": {
            "estimator": partial(once, partial(som.fit_transform, X)),
            **_cold("map", **table, out=saved_map),
        },
        "predict on a map": {
            "estimator": partial(once, lambda: load(saved_map).columns(X)),
            "command": writing("predict", saved_map, file, ending=".csv"),
        },
        "compare": _cold("compare", **table),
        "retrain": _job("retrain", **table),
        "score": _job("score", model=model, folder=str(file.parent)),
    }


def response(**inputs: Any) -> dict[str, Any]:
    """The campaigns' simulator, which costs nothing."""
    a, b, c, d, e = inputs.values()
    return {"y": np.sin(3 * a) * b + (c - 0.3) ** 2 + np.exp(-d * e)}


def _space() -> str:
    lines = ["[inputs]", *(f"{name} = {{ low = 0, high = 1 }}" for name in INPUTS)]
    (file := Path(_fresh(), "space.toml")).write_text("\n".join(lines))
    return str(file)


def _design_work(runs: int) -> dict[str, Ways]:
    return {"design": _cold("design", space=_space(), runs=runs)}


def _suggestion_work(runs: int) -> dict[str, Ways]:
    X, file = np.random.default_rng(0).uniform(size=(runs, len(INPUTS))), Path(_fresh(), "runs.csv")
    outputs = response(**(inputs := dict(zip(INPUTS, X.T, strict=True))))
    pyarrow.csv.write_csv(pa.table(inputs | outputs), file)
    estimator = partial(once, partial(suggest, X, outputs["y"], [(0, 1)] * len(INPUTS), 4))
    ways = _cold("suggest", table=str(file), space=_space(), minimize="y", runs=4)
    return {"suggest 4 runs": {"estimator": estimator, **ways}}


def _campaign_work(runs: int) -> dict[str, Ways]:
    (file := Path(_fresh(), "simulator.py")).write_text(
        f"from typing import Any\nimport numpy as np\n{inspect.getsource(response)}"
    )
    return {
        "campaign": _cold("campaign", space=_space(), simulator=f"{file}:response", minimize="y", budget=runs)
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


SIZES: dict[Callable[[int], dict[str, Ways]], tuple[int, ...]] = {
    _study_work: STUDY_ROWS,
    _table_work: TABLE_ROWS,
    _design_work: DESIGN_RUNS,
    _suggestion_work: FINISHED_RUNS,
    _campaign_work: BUDGETS,
}


def interface_timings(
    wanted: Sequence[str] = (), interfaces: Sequence[str] = INTERFACES, cores: Sequence[int] = CORES
) -> Iterator[dict[str, Any]]:
    """Of all work, or of that whose name starts with a `wanted` word. Other work may need `fit` or `map`."""

    def chosen(work: dict[str, Ways]) -> Iterator[tuple[str, str, Callable[[], Measured]]]:
        for name, ways in work.items():
            if not wanted or name.startswith(tuple(wanted)):
                yield from ((name, each, way) for each, way in ways.items() if each in interfaces)

    with _served() as home, chdir(home):
        # Loops are compiled once per install, and flows are imported once, so neither is in these times.
        for make, sizes in SIZES.items():
            for *_, way in chosen(make(sizes[0])):
                way()
        work = _start_up_work()
        for make, sizes in SIZES.items():
            work |= {f"{name}, {rows:,} rows": ways for rows in sizes for name, ways in make(rows).items()}
        for (name, interface, way), allowed in product(chosen(work), cores):
            with on_cores(allowed):
                seconds, megabytes, _ = way()
            print(f"{name}, {interface}: {seconds:.2f} s", file=sys.stderr)
            yield {"work": name, "interface": interface, "seconds": seconds, "megabytes": megabytes}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", help="such as fit, optimize or design; by default all")
    parser.add_argument(
        "--processor-time",
        action="store_true",
        help="for a busy machine: on two cores, and without the flows",
    )
    arguments, options = parser.parse_args(), {}
    if arguments.processor_time:
        timing.clock, options = (
            lambda: sum(os.times()[:4]),
            {"interfaces": ("estimator", "command"), "cores": [2]},
        )
    print(interface_table(list(interface_timings(arguments.work, **options))))
