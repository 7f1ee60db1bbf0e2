"""Timing contenders side by side. It reads Linux's account of memory and cores."""

import ctypes
import gc
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import pyarrow
from threadpoolctl import threadpool_limits

OURS = "somrbf"
CORES = (1, 2)
_SECONDS_OF_REPEATS, _MOST_REPEATS, _LONG = 1.0, 30, 10.0
# Idle threads of BLAS and OpenMP spin for a while, on a core that the next contender needs.
_SETTLING_SECONDS = 0.15
clock: Callable[[], float] = time.perf_counter


@dataclass
class Contender:
    """`work` does `share` of the job; a slow peer runs a few epochs or rows, and its time is scaled up."""

    work: Callable[[], Any]
    share: float = 1.0


@dataclass
class Race:
    name: str
    contenders: dict[str, Contender | Callable[[], Any]]
    target: float | None = None
    # Given each contender's result, says how good they are.
    check: Callable[[dict[str, Any]], str] | None = None


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    result: Any = None


def _pin(cores: list[int]) -> None:
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(ProcessLookupError, psutil.NoSuchProcess):
            for thread in process.threads():
                os.sched_setaffinity(thread.id, cores)


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Hold this process and its children, a Prefect server too, to so many cores."""
    allowed = sorted(os.sched_getaffinity(0))
    _pin(allowed[:count])
    with suppress(ImportError):
        import_module("torch").set_num_threads(count)
    pyarrow.set_cpu_count(count)
    with threadpool_limits(count):
        yield
    _pin(allowed)


def _megabytes(name: str) -> float:
    return int(re.findall(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        started = clock()
        result = work()
        return clock() - started, result


def once(work: Callable[[], Any]) -> Measured:
    """The time of one run, and the memory that it added at its peak."""
    gc.collect()
    pyarrow.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _megabytes("VmRSS")
    time.sleep(_SETTLING_SECONDS)
    seconds, result = _timed(work)
    return Measured(seconds, max(0.0, _megabytes("VmHWM") - before), result)


def best_of(contender: Contender) -> Measured:
    """Unless the first run is long, memory is that of the second, which loads no code."""
    measured = once(contender.work)
    times = [measured.seconds]
    if measured.seconds < _LONG:
        measured = once(contender.work)
        times.append(measured.seconds)
    while sum(times[1:] or times) < _SECONDS_OF_REPEATS and len(times) < _MOST_REPEATS:
        times.append(_timed(contender.work)[0])
    return measured._replace(seconds=min(times) / contender.share)


def run(race: Race) -> dict[str, Any]:
    """The race's record. Each contender has its seconds and megabytes on each count of cores."""
    timed: dict[str, list[Measured]] = {name: [] for name in race.contenders}
    for name, each in race.contenders.items():
        for cores in CORES:
            with on_cores(cores):
                timed[name].append(best_of(each if isinstance(each, Contender) else Contender(each)))
    note = race.check({name: runs[0].result for name, runs in timed.items()}) if race.check else ""
    figures = {name: [each[:2] for each in runs] for name, runs in timed.items()}
    return {"work": race.name, "target": race.target, "note": note, "contenders": figures}
