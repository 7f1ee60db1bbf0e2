"""Timing contenders side by side. It reads Linux's account of memory and cores."""

import gc
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

import pyarrow
import torch
from threadpoolctl import threadpool_limits

OURS = "somrbf"
_SECONDS_OF_REPEATS, _MOST_REPEATS = 1.0, 5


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
    cores: tuple[int, ...] = (1, 2)


def _pin(cores: list[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    allowed = sorted(os.sched_getaffinity(0))
    _pin(allowed[:count])
    torch.set_num_threads(count)
    pyarrow.set_cpu_count(count)
    with threadpool_limits(count):
        yield
    _pin(allowed)


def _megabytes(name: str) -> float:
    return int(re.findall(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(contender: Contender) -> tuple[float, float, Any]:
    """The best time of a few runs, the memory that the first one added at its peak, and a result."""
    gc.collect()
    pyarrow.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")
    before, times, peak, result = _megabytes("VmRSS"), [], 0.0, None
    while len(times) < _MOST_REPEATS and (
        sum(times) < _SECONDS_OF_REPEATS or (len(times) < 2 and times[0] < 15)
    ):
        result, started = None, time.perf_counter()
        with redirect_stdout(StringIO()):
            result = contender.work()
        times.append(time.perf_counter() - started)
        peak = peak if len(times) > 1 else max(0.0, _megabytes("VmHWM") - before)
    return min(times) / contender.share, peak, result


def run(race: Race) -> list[dict[str, Any]]:
    records = []
    for cores in race.cores:
        with on_cores(cores):
            timed = {
                name: measure(each if isinstance(each, Contender) else Contender(each))
                for name, each in race.contenders.items()
            }
        note = race.check({name: result for name, (_, _, result) in timed.items()}) if race.check else ""
        shared = {"work": race.name, "cores": cores, "target": race.target, "note": note}
        records += [
            shared | {"contender": name, "seconds": seconds, "megabytes": peak}
            for name, (seconds, peak, _) in timed.items()
        ]
    return records
